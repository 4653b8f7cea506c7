// Package postgres opens the one connection pool that bun, COPY and River
// share, and runs transactions and migrations on it.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	// defaultPoolSize holds unless the URL sets pool_max_conns.
	defaultPoolSize = 20
	// minPoolSize leaves connections for work beside the migration lock and River's listener.
	minPoolSize = 4
)

// DB is bun on top of a pgx pool.
type DB struct {
	*bun.DB
	Pool *pgxpool.Pool
}

// Open connects to the database and checks that it answers. Instants that are read from it are in UTC.
func Open(ctx context.Context, url string) (*DB, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		cfg.MaxConns = defaultPoolSize
	}
	cfg.MaxConns = max(cfg.MaxConns, minPoolSize)
	cfg.ConnConfig.RuntimeParams["timezone"] = "UTC"
	cfg.ConnConfig.RuntimeParams["datestyle"] = "ISO"
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "uuid", OID: pgtype.UUIDOID, Codec: uuidCodec{}})
		// Results can come as text, whose spelling a server's settings could change. A pooler would refuse these two as start-up parameters.
		_, err := conn.Exec(ctx, "SET bytea_output = hex; SET extra_float_digits = 1")
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return &DB{DB: bun.NewDB(sqlOn(pool), pgdialect.New()), Pool: pool}, nil
}

// Close waits for borrowed connections and closes the pool.
func (db *DB) Close() {
	_ = db.DB.Close() // it owns no connection: they are the pool's
	db.Pool.Close()
}

// Tx is an open transaction.
type Tx struct {
	bun.Tx
	conn        bun.Conn
	afterCommit []func()
}

// AfterCommit runs fn once the transaction has committed. A crash can skip it,
// so it is for waking others up, never for work that must happen.
func (tx *Tx) AfterCommit(fn func()) { tx.afterCommit = append(tx.afterCommit, fn) }

// WithConn lends the transaction's pgx connection, which sends arrays in binary.
func (tx *Tx) WithConn(ctx context.Context, fn func(*pgx.Conn) error) error {
	return tx.AsPgx(ctx, func(own pgx.Tx) error { return fn(own.Conn()) })
}

// AsPgx lends the transaction as pgx has it. fn must not end it.
func (tx *Tx) AsPgx(ctx context.Context, fn func(pgx.Tx) error) error {
	return tx.withDriver(func(c *driverConn) error {
		if err := c.flush(ctx); err != nil {
			return err
		}
		return fn(c.tx)
	})
}

func (tx *Tx) withDriver(fn func(*driverConn) error) error {
	return tx.conn.Raw(func(conn any) error { return fn(conn.(*driverConn)) })
}

// InTx commits what fn did if it returns nil, and rolls it back otherwise.
// Inside fn, use only tx: asking the pool for a second connection can deadlock.
func (db *DB) InTx(ctx context.Context, fn func(tx *Tx) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return fmt.Errorf("borrow a connection: %w", err)
	}
	defer func() { _ = conn.Close() }()
	tx := &Tx{conn: conn}
	err = conn.RunInTx(ctx, nil, func(_ context.Context, inner bun.Tx) error {
		tx.Tx = inner
		return fn(tx)
	})
	if err != nil {
		return err
	}
	for _, wake := range tx.afterCommit {
		wake()
	}
	return nil
}

// Found turns "no rows" into a NotFound fault about the named thing.
func Found(err error, thing string) error {
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return fault.New(fault.NotFound, "%s not found", thing)
	case err != nil:
		return fmt.Errorf("load %s: %w", thing, err)
	}
	return nil
}

// Touched takes a statement's results and reports sql.ErrNoRows if it changed no row.
func Touched(res sql.Result, err error) error {
	if err != nil {
		return err
	}
	if n, err := res.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return sql.ErrNoRows
}

// IsDuplicate reports whether err is the breach of a unique constraint.
func IsDuplicate(err error) bool { return hasCode(err, "23505") }

// IsReferenced reports whether err is the breach of a foreign key.
func IsReferenced(err error) bool { return hasCode(err, "23503") }

func hasCode(err error, code string) bool {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pg.Code == code
}

// Pairs runs a query of two columns and returns the second by the first.
func Pairs[K comparable, V any](ctx context.Context, q *bun.RawQuery) (map[K]V, error) {
	var keys []K
	var values []V
	if err := q.Scan(ctx, &keys, &values); err != nil {
		return nil, err
	}
	pairs := make(map[K]V, len(keys))
	for i, key := range keys {
		pairs[key] = values[i]
	}
	return pairs, nil
}

// Lazily spares a transaction the wait for the disk, if it stands in a statement's FROM. It is for what a crash of the database may undo.
const Lazily = "set_config('synchronous_commit', 'off', true)"
