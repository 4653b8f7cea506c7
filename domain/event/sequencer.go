package event

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	sequenceBatch = 10_000
	// idlePoll bounds the delay of events that another process wrote and did not number.
	idlePoll = time.Second
	// A pause lets a burst of commits share one pass. It is longer after a slow pass, which a busy database makes.
	shortestPause = 20 * time.Millisecond
	longestPause  = 100 * time.Millisecond
)

func signal(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// Sequence numbers every event that has committed. Serial ids would not do:
// a reader would step over one whose transaction commits late.
func (l *Log) Sequence(ctx context.Context) error {
	for {
		if pending, err := l.db.NewSelect().Table("pending_events").Exists(ctx); !pending || err != nil {
			return err
		}
		var moved int64
		err := l.db.InTx(ctx, func(tx *postgres.Tx) error {
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('busbar.sequencer'))"); err != nil {
				return err
			}
			res, err := tx.ExecContext(ctx, `
				WITH moved AS (
					DELETE FROM pending_events WHERE id IN (SELECT id FROM pending_events ORDER BY id LIMIT ?) RETURNING *)
				INSERT INTO events
				SELECT nextval('event_numbers'), tenant_id, type, subject, time, payload_id, size, topic, version, key_id, key, headers, data
				FROM (SELECT * FROM moved ORDER BY id) AS ordered`, sequenceBatch)
			if err == nil {
				moved, err = res.RowsAffected()
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("number events: %w", err)
		}
		if moved < sequenceBatch {
			return nil
		}
	}
}

// passes counts the calls of Sequence that publishers share.
type passes struct {
	sync.Mutex
	begun atomic.Int64
	ended int64
}

// sequenceTogether is Sequence for many callers at once: any pass that began after the call has done its work.
func (l *Log) sequenceTogether(ctx context.Context) error {
	before := l.passes.begun.Load()
	l.passes.Lock()
	defer l.passes.Unlock()
	if l.passes.ended > before {
		return nil
	}
	pass := l.passes.begun.Add(1)
	if err := l.Sequence(ctx); err != nil {
		return err
	}
	l.passes.ended = pass
	return nil
}

// Run numbers events and hands them to watchers and subscribers until ctx ends. Any number of processes may run it.
func (l *Log) Run(ctx context.Context, log *slog.Logger) {
	var announced int64
	for {
		began := time.Now()
		head, err := l.announce(ctx, announced)
		if err = errors.Join(err, l.deliverNumbered(ctx)); head != announced && l.OnNews != nil {
			err = errors.Join(err, l.OnNews(ctx))
		}
		if head/packSize > announced/packSize {
			err = errors.Join(err, l.Pack(ctx))
		}
		if announced = head; err != nil && ctx.Err() == nil {
			log.ErrorContext(ctx, "event delivery failed and will be tried again", "error", err)
		}
		pause := min(max(3*time.Since(began), shortestPause), longestPause)
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
			time.Sleep(pause)
		case <-time.After(idlePoll):
		}
	}
}
