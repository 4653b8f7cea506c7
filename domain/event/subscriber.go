package event

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/busbar-energy/busbar/internal/postgres"
)

const deliveryBatch = 100

type subscriber struct {
	name, kind string
	handle     func(context.Context, *postgres.Tx, Event) error
}

// Subscribe has handle called for each event of this type, of all tenants, in
// order. What it does in tx commits together with the subscriber's position, so
// it takes effect exactly once; after an error it is called again, and only this
// subscriber waits. The name keys that position. Subscribe before calling Run.
func (kind Type[T]) Subscribe(log *Log, name string, handle func(context.Context, *postgres.Tx, Event, T) error) {
	log.subscribers = append(log.subscribers, subscriber{name, string(kind), func(ctx context.Context, tx *postgres.Tx, e Event) error {
		if e.Data == nil {
			return nil
		}
		var payload T
		if err := json.Unmarshal(e.Data, &payload); err != nil {
			return err
		}
		return handle(ctx, tx, e, payload)
	}})
}

// Deliver numbers what has committed and brings every subscriber up to date.
func (l *Log) Deliver(ctx context.Context) error {
	if err := l.Sequence(ctx); err != nil {
		return err
	}
	var errs []error
	for _, sub := range l.subscribers {
		if err := l.catchUp(ctx, sub); err != nil {
			errs = append(errs, fmt.Errorf("subscriber %s: %w", sub.name, err))
		}
	}
	return errors.Join(errs...)
}

func (l *Log) catchUp(ctx context.Context, sub subscriber) error {
	for {
		var head int64
		var behind bool
		err := l.db.NewRaw(`
			SELECT head, head > coalesce((SELECT number FROM event_subscribers WHERE name = ?), 0)
			FROM (SELECT coalesce(max(number), 0) AS head FROM events) AS log`, sub.name).Scan(ctx, &head, &behind)
		if err != nil || !behind {
			return err
		}
		done := false
		err = l.db.InTx(ctx, func(tx *postgres.Tx) error {
			var position int64
			err := tx.NewRaw(`
				INSERT INTO event_subscribers VALUES (?, 0) ON CONFLICT (name) DO UPDATE SET name = excluded.name
				RETURNING number`, sub.name).Scan(ctx, &position)
			if err != nil {
				return err
			}
			page, err := read(ctx, tx, tx.NewSelect().Where("type = ? AND number > ? AND number <= ?", sub.kind, position, head), deliveryBatch)
			if err != nil {
				return err
			}
			for _, e := range page.Items {
				if err := sub.handle(ctx, tx, e); err != nil {
					return fmt.Errorf("event %d: %w", e.Number, err)
				}
				position = e.Number
			}
			if done = page.Next == ""; done {
				position = max(position, head)
			}
			_, err = tx.ExecContext(ctx, "UPDATE event_subscribers SET number = ? WHERE name = ?", position, sub.name)
			return err
		})
		if err != nil || done {
			return err
		}
	}
}
