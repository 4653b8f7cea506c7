package main

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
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
