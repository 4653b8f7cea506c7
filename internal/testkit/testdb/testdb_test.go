package testdb_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func count(t *testing.T, db *postgres.DB, from string, args ...any) (n int) {
	t.Helper()
	require.NoError(t, db.NewRaw("SELECT count(*) FROM "+from, args...).Scan(t.Context(), &n))
	return n
}

func TestDatabasesArePrivateAndDropped(t *testing.T) {
	t.Parallel()
	other := testdb.New(t)
	var name string
	t.Run("while in use", func(t *testing.T) {
		db := testdb.New(t)
		require.NotEqual(t, testdb.Tenant(t, db), testdb.Tenant(t, db))
		require.Equal(t, 2, count(t, db, "tenants WHERE name <> 'Installation'"))
		require.Zero(t, count(t, other, "tenants WHERE name <> 'Installation'"))
		require.NoError(t, db.NewRaw("SELECT current_database()").Scan(t.Context(), &name))
	})
	require.Zero(t, count(t, other, "pg_database WHERE datname = ?", name))
}

func TestKilledBinaryLeavesNothing(t *testing.T) {
	t.Parallel()
	if os.Getenv("TESTDB_VICTIM") != "" {
		testdb.EmptyURL(t)
		files, err := filepath.Glob(os.TempDir() + "/*/postgres/postmaster.pid")
		require.NoError(t, err)
		text, err := os.ReadFile(files[0])
		require.NoError(t, err)
		_, _ = os.Stdout.Write(text)
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	tmp := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "TESTDB_VICTIM=1", "TMPDIR="+tmp, "BUSBAR_TEST_DATABASE_URL=")
	out, err := cmd.Output()
	require.ErrorContains(t, err, "killed", "%s", out)
	pid, err := strconv.Atoi(strings.Fields(string(out))[0])
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		left, err := os.ReadDir(tmp)
		state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return err == nil && len(left) == 0 && (len(state) == 0 || state[0] == 'Z')
	}, time.Minute, 50*time.Millisecond)
}
