// Package testdb gives each test a private, migrated database on a real
// PostgreSQL: the one named by BUSBAR_TEST_DATABASE_URL, or else one that the
// test binary starts when it is first needed and that ends with it.
package testdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/migrations"
)

// server, admin and template are made on first use; teardown undoes them, last first.
var (
	server   = sync.OnceValues(findServer)
	admin    = sync.OnceValues(openAdmin)
	template = sync.OnceValues(makeTemplate)
	teardown []func() error
)

// Main runs the tests, removes what they needed, and exits. Call it from TestMain.
func Main(m *testing.M) {
	debug.SetGCPercent(400) // tests have small heaps, which would be collected all the time
	code := m.Run()
	for _, t := range slices.Backward(teardown) {
		if err := t(); err != nil {
			fmt.Fprintln(os.Stderr, "testdb:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// New opens a private, migrated database, which is dropped when the test ends.
func New(t testing.TB) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), URL(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

// URL is New for code that opens the database itself.
func URL(t testing.TB) string {
	t.Helper()
	name, err := template()
	require.NoError(t, err)
	return clone(t, name)
}

// EmptyURL is URL without the migrations.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return clone(t, "template0")
}

// Tenant adds a tenant with a name of its own and returns its id.
func Tenant(t testing.TB, db *postgres.DB) uuid.UUID {
	t.Helper()
	id := postgres.NewID()
	_, err := db.ExecContext(t.Context(), "INSERT INTO tenants (id, name, created_at) VALUES (?, ?, now())", id, "Tenant "+id.String())
	require.NoError(t, err)
	return id
}

// Outage cuts every connection to a test's database, and refuses new ones until restore is called.
func Outage(t testing.TB, address string) (restore func()) {
	t.Helper()
	u, err := url.Parse(address)
	require.NoError(t, err)
	name := strings.TrimPrefix(u.Path, "/")
	require.NoError(t, administer("ALTER DATABASE "+name+" ALLOW_CONNECTIONS false"))
	require.NoError(t, administer("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '"+name+"'"))
	restore = func() { require.NoError(t, administer("ALTER DATABASE "+name+" ALLOW_CONNECTIONS true")) }
	t.Cleanup(restore)
	return restore
}

func clone(t testing.TB, source string) string {
	t.Helper()
	name, address, err := create(source)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, drop(name)) })
	return address
}

func makeTemplate() (string, error) {
	name, address, err := create("template0")
	if err != nil {
		return "", err
	}
	teardown = append(teardown, func() error { return drop(name) })
	db, err := postgres.Open(context.Background(), address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	return name, db.Migrate(context.Background(), migrations.Files)
}

// create copies the database source, and returns the copy's name and URL.
func create(source string) (name, address string, err error) {
	base, err := server()
	if err != nil {
		return "", "", err
	}
	u, err := url.Parse(base)
	if err != nil || u.Scheme == "" || u.Query().Has("dbname") {
		return "", "", errors.New(serverVariable + " must be a postgres:// URL with the database as its path")
	}
	name = "busbar_test_" + strings.ToLower(rand.Text())
	u.Path = "/" + name
	return name, u.String(), administer("CREATE DATABASE " + name + " TEMPLATE " + source)
}

func drop(name string) error { return administer("DROP DATABASE " + name + " WITH (FORCE)") }

func administer(statement string) error {
	pool, err := admin()
	if err == nil {
		_, err = pool.Exec(context.Background(), statement)
	}
	return err
}

func openAdmin() (*pgxpool.Pool, error) {
	base, err := server()
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.New(context.Background(), base)
	if err == nil {
		teardown = append(teardown, func() error { pool.Close(); return nil })
	}
	return pool, err
}
