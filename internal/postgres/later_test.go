package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestLater(t *testing.T) {
	t.Parallel()
	db, ctx := testdb.New(t), t.Context()
	_, err := db.ExecContext(ctx, "CREATE TABLE notes (n integer PRIMARY KEY)")
	require.NoError(t, err)
	note := func(tx *postgres.Tx, n int) error { return postgres.Later(ctx, tx, "INSERT INTO notes VALUES ($1)", n) }
	const count = "SELECT count(*) FROM notes"
	kept := func() string { return column(t, db, count)[0] }

	require.NoError(t, db.InTx(ctx, func(tx *postgres.Tx) error {
		var seen int
		for n, look := range []func() error{
			func() error { return tx.NewRaw(count).Scan(ctx, &seen) },
			func() error {
				return tx.WithConn(ctx, func(conn *pgx.Conn) error { return conn.QueryRow(ctx, count).Scan(&seen) })
			},
			func() error { return affected(&seen)(tx.ExecContext(ctx, "SELECT FROM notes")) },
			func() error { return affected(&seen)(postgres.Exec(ctx, tx, "SELECT FROM notes WHERE $1", true)) },
		} {
			require.NoError(t, errors.Join(note(tx, n), look()))
			require.Equal(t, n+1, seen, "each way to the connection sees what waited")
		}
		for n := 4; n < 1000; n++ {
			require.NoError(t, note(tx, n))
		}
		return nil
	}))
	require.Equal(t, "1000", kept())

	connections := db.Pool.Stat().NewConnsCount()
	err = db.InTx(ctx, func(tx *postgres.Tx) error {
		tx.AfterCommit(func() { t.Error("woken without a commit") })
		return errors.Join(note(tx, -1), note(tx, 0))
	})
	require.True(t, postgres.IsDuplicate(err), "the commit has the error: %v", err)
	require.Error(t, db.InTx(ctx, func(tx *postgres.Tx) error {
		_, _ = tx.ExecContext(ctx, "SELECT 1/0")
		return note(tx, -1)
	}))
	require.Error(t, db.InTx(ctx, func(tx *postgres.Tx) error { return errors.Join(note(tx, -1), errors.New("refused")) }))
	require.Error(t, db.InTx(ctx, func(tx *postgres.Tx) error {
		require.NoError(t, postgres.Later(ctx, tx, "INSERT INTO notes VALUES ($1)", struct{}{}))
		_, err := tx.ExecContext(ctx, "SELECT")
		require.ErrorContains(t, err, "encode")
		return note(tx, -1)
	}), "a write that was never sent bars the commit")
	require.Equal(t, "1000", kept())
	require.Equal(t, connections, db.Pool.Stat().NewConnsCount(), "a failure costs no connection")

	ending, cancel := context.WithCancel(ctx)
	require.Error(t, db.InTx(ending, func(tx *postgres.Tx) error {
		require.NoError(t, note(tx, -1))
		cancel()
		for n := range 1000 {
			_ = note(tx, -2-n) // with a context that goes on
		}
		return nil
	}))
	require.Equal(t, "1000", kept())
}

func affected(n *int) func(sql.Result, error) error {
	return func(res sql.Result, err error) error {
		if err != nil {
			return err
		}
		rows, err := res.RowsAffected()
		*n = int(rows)
		return err
	}
}
