package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"hash/maphash"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// sqlOn returns database/sql on a pool.
func sqlOn(pool *pgxpool.Pool) *sql.DB {
	db := sql.OpenDB(connector{stdlib.GetPoolConnector(pool)})
	db.SetMaxIdleConns(0) // they are the pool's
	return db
}

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return driverConn{conn.(*stdlib.Conn)}, nil
}

// driverConn prepares a query without parameters only once its text repeats. bun writes its values into the text, so most
// never do, and to prepare one takes two more round trips and the cached place of another.
type driverConn struct{ *stdlib.Conn }

var (
	recent     [4096]atomic.Uint64 // hashes of texts
	recentSeed = maphash.MakeSeed()
)

func repeats(query string) bool {
	hash := maphash.String(recentSeed, query)
	return recent[hash%uint64(len(recent))].Swap(hash) == hash
}

func (c driverConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if len(args) == 0 && !repeats(query) {
		args = []driver.NamedValue{{Value: pgx.QueryExecModeExec}}
	}
	return c.Conn.QueryContext(ctx, query, args)
}

// CheckNamedValue lets a UUID go in binary. pgx would take it for text, and find that out by failing first.
func (driverConn) CheckNamedValue(arg *driver.NamedValue) error {
	if id, ok := arg.Value.(uuid.UUID); ok {
		arg.Value = pgtype.UUID{Bytes: id, Valid: true}
	}
	return nil
}
