package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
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
	return &driverConn{Conn: conn.(*stdlib.Conn)}, nil
}

// driverConn is pgx's driver with fewer round trips.
type driverConn struct {
	*stdlib.Conn
	tx      pgx.Tx    // the last one begun
	waiting pgx.Batch // see Later
	lost    error     // why some of them were not run
}

func (c *driverConn) pgx() *pgx.Conn { return c.Conn.Conn() }

var (
	recent     [4096]atomic.Uint64 // hashes of texts
	recentSeed = maphash.MakeSeed()
)

func repeats(query string) bool {
	hash := maphash.String(recentSeed, query)
	return recent[hash%uint64(len(recent))].Swap(hash) == hash
}

// QueryContext prepares a query without parameters only once its text repeats. bun writes its values into the text, so most
// never do, and to prepare one takes two more round trips and the cached place of another.
func (c *driverConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.flush(ctx); err != nil {
		return nil, err
	}
	if len(args) == 0 && !repeats(query) {
		args = []driver.NamedValue{{Value: pgx.QueryExecModeExec}}
	}
	return c.Conn.QueryContext(ctx, query, args)
}

func (c *driverConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 0 || c.waiting.Len() == 0 {
		if err := c.flush(ctx); err != nil {
			return nil, err
		}
		return c.Conn.ExecContext(ctx, query, args)
	}
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	tag, err := c.flushWith(ctx, query, values...)
	return driver.RowsAffected(tag.RowsAffected()), err
}

// PrepareContext refuses, as its statement would overtake those that wait. pgx prepares by itself.
func (*driverConn) PrepareContext(context.Context, string) (driver.Stmt, error) {
	return nil, errors.ErrUnsupported
}

// BeginTx keeps pgx's transaction at hand, for River. InTx is its only caller, and sets no options.
func (c *driverConn) BeginTx(ctx context.Context, opts driver.TxOptions) (_ driver.Tx, err error) {
	if opts != (driver.TxOptions{}) {
		return nil, errors.ErrUnsupported
	}
	c.tx, err = c.pgx().Begin(ctx)
	return driverTx{c, ctx}, err
}

// CheckNamedValue has a value that spells itself, such as a date, go as it is spelled. pgx would try binary first, and parse it for that.
func (*driverConn) CheckNamedValue(arg *driver.NamedValue) error {
	if spelled(arg.Value) {
		return driver.ErrSkip
	}
	return nil
}

func spelled(value any) bool {
	_, valuer := value.(driver.Valuer)
	_, id := value.(uuid.UUID)
	return valuer && !id
}

// uuidCodec lets a UUID go in binary. pgx would take it for text, and find that out by failing first.
type uuidCodec struct{ pgtype.UUIDCodec }

func (c uuidCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ours := value.(uuid.UUID); ours && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.UUIDCodec.PlanEncode(m, oid, format, value)
}

func (uuidCodec) Encode(value any, to []byte) ([]byte, error) {
	id := value.(uuid.UUID)
	return append(to, id[:]...), nil
}
