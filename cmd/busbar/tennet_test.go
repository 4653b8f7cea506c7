package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func TestTenneTSamplesThroughInspect(t *testing.T) {
	t.Parallel()
	const samples = "markets/tennet/samples/"
	var expected struct {
		Files map[string]struct {
			Outcome, Message string
			Points           int
			First            time.Time `json:"first_start"`
			Last             time.Time `json:"last_end"`
			Fields           map[string]struct {
				Count         int
				Sum, Min, Max decimal.Decimal
			}
		}
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
	require.NotEmpty(t, expected.Files)
	units := map[string]string{"power_afrr_in": "MW", "power_afrr_out": "MW", "aFRR_up": "kWh", "aFRR_down": "kWh", "total_volume": "kWh"}
	for name, file := range expected.Files {
		path := reference.Path(t, samples+name)
		if file.Outcome == "error" || file.Outcome == "temporary_error" {
			_, stderr, code := run(t, "inspect", "--as", "tennet", path)
			require.Equal(t, 1, code, name)
			require.Contains(t, stderr, file.Message, name)
			continue
		}
		all := inspect(t, "tennet", path).Series
		require.Equal(t, file.Outcome == "no_data", len(all) == 0, name)
		for column, want := range file.Fields {
			i := slices.IndexFunc(all, func(s inspectedSeries) bool { return s.ID == column })
			require.GreaterOrEqual(t, i, 0, "%s has %s", name, column)
			points := all[i].Points
			var sum, lowest, highest decimal.Decimal
			for n, p := range points {
				if n == 0 {
					lowest, highest = p.Value, p.Value
				}
				sum, lowest, highest = sum.Add(p.Value), decimal.Min(lowest, p.Value), decimal.Max(highest, p.Value)
			}
			require.Equal(t, fmt.Sprint(want.Count, want.Sum, want.Min, want.Max), fmt.Sprint(len(points), sum, lowest, highest), name, column)
			require.Equal(t, cmp.Or(units[column], "EUR/MWh"), all[i].Unit)
			if want.Count == file.Points {
				require.Equal(t, []time.Time{file.First, file.Last}, []time.Time{points[0].Start, points[len(points)-1].End}, name)
			}
		}
	}
}

func TestImportPrices(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	const day = "markets/tennet/samples/derived_settlement_prices_2022-03-19"
	stdout, stderr, code := run(t, "import", "--as", "tennet", "--tenant", "alpha energy", "--database-url", h.DatabaseURL,
		reference.Path(t, day+".json"), reference.Path(t, day+".csv"))
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, ".json: 7 series for 2022-03-19: 602 new, 0 corrected")
	require.Contains(t, stdout, ".csv: 7 series for 2022-03-19: 0 new, 0 corrected")

	rates := filepath.Join(t.TempDir(), "rates.json")
	require.NoError(t, os.WriteFile(rates, []byte(`{"rates":[{"validFor":"2025-01-02","currencyCode":"EUR","amount":1,"rate":25.175}]}`), 0o600))
	_, stderr, code = run(t, "import", "--as", "cnb", "--tenant", "alpha energy", "--database-url", h.DatabaseURL, rates)
	require.Zero(t, code, stderr)
	require.Equal(t, 1, h.Count("price_series WHERE key = 'cnb-file-eur-czk' AND time_zone = 'Europe/Prague' AND tenant_id = ?", h.A.ID))
}
