package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func inspect(t *testing.T, payloadType, file string) (out inspection) {
	t.Helper()
	stdout, stderr, code := run(t, "inspect", "--as", payloadType, file)
	require.Zero(t, code, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &out))
	return out
}

func TestGreenButtonSamplesThroughInspectAndImport(t *testing.T) {
	t.Parallel()
	const samples = "regions/us-green-button/samples/"
	var expected map[string]struct {
		Series []struct {
			Intervals int
			First     time.Time       `json:"first_start_utc"`
			Last      time.Time       `json:"last_end_utc"`
			Total     decimal.Decimal `json:"total_kwh"`
		}
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
	require.NotEmpty(t, expected)
	h := hub.New(t)
	client := h.API(h.A.Key)
	for name, file := range expected {
		path, want := reference.Path(t, samples+name), file.Series[0]
		check := func(points []inspectedPoint) {
			require.Len(t, points, want.Intervals, name)
			sum := decimal.Zero
			for _, p := range points {
				sum = sum.Add(p.Value)
			}
			require.Equal(t, want.Total.String(), sum.String(), name)
			require.Equal(t, []time.Time{want.First, want.Last}, []time.Time{points[0].Start, points[len(points)-1].End}, name)
		}
		series := inspect(t, "green-button", path).Series
		require.Len(t, series, len(file.Series))
		require.Equal(t, "kWh", series[0].Unit)
		check(series[0].Points)

		_, stderr, code := run(t, "import", "--as", "green-button", "--tenant", "alpha energy", "--database-url", h.DatabaseURL, path)
		require.Zero(t, code, stderr)
		again := client.Upload("/v1/meters/import", reference.Read(t, samples+name)).Want(200)
		require.Contains(t, again.Body, `"added":0,"corrected":0`)
		m := hub.All[api.Meter](client, "/v1/meters?identifier="+url.QueryEscape(series[0].Meter))[0]
		check(hub.All[inspectedPoint](client, "/v1/meters/"+m.ID.String()+"/readings?limit=100"))
	}
}

func TestInspectNamesTheCause(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "cut.xml")
	require.NoError(t, os.WriteFile(file, []byte(`<feed xmlns="http://www.w3.org/2005/Atom"><entry>`), 0o600))
	for _, tc := range []struct{ payloadType, file, cause string }{
		{"green-button", file, "cut short"},
		{"green-button", file + ".gone", "no such file"},
		{"blue-button", file, "green-button"},
	} {
		stdout, stderr, code := run(t, "inspect", "--as", tc.payloadType, tc.file)
		require.Equal(t, 1, code)
		require.Empty(t, stdout)
		require.Contains(t, stderr, tc.cause)
	}
}

// TestMarketSamplesThroughInspect checks what the command adds to the decoders, whose own tests go into more detail.
func TestMarketSamplesThroughInspect(t *testing.T) {
	t.Parallel()
	type totals struct {
		Count int
		Sum   decimal.Decimal
	}
	for _, source := range []string{"ote", "cnb", "entsoe"} {
		var expected struct {
			Files map[string]struct {
				totals
				Outcome, Unit, Message string
				Series                 json.RawMessage // a list only for ENTSO-E
				EuroCount              int             `json:"eur_count"`
				EuroSum                decimal.Decimal `json:"eur_sum"`
			}
		}
		samples := "markets/" + source + "/samples/"
		require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
		for name, file := range expected.Files {
			payloadType, want := source, []totals{}
			switch {
			case strings.HasPrefix(name, "chart_"):
				continue // OTE's website, not its service
			case source == "ote":
				payloadType, want = map[bool]string{true: "ote-gas", false: "ote-electricity"}[strings.Contains(name, "gas")], []totals{file.totals}
			case source == "cnb":
				want = []totals{{file.EuroCount, file.EuroSum}}
			case file.Series != nil:
				require.NoError(t, json.Unmarshal(file.Series, &want))
			}
			path := reference.Path(t, samples+name)
			if strings.HasSuffix(file.Outcome, "error") {
				_, stderr, code := run(t, "inspect", "--as", payloadType, path)
				require.Equal(t, 1, code, name)
				require.Contains(t, stderr, file.Message, name)
				continue
			}
			var got, wanted []string
			for _, s := range inspect(t, payloadType, path).Series {
				sum := decimal.Zero
				for _, p := range s.Points {
					sum = sum.Add(p.Value)
				}
				if source != "cnb" || s.ID == "EUR" {
					got = append(got, fmt.Sprint(len(s.Points), sum))
				}
				require.Contains(t, s.Unit, file.Unit, name)
			}
			for _, w := range want {
				if file.Outcome == "data" {
					wanted = append(wanted, fmt.Sprint(w.Count, w.Sum))
				}
			}
			require.ElementsMatch(t, wanted, got, name)
		}
	}
}

func TestRegionSamplesThroughInspect(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ payloadType, region, file string }{
		{"enedis", "fr-enedis", "2026/load_curve_consumption.json"},
		{"energinet", "dk-energinet", "timeseries_hourly.json"},
		{"datadis", "es-datadis", "v2_consumption.json"},
	} {
		samples := "regions/" + c.region + "/samples/"
		var expected map[string]struct {
			Series []struct {
				Intervals int
				Total     decimal.Decimal `json:"total_kwh"`
			}
		}
		require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
		got, want := inspect(t, c.payloadType, reference.Path(t, samples+c.file)).Series, expected[c.file].Series
		require.NotEmpty(t, want, c.file)
		require.Len(t, got, len(want), c.file)
		for i, s := range got {
			sum := decimal.Zero
			for _, p := range s.Points {
				sum = sum.Add(p.Value)
			}
			require.Equal(t, fmt.Sprint(want[i].Intervals, " ", want[i].Total, " kWh"), fmt.Sprint(len(s.Points), " ", sum, " ", s.Unit), c.file)
		}
	}
}
