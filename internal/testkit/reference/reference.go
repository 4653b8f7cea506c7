// Package reference gives conformance tests the samples and schemas of outside
// systems, which belong to others and so are not part of this repository.
package reference

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Path returns the path of a file below BUSBAR_REFERENCE_DIR. Where that is
// unset the test is skipped, or fails if it runs in CI.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("BUSBAR_REFERENCE_DIR")
	if dir == "" {
		Missing(t, "BUSBAR_REFERENCE_DIR is not set")
	}
	return filepath.Join(dir, name)
}

// Read returns the content of a file below BUSBAR_REFERENCE_DIR.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	require.NoError(t, err)
	return data
}

// Missing skips a test that lacks something from outside. Under .ci/run, which provides it all, the test fails.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("BUSBAR_TEST_NO_SKIP") != "" {
		t.Fatal(what)
	}
	t.Skip(what)
}
