package backup

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
	"github.com/busbar-energy/busbar/migrations"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func open(t *testing.T, address string) *postgres.DB {
	db, err := postgres.Open(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

func exec(t *testing.T, db *postgres.DB, query string, args ...any) {
	_, err := db.ExecContext(t.Context(), query, args...)
	require.NoError(t, err)
}

func texts(t *testing.T, db *postgres.DB, query string) (rows []string) {
	require.NoError(t, db.NewRaw(query).Scan(t.Context(), &rows))
	return rows
}

// plus returns Busbar's migrations and further ones, given as names and scripts in turn.
func plus(t *testing.T, more ...string) fs.FS {
	files := fstest.MapFS{}
	names, err := fs.Glob(migrations.Files, "*")
	require.NoError(t, err)
	for _, name := range names {
		script, err := migrations.Files.ReadFile(name)
		require.NoError(t, err)
		files[name] = &fstest.MapFile{Data: script}
	}
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func take(t *testing.T, db *postgres.DB) []byte {
	var content bytes.Buffer
	_, err := Write(t.Context(), db, &content)
	require.NoError(t, err)
	return content.Bytes()
}

func read(t *testing.T, content []byte) *Archive {
	a, err := Open(save(t, content))
	require.NoError(t, err)
	t.Cleanup(a.Close)
	return a
}

const (
	notesFile = "9000_notes.up.sql"
	notes     = `CREATE TABLE notes (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, next bigint REFERENCES notes, "odd ""text" text,
		data bytea, at timestamptz, span interval, ratio float8, twice float8 GENERATED ALWAYS AS (ratio * 2) STORED); CREATE SEQUENCE unused START 7`
	definitions = `SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
		UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
		UNION ALL SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1`
)

func TestALaterBusbarRestoresAsAPlainUser(t *testing.T) {
	t.Parallel()
	address := testdb.URL(t)
	source := open(t, address)
	require.NoError(t, source.Migrate(t.Context(), plus(t, notesFile, notes)))
	exec(t, source, `INSERT INTO notes VALUES (DEFAULT, 2, ?, '\x00ff5c', '2026-03-04 05:06:07.000008+00', '-1 day -2 hours', 0.1::float8 + 0.2::float8), (DEFAULT, 1, '', NULL, NULL, NULL, NULL);
		SELECT nextval('notes_id_seq'); CREATE TABLE report (id serial)`, "žluť\t\\N\n\\.\n")
	exec(t, source, `DO $$ DECLARE s text; BEGIN FOREACH s IN ARRAY '{"datestyle = ''SQL, DMY''", intervalstyle = sql_standard, extra_float_digits = -3}'::text[] LOOP
		EXECUTE format('ALTER DATABASE %I SET %s', current_database(), s); END LOOP; END $$`)
	archive := read(t, take(t, open(t, address)))

	user, empty := "user_"+secret.NewToken(), testdb.EmptyURL(t)
	admin := open(t, empty)
	exec(t, admin, "CREATE ROLE "+user+"; GRANT CREATE ON SCHEMA public TO "+user)
	defer exec(t, admin, "DROP OWNED BY "+user+"; DROP ROLE "+user)
	u, err := url.Parse(empty)
	require.NoError(t, err)
	u.RawQuery += "&role=" + user
	target := open(t, u.String())
	require.Equal(t, []string{"off"}, texts(t, target, "SHOW is_superuser"))

	later := plus(t, notesFile, notes, "9001_later.up.sql", "ALTER TABLE notes RENAME ratio TO share")
	foreign, err := archive.Restore(t.Context(), target, later, nil)
	require.NoError(t, err)
	require.Equal(t, []string{"report"}, foreign)
	const rows = "SELECT n::text FROM notes n UNION ALL SELECT t::text FROM tenants t"
	require.ElementsMatch(t, texts(t, source, rows), texts(t, target, rows))
	require.Equal(t, texts(t, source, definitions), texts(t, target, definitions))
	require.Equal(t, []string{"4 7"}, texts(t, target, "INSERT INTO notes (share) VALUES (1) RETURNING id || ' ' || nextval('unused')"))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWritesDuringABackupGoOnAndStayOutOfIt(t *testing.T) {
	t.Parallel()
	db := testdb.New(t)
	exec(t, db, "CREATE TABLE a_first AS SELECT md5(n::text) FROM generate_series(1, 20000) n")
	var content bytes.Buffer
	meanwhile := sync.OnceFunc(func() {
		require.NotEmpty(t, texts(t, db, "SELECT mode FROM pg_locks WHERE relation = 'a_first'::regclass"), "the backup is under way")
		testdb.Tenant(t, db)
		require.NoError(t, db.Migrate(t.Context(), migrations.Files), "a replica can start")
	})
	m, err := Write(t.Context(), db, writerFunc(func(p []byte) (int, error) {
		meanwhile()
		return content.Write(p)
	}))
	require.NoError(t, err)
	require.Len(t, texts(t, db, "SELECT name FROM tenants"), 2)
	require.EqualValues(t, 1, m.Tables[slices.IndexFunc(m.Tables, func(t Table) bool { return t.Name == "tenants" })].Rows)

	full := errors.New("the disk is full")
	_, err = Write(t.Context(), db, writerFunc(func([]byte) (int, error) { return 0, full }))
	require.ErrorIs(t, err, full)
}

func TestARefusedRestoreLeavesNothing(t *testing.T) {
	t.Parallel()
	source, target := testdb.New(t), open(t, testdb.EmptyURL(t))
	_, err := Write(t.Context(), target, io.Discard)
	require.ErrorIs(t, err, ErrNoBusbar)
	content := take(t, source)
	refused := func(a *Archive, why string) {
		t.Helper()
		_, err := a.Restore(t.Context(), target, migrations.Files, nil)
		require.ErrorContains(t, err, why)
		require.Empty(t, texts(t, target, "SELECT relname FROM pg_class c WHERE "+inSchema))
	}

	for _, size := range []int{0, 3, len(content) / 2, len(content) - 1} {
		_, err := Open(save(t, content[:size]))
		require.ErrorContains(t, err, "cut off")
	}
	damaged := bytes.Clone(content)
	for _, f := range read(t, content).zip.File {
		if at, err := f.DataOffset(); err == nil && f.Name == "tables/tenants.tsv" {
			damaged[at+30] ^= 1
		}
	}
	require.ErrorContains(t, read(t, damaged).Verify(), "damaged in table tenants")
	refused(read(t, damaged), "table tenants")

	short := read(t, content)
	short.Tables[0].Rows++
	refused(short, "0 rows instead of 1")
	short.Tables = short.Tables[1:]
	refused(short, "lacks table")

	require.NoError(t, source.Migrate(t.Context(), plus(t, notesFile, notes)))
	refused(read(t, take(t, source)), "run a newer Busbar")

	_, err = read(t, content).Restore(t.Context(), source, migrations.Files, nil)
	require.ErrorIs(t, err, ErrNotEmpty)
	_, err = read(t, content).Restore(t.Context(), target, migrations.Files, nil)
	require.NoError(t, err)
}
