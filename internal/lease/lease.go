// Package lease gives one worker at a time, across all processes, the right to
// do something slow. A lease is a row that expires, so no transaction stays
// open, and that of a killed process is free again within seconds.
package lease

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// Leases run on the database's own clock: they track processes, not business time. They need not outlive its crash.
const (
	expiry  = "now() + interval '10 seconds'"
	renewal = 2 * time.Second
)

// Free is an SQL condition: nobody holds the lease that is named by its argument followed by the row's id.
const Free = "NOT EXISTS (SELECT FROM leases WHERE leases.name = ? || id AND expires_at >= now())"

// ErrTaken says that someone else holds the lease.
var ErrTaken = errors.New("lease is taken")

// Lease is a held lease.
type Lease struct {
	name          string
	holder        uuid.UUID
	ending, ended atomic.Bool
}

// Hold runs fn while holding the named lease, or returns ErrTaken at once.
// If the lease is lost, the context of fn is cancelled.
func Hold(ctx context.Context, db *postgres.DB, name string, fn func(context.Context, *Lease) error) error {
	l := &Lease{name: name, holder: uuid.New()}
	err := l.exec(ctx, db, `
		INSERT INTO leases SELECT $1, $2, `+expiry+` FROM `+postgres.Lazily+`
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
		WHERE leases.expires_at < now()`)
	if err != nil {
		return err
	}
	work, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		if !l.ended.Load() { // if this fails the lease expires by itself
			_ = l.exec(context.WithoutCancel(ctx), db, "DELETE FROM leases USING "+postgres.Lazily+" WHERE name = $1 AND holder = $2")
		}
	}()
	go l.renew(work, db, stop)
	return fn(work, l)
}

func (l *Lease) renew(ctx context.Context, db *postgres.DB, lost func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewal):
		}
		err := l.exec(ctx, db, "UPDATE leases SET expires_at = "+expiry+" FROM "+postgres.Lazily+" WHERE name = $1 AND holder = $2")
		if errors.Is(err, ErrTaken) && !l.ending.Load() {
			lost()
		}
	}
}

// EndWith gives the lease up when tx commits, so that a job queued in tx finds
// it free. It returns ErrTaken if the lease was lost: the work must not commit then.
func (l *Lease) EndWith(ctx context.Context, tx *postgres.Tx) error {
	l.ending.Store(true)
	tx.AfterCommit(func() { l.ended.Store(true) })
	return l.exec(ctx, tx, "DELETE FROM leases WHERE name = $1 AND holder = $2")
}

func (l *Lease) exec(ctx context.Context, db bun.IDB, query string) error {
	err := postgres.Touched(postgres.Exec(ctx, db, query, l.name, l.holder))
	if errors.Is(err, sql.ErrNoRows) {
		return ErrTaken
	}
	if err != nil {
		return fmt.Errorf("lease %s: %w", l.name, err)
	}
	return nil
}

// Await is Hold, but waits its turn.
func Await(ctx context.Context, db *postgres.DB, name string, fn func(context.Context, *Lease) error) error {
	for {
		if err := Hold(ctx, db, name, fn); !errors.Is(err, ErrTaken) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
