package datadis_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/datadis"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

const cups = "ES1234123456789012JY"

func total(s meter.Series) (sum decimal.Decimal) {
	for _, p := range s.Points {
		sum = sum.Add(p.Value)
	}
	return sum
}

func TestSamplesGiveWhatIsExpected(t *testing.T) {
	t.Parallel()
	const dir = "regions/es-datadis/samples/"
	var files map[string]struct {
		Series []struct {
			Direction string
			Intervals int
			From      time.Time `json:"first_start_utc"`
			To        time.Time `json:"last_end_utc"`
			KWh       float64   `json:"total_kwh"`
		}
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, dir+"expected.json"), &files))
	require.NotEmpty(t, files)
	for name, file := range files {
		payload, err := datadis.Decode(reference.Read(t, dir+name))
		require.NoError(t, err, name)
		require.Empty(t, payload.Warnings, name)
		require.Len(t, payload.Series, len(file.Series), name)
		for i, want := range file.Series {
			got := payload.Series[i]
			require.Equal(t, want.Direction == "export", got.Direction == meter.Production, name)
			require.Len(t, got.Points, want.Intervals, name)
			require.InDelta(t, want.KWh, total(got).InexactFloat64(), 1e-6, name)
			at := want.From
			for _, p := range got.Points {
				require.Equal(t, at, p.Start, name)
				at = p.End
			}
			require.Equal(t, want.To, at, name)
		}
	}
	for _, name := range []string{"v1_supplies.json", "v2_supplies.json", "list_authorization.json"} {
		_, err := datadis.Decode(reference.Read(t, dir+name))
		require.Equal(t, fault.Invalid, fault.KindOf(err), name)
	}
}

// rows returns a day's rows, of which the nth has n kWh.
func rows(date string, labels ...string) (all []string) {
	for i, label := range labels {
		all = append(all, fmt.Sprintf(`{"cups": "%s0F", "date": %q, "time": %q, "consumptionKWh": %d}`, cups, date, label, i+1))
	}
	return all
}

// until24 returns these labels, and then each step from a minute of the day to 24:00.
func until24(from, step int, labels ...string) []string {
	for minute := from; minute <= 24*60; minute += step {
		labels = append(labels, fmt.Sprintf("%02d:%02d", minute/60, minute%60))
	}
	return labels
}

func decode(t *testing.T, rows []string) meter.Payload {
	t.Helper()
	payload, err := datadis.Decode([]byte("\uFEFF[" + strings.Join(rows, ",") + "]"))
	require.NoError(t, err)
	return payload
}

func TestLabelsAreEndsInMadrid(t *testing.T) {
	t.Parallel()
	const march, october = "2026/03/29", "2026/10/25"
	for name, c := range map[string]struct {
		rows []string
		kWh  int64
		has  []string // day and time in UTC, length, kWh
	}{
		"24:00":            {rows("2026/01/31", until24(60, 60)...), 300, []string{"30 23:00 1h 1", "31 22:00 1h 24"}},
		"24:00 in summer":  {rows("2026/07/01", "24:00"), 1, []string{"01 21:00 1h 1"}},
		"quarter hours":    {rows("2026/01/31", until24(15, 15)...), 4656, []string{"30 23:00 15m 1", "31 22:45 15m 96"}},
		"a missing hour":   {rows("2026/01/31", "03:00", "01:00"), 3, []string{"30 23:00 1h 2", "31 01:00 1h 1"}},
		"March A":          {rows(march, until24(180, 60, "01:00")...), 276, []string{"28 23:00 1h 1", "29 00:00 1h 2", "29 01:00 1h 3", "29 21:00 1h 23"}},
		"March B":          {rows(march, until24(240, 60, "01:00", "02:00")...), 276, []string{"29 00:00 1h 2", "29 01:00 1h 3", "29 21:00 1h 23"}},
		"March A, partial": {rows(march, "03:00", "05:00"), 3, []string{"29 00:00 1h 1", "29 02:00 1h 2"}},
		"March B, partial": {rows(march, "02:00", "05:00"), 3, []string{"29 00:00 1h 1", "29 02:00 1h 2"}},
		"March, 24 rows":   {rows(march, until24(60, 60)...), 300, []string{"29 00:00 1h 5", "29 01:00 1h 4"}},
		"October A":        {rows(october, until24(60, 60)...), 300, []string{"24 22:00 1h 1", "24 23:00 2h 2", "25 01:00 1h 3", "25 22:00 1h 24"}},
		"October B":        {rows(october, until24(180, 60, "01:00", "02:00", "03:00")...), 325, []string{"24 23:00 1h 2", "25 00:00 1h 3", "25 01:00 1h 4", "25 22:00 1h 25"}},
		"October B, short": {rows(october, until24(180, 60, "02:00", "03:00")...), 300, []string{"24 23:00 1h 1", "25 00:00 1h 2", "25 01:00 1h 3", "25 22:00 1h 24"}},
		"October quarters": {rows(october, "02:45", "03:00", "02:15", "03:00", "03:15"), 15, []string{"25 00:45 15m 2", "25 01:00 15m 3", "25 01:45 15m 4", "25 02:00 15m 5"}},
		"00:00 alone":      {rows("2026/02/01", "00:00", "01:00"), 3, []string{"31 22:00 1h 1", "31 23:00 1h 2"}},
		"00:00 and 24:00":  {append(rows("2026/02/01", "01:00", "00:00"), rows("2026/01/31", "24:00")...), 2, []string{"31 22:00 1h 1"}},
	} {
		payload := decode(t, c.rows)
		require.Len(t, payload.Series, 1, name)
		require.Equal(t, cups, payload.Series[0].Meter.Identifier)
		var got []string
		for _, p := range payload.Series[0].Points {
			length := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(p.End.Sub(p.Start).String())
			got = append(got, fmt.Sprintf("%s %s %s", p.Start.Format("02 15:04"), length, p.Value))
		}
		require.Subset(t, got, c.has, name)
		require.Equal(t, c.kWh, total(payload.Series[0]).IntPart(), name)
	}
}

func TestAnOddRowLosesNoOther(t *testing.T) {
	t.Parallel()
	all := rows("2026/01/31", "01:00", "02:00", "noon", "04:30", "26:00", "02:00", "07:00", "08:00", "09:00", "10:00")
	all[6] = strings.Replace(all[6], ": 7}", `: 1e999999999, "surplusEnergyKWh": "0.5", "obtainMethod": "Estimada"}`, 1)
	all[7] = strings.Replace(all[7], ": 8}", ": null}", 1)
	all[8] = strings.Replace(all[8], "01/31", "02/31", 1)
	payload := decode(t, append(all, "7"))
	require.Len(t, payload.Warnings, 7)
	require.Len(t, payload.Series[0].Points, 3, "null is not zero")
	require.Equal(t, "13", total(payload.Series[0]).String())
	require.Equal(t, "0.5", total(payload.Series[1]).String())
	require.Equal(t, meter.Estimated, payload.Series[1].Points[0].Quality)

	for _, bad := range []string{"", "<html>", "[{", `{"status": 500}`, "[1]"} {
		_, err := datadis.Decode([]byte(bad))
		require.Equal(t, fault.Invalid, fault.KindOf(err), bad)
	}
}

func TestIdentifiersAreChecked(t *testing.T) {
	t.Parallel()
	validate := func(nif, cups string) (connection.Values, error) {
		return datadis.New(nil).Validate(connection.Values{"nif": nif, "meteringPointId": cups}, permission.Terms{}, time.Time{})
	}
	values, err := validate("12.345.678-z", "es 1234 1234 5678 9012\u00a0jy 0f")
	require.NoError(t, err)
	require.Equal(t, connection.Values{"nif": "12345678Z", "meteringPointId": cups + "0F"}, values)
	for _, nif := range []string{"X1234567L", "Y1234567X", "Z1234567R", "K1234567L", "B12345674", "Q1234567D", "Q12345674"} {
		_, err := validate(nif, cups)
		require.NoError(t, err, nif)
	}
	for _, nif := range []string{"", "12345678A", "X1234567X", "B12345675", "I12345674", "1234567Z"} {
		_, err := validate(nif, cups)
		require.Equal(t, "nif", fault.FieldsOf(err)[0].Name, nif)
	}
	for _, wrong := range []string{"", "ES1234123456789021JY", "ES123412345678901JY", cups + "F"} {
		_, err := validate("12345678Z", wrong)
		require.Equal(t, "meteringPointId", fault.FieldsOf(err)[0].Name, wrong)
	}
}
