package enedis

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

const samples = "regions/fr-enedis/samples/"

func TestSamplesGiveWhatIsExpected(t *testing.T) {
	t.Parallel()
	var expected map[string]struct {
		Series []struct {
			Direction       meter.Direction
			Gaps, Intervals int
			First           time.Time `json:"first_start_utc"`
			Last            time.Time `json:"last_end_utc"`
			Total           float64   `json:"total_kwh"`
		}
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
	require.NotEmpty(t, expected)
	for name, file := range expected {
		payload, err := Decode(reference.Read(t, samples+name))
		require.NoError(t, err, name)
		require.Equal(t, strings.HasPrefix(name, "v5"), len(payload.Warnings) > 0, name)
		require.Len(t, file.Series, 1, name)
		want, gaps, total := file.Series[0], 0, decimal.Zero
		var points []meter.Point // of every step
		for _, s := range payload.Series {
			require.Equal(t, want.Direction, s.Direction, name)
			points = append(points, s.Points...)
		}
		slices.SortFunc(points, func(a, b meter.Point) int { return a.Start.Compare(b.Start) })
		for i, p := range points {
			if total = total.Add(p.Value); i > 0 && !p.Start.Equal(points[i-1].End) {
				gaps++
			}
		}
		require.Len(t, points, want.Intervals, name)
		require.Equal(t, want.Gaps, gaps, name)
		require.Equal(t, want.First, points[0].Start, name)
		require.Equal(t, want.Last, points[len(points)-1].End, name)
		require.InDelta(t, want.Total, total.InexactFloat64(), 1e-6, name)
	}
}

func TestSamplesOfConsentsAndContracts(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][3]string{
		"subscribed_services_sandbox.json": {"11", "14000000000001", "2025-01-01"},
		"subscribed_services.json":         {"999999999", "12345678901234", "2026-01-15"},
	} {
		services, complete, err := readServices(reference.Read(t, samples+"2026/"+name), want[0])
		require.NoError(t, err)
		require.True(t, complete)
		grant, err := grantOf(services, want[0])
		require.NoError(t, err)
		require.Equal(t, want, [3]string{grant.Values[authorisationValue], grant.MeteringPoint, string(dayOf(grant.Since))})
	}
	contracts, err := readContracts(reference.Read(t, samples+"2026/situation_contrat_prosumer.json"), "99999999999992")
	require.NoError(t, err)
	require.Len(t, contracts, 2)
	var s site
	require.NoError(t, json.Unmarshal(reference.Read(t, samples+"2026/donnees_generales.json"), &s))
	require.Equal(t, "60000", contracts[0].accountingPoint("p", s).PostalCode)
	require.Equal(t, "BEAUVAIS", contracts[0].accountingPoint("p", site{}).City)
	require.Equal(t, meter.Production, contracts[1].direction())
	for name, code := range map[string]string{"error_400_before_activation.json": "ADAM-ERR0123", "error_403_api_not_subscribed.json": notSubscribed} {
		_, err := Decode(reference.Read(t, samples+"2026/"+name))
		require.ErrorContains(t, err, code)
	}
}

// curve makes a reply of rows such as "10-25 02:00 1000 PT30M".
func curve(rows ...string) []byte {
	for i, each := range rows {
		if f := strings.Split(each, " "); len(f) == 4 {
			rows[i] = fmt.Sprintf(`{"d":"2026-%s %s:00","v":%q,"p":%q}`, f[0], f[1], f[2], f[3])
		}
	}
	return []byte(`{"idPrm":"01234567890123","grandeur":[{"grandeurMetier":"CONS","grandeurPhysique":"PA","unite":"W","points":[` + strings.Join(rows, ",") + `]}]}`)
}

func TestTimesAndAmounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply    []byte
		want     string
		warnings int
	}{
		"watts, stamped at the end": {curve("01-15 00:30 1000 PT30M", "01-16 00:00 3 PT30M"), "14 23:00 30m0s 0.5, 15 22:30 30m0s 0.0015", 0},
		"changing step":             {curve("01-15 01:10 600 PT10M", "01-15 03:00 600 PT60M"), "15 00:00 10m0s 0.1, 15 01:00 1h0m0s 0.6", 0},
		"no step":                   {curve("01-15 01:15 400 ", "01-15 01:30 800 "), "15 00:00 15m0s 0.1, 15 00:15 15m0s 0.2", 0},
		"spring":                    {curve("03-29 01:30 2000 PT30M", "03-29 03:00 4000 PT30M"), "29 00:00 30m0s 1, 29 00:30 30m0s 2", 0},
		"autumn": {
			curve("10-25 02:00 2000 PT30M", "10-25 02:30 4000 PT30M", "10-25 02:00 6000 PT30M", "10-25 02:30 8000 PT30M", "10-25 03:00 200 PT30M"),
			"24 23:30 30m0s 1, 25 00:00 30m0s 2, 25 00:30 30m0s 3, 25 01:00 30m0s 4, 25 01:30 30m0s 0.1", 0,
		},
		"autumn with an odd row": {curve("10-25 02:30 x PT30M", "10-25 02:00 6000 PT30M", "10-25 02:30 8000 PT30M"), "25 00:30 30m0s 3, 25 01:00 30m0s 4", 1},
		"newest first":           {curve("01-15 01:00 4000 PT30M", "01-15 00:30 2000 PT30M"), "14 23:00 30m0s 1, 14 23:30 30m0s 2", 0},
		"odd rows": {
			curve("7", "01-15 00:30 1e999999 PT30M", "01-15 01:00 2000 PT30M", "01-15 01:00 9 PT30M", "01-15 25:00 1 PT30M", "01-15 02:00 1 PT7M", `{"d":"2026-01-15 03:00:00","v":500,"p":"PT30M"}`),
			"14 23:30 30m0s 1, 15 01:30 30m0s 0.25", 5,
		},
		"days of 23 and 25 hours": {
			[]byte("\ufeff" + `{"idPrm":"1","pas":"P1D","grandeur":[{"grandeurMetier":"CONS","grandeurPhysique":"PMA","unite":"VA","points":[]},
			{"grandeurMetier":"PROD","grandeurPhysique":"EA","unite":"Wh","points":[{"v":"1500","d":"2026-03-29"},{"v":"20","d":"2026-10-25"}]}]}`),
			"28 23:00 23h0m0s 1.5, 24 22:00 25h0m0s 0.02", 1,
		},
	} {
		payload, err := Decode(c.reply)
		require.NoError(t, err, name)
		var got []string
		for _, s := range payload.Series {
			for _, p := range s.Points {
				got = append(got, fmt.Sprint(p.Start.Format("02 15:04 "), p.End.Sub(p.Start), p.Value))
			}
		}
		require.Equal(t, c.want, strings.Join(got, ", "), name)
		require.Len(t, payload.Warnings, c.warnings, name)
	}
}

func TestRawHasOnlyWhatIsKept(t *testing.T) {
	t.Parallel()
	_, raw, err := clip(curve("01-15 00:30 1111 PT30M", "01-15 01:00 2222 PT30M", "01-15 01:30 odd PT30M"), func(_ *meter.Series, p meter.Point) bool { return p.Start.Minute() == 30 })
	require.NoError(t, err)
	require.JSONEq(t, string(curve("01-15 01:00 2222 PT30M")), string(raw))
}

func TestOtherDocumentsAreRefused(t *testing.T) {
	t.Parallel()
	for _, document := range []string{"", "<html>", "{}", "null", `{"grandeur":7}`, `{"grandeur":[]}`, strings.Repeat("[", 20_000)} {
		_, err := Decode([]byte(document))
		require.Equal(t, fault.Invalid, fault.KindOf(err), "%.20s", document)
	}
}

func TestTheMeterSharedLastIsMeant(t *testing.T) {
	t.Parallel()
	services := []service{{Point: "a", Since: "2026-01-01"}, {Point: "b", Since: "2026-02-01"}}
	grant, err := grantOf(services, "1")
	require.NoError(t, err)
	require.Equal(t, "b", grant.MeteringPoint)
	_, err = grantOf(append(services, service{Point: "c", Since: "2026-02-01"}), "1")
	require.ErrorContains(t, err, "Several meters")
}

func TestAConsentWithoutADateCountsAsOld(t *testing.T) {
	t.Parallel()
	grant, err := grantOf([]service{{Point: "10000000000010"}, {Point: "10000000000010", Since: "2026-11-10"}}, "1")
	require.NoError(t, err)
	require.Equal(t, time.Unix(0, 0), grant.Since)
}
