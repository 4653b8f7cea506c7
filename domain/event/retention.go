package event

import (
	"context"
	"fmt"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	retention  = tenant.Retention("event_retention")
	pruneBatch = 5000
)

// Retention returns for how many days the tenant's events are kept.
func (l *Log) Retention(ctx context.Context, t tenant.ID) (int, error) {
	return retention.Days(ctx, l.db, t)
}

// SetRetention changes it. Older events go with the next Prune.
func (l *Log) SetRetention(ctx context.Context, t tenant.ID, days int) error {
	return retention.Set(ctx, l.db, t, days)
}

// Prune removes the events that are past their tenant's retention, with their payloads and idempotency keys, a batch at a time.
// It keeps those that a subscriber has yet to see, and those for which awaited, an SQL condition on events, holds.
func (l *Log) Prune(ctx context.Context, awaited string) error {
	names := make([]string, len(l.subscribers))
	for i, sub := range l.subscribers {
		names[i] = sub.name
	}
	var seen int64
	err := l.db.NewRaw(`
		SELECT coalesce((SELECT min(coalesce(number, 0)) FROM unnest(?::text[]) AS name LEFT JOIN event_subscribers USING (name)), (SELECT max(number) FROM events), 0)`,
		pgdialect.Array(names)).Scan(ctx, &seen)
	if err != nil {
		return fmt.Errorf("find the slowest subscriber: %w", err)
	}
	days, err := postgres.Pairs[tenant.ID, int](ctx, l.db.NewRaw("SELECT id, coalesce(days, ?) FROM tenants LEFT JOIN event_retention ON tenant_id = id", tenant.DefaultRetentionDays))
	if err != nil {
		return fmt.Errorf("load the retention of events: %w", err)
	}
	for t, keep := range days {
		// Each batch begins where the last one ended, so that what is kept is passed only once.
		from, until := time.Unix(0, 0), l.now().Add(-time.Duration(keep)*24*time.Hour)
		for removed := pruneBatch; removed == pruneBatch; {
			err := l.db.NewRaw(`
				WITH gone AS (
					DELETE FROM events WHERE number = ANY(ARRAY(
						SELECT number FROM events WHERE tenant_id = ? AND time >= ? AND time < ? AND number <= ? AND NOT (?) ORDER BY time LIMIT ?))
					RETURNING payload_id, time),
				payloads AS (DELETE FROM event_payloads WHERE id = ANY(ARRAY(SELECT payload_id FROM gone))),
				claims AS (DELETE FROM event_idempotency WHERE payload_id = ANY(ARRAY(SELECT payload_id FROM gone)))
				SELECT count(*), max(time) FROM gone`, t, from, until, seen, bun.Safe(awaited), pruneBatch).Scan(ctx, &removed, &from)
			if err != nil {
				return fmt.Errorf("prune events: %w", err)
			}
		}
	}
	_, err = l.db.ExecContext(ctx, `
		DELETE FROM event_marks WHERE mark < (SELECT date_trunc('minute', min((SELECT min(time) FROM events WHERE tenant_id = id)), 'UTC') FROM tenants)`)
	return err
}
