package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/uptrace/bun"
)

// mostWaiting bounds the memory that statements take while they wait.
const mostWaiting = 128

// Later is Exec for a statement whose result nobody reads. In a transaction it saves a round trip: the statement is sent
// ahead of the next one, or with the commit, and its error is theirs. The arguments must not change until then.
func Later(ctx context.Context, db bun.IDB, query string, args ...any) (err error) {
	tx, within := db.(*Tx)
	if !within {
		_, err = Exec(ctx, db, query, args...)
		return err
	}
	for i := 0; i < len(args) && err == nil; i++ {
		if spelled(args[i]) {
			args[i], err = driver.DefaultParameterConverter.ConvertValue(args[i])
		}
	}
	if err != nil {
		return err
	}
	return tx.withDriver(func(c *driverConn) error {
		if c.pgx().PgConn().TxStatus() == 'I' { // rolled back, as by the end of its context
			return sql.ErrTxDone
		}
		if c.waiting.Queue(query, args...); c.waiting.Len() < mostWaiting {
			return nil
		}
		return c.flush(ctx)
	})
}

// flush sends the statements that wait. If that fails, even before PostgreSQL has seen them, the transaction cannot commit.
func (c *driverConn) flush(ctx context.Context) error {
	batch := c.waiting
	if c.waiting = (pgx.Batch{}); batch.Len() == 0 {
		return nil
	}
	err := c.pgx().SendBatch(ctx, &batch).Close()
	c.lost = cmp.Or(c.lost, err)
	return err
}

// flushWith sends one more in the same round trip.
func (c *driverConn) flushWith(ctx context.Context, query string, args ...any) (tag pgconn.CommandTag, err error) {
	c.waiting.Queue(query, args...).Exec(func(result pgconn.CommandTag) error {
		tag = result
		return nil
	})
	err = c.flush(ctx)
	return tag, err
}

type driverTx struct {
	conn *driverConn
	ctx  context.Context //nolint:containedctx // Commit takes none
}

func (tx driverTx) Commit() error {
	if tx.conn.lost == nil && tx.conn.waiting.Len() == 0 {
		return tx.conn.tx.Commit(tx.ctx)
	}
	err := tx.conn.lost
	if err == nil {
		_, err = tx.conn.flushWith(tx.ctx, "commit")
	}
	if err != nil { // PostgreSQL skips what follows a statement that fails
		_ = tx.Rollback()
	}
	return err
}

func (tx driverTx) Rollback() error {
	tx.conn.waiting, tx.conn.lost = pgx.Batch{}, nil
	return tx.conn.tx.Rollback(tx.ctx)
}
