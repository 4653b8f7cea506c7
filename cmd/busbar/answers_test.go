package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func TestTablesOfReadingsThroughInspectAndImport(t *testing.T) {
	t.Parallel()
	file, mapping := filepath.Join(t.TempDir(), "load.csv"), filepath.Join(t.TempDir(), "mapping.json")
	require.NoError(t, os.WriteFile(file, []byte("Zeit;Wert\n13.01.2026 10:15;2,0\n13.01.2026 10:30;4,0\n"), 0o600))
	require.NoError(t, os.WriteFile(mapping, []byte(`{"answers": {"unit": "kW", "stamps": "end"}}`), 0o600))
	stdout, stderr, code := run(t, "inspect", "--as", "readings", file)
	require.Equal(t, 1, code)
	require.Empty(t, stdout)
	for _, flag := range []string{"--meter", "--unit", "--stamps", "--time-zone"} {
		require.Contains(t, stderr, flag)
	}
	stdout, stderr, code = run(t, "inspect", "--as", "readings", "--mapping-file", mapping, "--meter", "m", "--time-zone", "Europe/Berlin", "--columns", "Wert=production", file)
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, `"direction":"production"`)
	require.Contains(t, stdout, `{"start":"2026-01-13T09:00:00Z","end":"2026-01-13T09:15:00Z","value":"0.5"`)

	h := hub.New(t)
	_, err := h.ReadingFiles.SaveMapping(t.Context(), h.A.ID, readingfile.Mapping{
		Name: "Plant", Answers: readingfile.Answers{Meter: "m", Unit: "kW", Stamps: "end", TimeZone: "UTC"},
	})
	require.NoError(t, err)
	stdout, stderr, code = run(t, "import", "--as", "readings", "--mapping", "plant", "--tenant", "alpha energy", "--database-url", h.DatabaseURL, file)
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, "meter m, consumption: 2 added")
}
