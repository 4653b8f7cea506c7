package postgres

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/uptrace/bun"
)

// Bind is for the Conn of a bun query whose text has $1, $2 and so on in place of ?. PostgreSQL then plans it once for
// each connection, and not for each call. That suits a frequent statement whose best plan is the same for all values.
func Bind(db bun.IDB, args ...any) bun.IConn { return bound{plain(db), args} }

// Exec runs a statement with bound parameters. Unlike bun, it does not copy and escape them into the text.
func Exec(ctx context.Context, db bun.IDB, query string, args ...any) (sql.Result, error) {
	return plain(db).ExecContext(ctx, query, args...)
}

// plain returns what is under bun, which would put arguments into the text.
func plain(db bun.IDB) bun.IConn {
	switch db := db.(type) {
	case *DB:
		return db.DB.DB
	case *Tx:
		return db.Tx.Tx
	}
	panic(fmt.Sprintf("%T is neither a *postgres.DB nor a *postgres.Tx", db))
}

type bound struct {
	conn bun.IConn
	args []any
}

func (b bound) QueryContext(ctx context.Context, query string, _ ...any) (*sql.Rows, error) {
	return b.conn.QueryContext(ctx, query, b.args...)
}

func (b bound) QueryRowContext(ctx context.Context, query string, _ ...any) *sql.Row {
	return b.conn.QueryRowContext(ctx, query, b.args...)
}

func (b bound) ExecContext(ctx context.Context, query string, _ ...any) (sql.Result, error) {
	return b.conn.ExecContext(ctx, query, b.args...)
}
