package event

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const deliveryBatch = 100

type subscriber struct {
	name, kind string
	handle     func(context.Context, *postgres.Tx, []Event) error
}

// Subscribe has handle called for each event of this type, of all tenants, in
// order. What it does in tx commits together with the subscriber's position, so
// it takes effect exactly once; after an error it is called again, and only this
// subscriber waits. The name keys that position. Subscribe before calling Run.
func (kind Type[T]) Subscribe(log *Log, name string, handle func(context.Context, *postgres.Tx, Event, T) error) {
	log.subscribers = append(log.subscribers, subscriber{name, string(kind), func(ctx context.Context, tx *postgres.Tx, events []Event) error {
		return kind.each(events, func(e Event, payload T) error { return handle(ctx, tx, e, payload) })
	}})
}

// SubscribeToBatches is Subscribe for work that costs as much for many events as for one. handle gets up to a hundred of one tenant's.
func (kind Type[T]) SubscribeToBatches(log *Log, name string, handle func(context.Context, *postgres.Tx, tenant.ID, []T) error) {
	log.subscribers = append(log.subscribers, subscriber{name, string(kind), func(ctx context.Context, tx *postgres.Tx, events []Event) error {
		var tenants []tenant.ID
		batches := map[tenant.ID][]T{}
		err := kind.each(events, func(e Event, payload T) error {
			if batches[e.TenantID] == nil {
				tenants = append(tenants, e.TenantID)
			}
			batches[e.TenantID] = append(batches[e.TenantID], payload)
			return nil
		})
		for i := 0; i < len(tenants) && err == nil; i++ {
			err = handle(ctx, tx, tenants[i], batches[tenants[i]])
		}
		return err
	}})
}

// each visits the events that are not erased.
func (kind Type[T]) each(events []Event, visit func(Event, T) error) error {
	for _, e := range events {
		if e.Data == nil {
			continue
		}
		payload, err := kind.Read(e)
		if err != nil {
			return err
		}
		if err := visit(e, payload); err != nil {
			return fmt.Errorf("event %d: %w", e.Number, err)
		}
	}
	return nil
}

// Deliver numbers what has committed and brings every subscriber up to date.
func (l *Log) Deliver(ctx context.Context) error {
	if err := l.Sequence(ctx); err != nil {
		return err
	}
	return l.deliverNumbered(ctx)
}

func (l *Log) deliverNumbered(ctx context.Context) error {
	head, due, err := l.skip(ctx)
	errs := []error{err}
	for _, sub := range l.subscribers {
		if !slices.Contains(due, sub.name) {
			continue
		}
		if err := l.catchUp(ctx, sub, head); err != nil {
			errs = append(errs, fmt.Errorf("subscriber %s: %w", sub.name, err))
		}
	}
	return errors.Join(errs...)
}

// skip moves the subscribers that have no event of their type waiting to the head of the log, and names the others.
// It does not wait for the disk: a move that a crash undoes is made again.
func (l *Log) skip(ctx context.Context) (head int64, due []string, err error) {
	names, kinds := make([]string, len(l.subscribers)), make([]string, len(l.subscribers))
	for i, sub := range l.subscribers {
		names[i], kinds[i] = sub.name, sub.kind
	}
	err = l.db.Pool.QueryRow(ctx, `
		WITH log AS (SELECT coalesce(max(number), 0) AS head FROM events),
		behind AS (
			SELECT name, s.number IS NULL OR (SELECT number FROM events WHERE number > s.number AND type = kind ORDER BY number LIMIT 1) IS NOT NULL AS due
			FROM unnest($1::text[], $2::text[]) AS own (name, kind) LEFT JOIN event_subscribers s USING (name), log WHERE coalesce(s.number, 0) < head),
		moved AS (
			UPDATE event_subscribers SET number = head FROM log, `+postgres.Lazily+`
			WHERE number < head AND name IN (SELECT name FROM event_subscribers WHERE name IN (SELECT name FROM behind WHERE NOT due) FOR UPDATE SKIP LOCKED))
		SELECT head, ARRAY(SELECT name FROM behind WHERE due) FROM log`, names, kinds).Scan(&head, &due)
	return head, due, err
}

func (l *Log) catchUp(ctx context.Context, sub subscriber, head int64) error {
	for {
		done := false
		err := l.db.InTx(ctx, func(tx *postgres.Tx) error {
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
			if err := sub.handle(ctx, tx, page.Items); err != nil {
				return err
			}
			if done = page.Next == ""; done {
				position = max(position, head)
			} else {
				position = page.Items[len(page.Items)-1].Number
			}
			// What a crash of the database undoes here is done again.
			return postgres.Later(ctx, tx, "UPDATE event_subscribers SET number = $1 FROM "+postgres.Lazily+" WHERE name = $2", position, sub.name)
		})
		if err != nil || done {
			return err
		}
	}
}
