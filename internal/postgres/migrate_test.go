package postgres_test

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
	"github.com/busbar-energy/busbar/migrations"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func open(t *testing.T, url string) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

func column(t *testing.T, db *postgres.DB, query string) (values []string) {
	t.Helper()
	require.NoError(t, db.NewRaw(query).Scan(t.Context(), &values))
	return values
}

func shipped(t *testing.T) []string {
	t.Helper()
	names, err := fs.Glob(migrations.Files, "*.up.sql")
	require.NoError(t, err)
	return names
}

const appliedQuery = `SELECT name FROM schema_migrations ORDER BY name COLLATE "C"`

func TestMigrateFromSeveralProcessesAtOnce(t *testing.T) {
	t.Parallel()
	url := testdb.EmptyURL(t)
	var starts errgroup.Group
	for range 4 {
		db := open(t, url)
		starts.Go(func() error { return db.Migrate(t.Context(), migrations.Files) })
	}
	require.NoError(t, starts.Wait())
	db := open(t, url)
	require.Equal(t, shipped(t), column(t, db, appliedQuery))
	require.Equal(t, []string{"0"}, column(t, db, "SELECT count(*) FROM river_job"))
}

func TestMigrateRefusesANewerSchema(t *testing.T) {
	t.Parallel()
	db := testdb.New(t)
	_, err := db.ExecContext(t.Context(), "INSERT INTO schema_migrations (name) VALUES ('9999_future.up.sql')")
	require.NoError(t, err)
	require.ErrorContains(t, db.Migrate(t.Context(), migrations.Files), "9999_future.up.sql, which this Busbar does not know")
}

func TestMigrateKeepsTheRowsOfAnOlderSchema(t *testing.T) {
	t.Parallel()
	db := open(t, testdb.EmptyURL(t))
	older := fstest.MapFS{}
	var tenants []string
	for i, name := range shipped(t) {
		script, err := migrations.Files.ReadFile(name)
		require.NoError(t, err)
		older[name] = &fstest.MapFile{Data: script}
		require.NoError(t, db.Migrate(t.Context(), older), name)
		if i > 0 { // the second brings the tenants
			tenants = append(tenants, testdb.Tenant(t, db).String())
		}
	}
	require.NoError(t, db.Migrate(t.Context(), migrations.Files))
	require.ElementsMatch(t, tenants, column(t, db, "SELECT id FROM tenants WHERE name <> 'Installation'"))
}

func TestFailingMigrationLeavesNothing(t *testing.T) {
	t.Parallel()
	db := open(t, testdb.EmptyURL(t))
	const second = "CREATE TABLE b (); INSERT INTO a VALUES ('why?');"
	files := fstest.MapFS{
		"1.up.sql": {Data: []byte("CREATE TABLE a (word text)")},
		"2.up.sql": {Data: []byte(second + "SELECT 1/0")},
	}
	require.ErrorContains(t, db.Migrate(t.Context(), files), "apply migration 2.up.sql")
	require.Equal(t, []string{"1.up.sql"}, column(t, db, appliedQuery))
	require.Empty(t, column(t, db, "SELECT word FROM a"))

	files["2.up.sql"].Data = []byte(second)
	require.NoError(t, db.Migrate(t.Context(), files), "table b must be gone, and the lock free")
	require.Equal(t, []string{"why?"}, column(t, db, "SELECT word FROM a"))
}
