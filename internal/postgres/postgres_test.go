package postgres_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestInTx(t *testing.T) {
	t.Parallel()
	refused := errors.New("refused")
	for _, tc := range []struct {
		name string
		end  func(tx *postgres.Tx, cancel func()) error
		kept []string
	}{
		{"commits", func(*postgres.Tx, func()) error { return nil }, []string{"a"}},
		{"rolls back on an error", func(*postgres.Tx, func()) error { return refused }, nil},
		{"rolls back on a panic", func(*postgres.Tx, func()) error { panic(refused) }, nil},
		{"rolls back when cancelled", func(_ *postgres.Tx, cancel func()) error { cancel(); return nil }, nil},
		{"reports a failed commit", func(tx *postgres.Tx, _ func()) error {
			_, _ = tx.ExecContext(t.Context(), "SELECT 1/0")
			return nil
		}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			db := testdb.New(t)
			const names = "SELECT name FROM tenants WHERE name <> 'Installation'"
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var seenAfterCommit []string
			var err error
			func() {
				defer func() {
					if recover() != nil {
						err = refused
					}
				}()
				err = db.InTx(ctx, func(tx *postgres.Tx) error {
					_, err := tx.ExecContext(ctx, "INSERT INTO tenants (id, name, created_at) VALUES (?, 'a', now())", postgres.NewID())
					require.NoError(t, err)
					tx.AfterCommit(func() { seenAfterCommit = append(column(t, db, names), "woken") })
					return tc.end(tx, cancel)
				})
			}()
			require.ElementsMatch(t, tc.kept, column(t, db, names))
			if tc.kept == nil {
				require.Error(t, err)
				require.Empty(t, seenAfterCommit)
			} else {
				require.NoError(t, err)
				require.Equal(t, []string{"a", "woken"}, seenAfterCommit)
			}
		})
	}
}

func TestResultsDoNotDependOnTheServersSpelling(t *testing.T) {
	t.Parallel()
	address, ctx := testdb.EmptyURL(t), t.Context()
	open := func() *postgres.DB {
		db, err := postgres.Open(ctx, address)
		require.NoError(t, err)
		t.Cleanup(db.Close)
		return db
	}
	_, err := open().ExecContext(ctx, `DO $$ BEGIN EXECUTE format(
		'ALTER DATABASE %1$I SET bytea_output = escape; ALTER DATABASE %1$I SET datestyle = German; ALTER DATABASE %1$I SET extra_float_digits = -5',
		current_database()); END $$`)
	require.NoError(t, err)
	db := open()
	for range 2 { // as text, and then prepared
		var raw []byte
		var at time.Time
		var third float64
		require.NoError(t, db.NewRaw(`SELECT '\x00ff'::bytea, '2026-01-02 03:04Z'::timestamptz, 1 / 3::float8`).Scan(ctx, &raw, &at, &third))
		require.Equal(t, []byte{0, 255}, raw)
		require.Equal(t, time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC), at)
		require.Zero(t, third-1.0/3)
	}
}
