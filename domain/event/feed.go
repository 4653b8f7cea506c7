package event

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// pageBytes ends a page early, so that raw data cannot make it huge. A page always holds at least one event.
const pageBytes = 8 << 20

const eachBatch = 500

// Filter narrows a feed. Zero fields match everything.
type Filter struct {
	Type    string
	Subject uuid.UUID
	Key     string // an event without one has its subject
	// Subjects and Among each name subjects of which one must be the event's; Among is a query for their ids.
	Subjects []uuid.UUID
	Among    *bun.SelectQuery
	// From and To bound the event's time. Both are included.
	From, To time.Time
}

func (l *Log) matching(t tenant.ID, f Filter) *bun.SelectQuery {
	q := l.db.NewSelect().Where("tenant_id = ?", t)
	postgres.WhereSet(q, "type = ?", fault.Storable(f.Type))
	postgres.WhereSet(q, "subject = ?", f.Subject)
	postgres.WhereSet(q, "subject IN (?)", f.Among)
	postgres.WhereSet(q, "time >= ?", f.From)
	postgres.WhereSet(q, "time <= ?", f.To)
	if subject, err := uuid.Parse(f.Key); err == nil {
		q.Where("key_id = ? OR key_id IS NULL AND subject = ?", keyID(t, f.Key), subject)
	} else if f.Key != "" {
		q.Where("key_id = ?", keyID(t, f.Key))
	}
	if len(f.Subjects) > 0 {
		q.Where("subject = ANY(?)", pgdialect.Array(f.Subjects))
	}
	return q
}

// inOrder is matching for a reader who follows the numbers, and so would step over all that is older than From.
func (l *Log) inOrder(t tenant.ID, f Filter) *bun.SelectQuery {
	q := l.matching(t, f)
	postgres.WhereSet(q, "number >= (SELECT number FROM event_marks WHERE mark >= ? ORDER BY mark LIMIT 1)", f.From.Truncate(time.Minute))
	return q
}

// Cursor is the After that continues behind this event.
func (e Event) Cursor() string { return strconv.FormatInt(e.Number, 10) }

// List returns the tenant's events, oldest first. All that had committed when it was called can be reached.
func (l *Log) List(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[Event], error) {
	q := l.inOrder(t, f)
	if p.After != "" {
		after, err := strconv.ParseInt(p.After, 10, 64)
		if err != nil {
			return postgres.Page[Event]{}, postgres.ErrBadCursor
		}
		q = q.Where("number > ?", after)
	}
	if err := l.Sequence(ctx); err != nil {
		return postgres.Page[Event]{}, err
	}
	return read(ctx, l.db, q, p.Limit)
}

// Each calls visit for the tenant's events behind a number that had committed when it was called, oldest first, less those
// that are erased. It holds one page at a time, and no connection while visit runs. It returns the number behind which to go on.
func (l *Log) Each(ctx context.Context, t tenant.ID, f Filter, after int64, visit func(Event) error) (int64, error) {
	head, err := l.Head(ctx)
	if err != nil {
		return after, err
	}
	for after < head {
		page, err := read(ctx, l.db, l.inOrder(t, f).Where("number > ? AND number <= ?", after, head), eachBatch)
		if err != nil {
			return after, err
		}
		for _, e := range page.Items {
			if e.Data != nil {
				if err := visit(e); err != nil {
					return after, err
				}
			}
			after = e.Number
		}
		if page.Next == "" {
			after = head
		}
	}
	return after, nil
}

// Before returns the number behind which the tenant's events of a type and from a time on begin.
func (l *Log) Before(ctx context.Context, t tenant.ID, kind string, from time.Time) (number int64, err error) {
	first := l.inOrder(t, Filter{Type: kind, From: from}).Table("events").ColumnExpr("number - 1").Order("number").Limit(1)
	if err := l.Sequence(ctx); err != nil {
		return 0, err
	}
	err = l.db.NewRaw("SELECT coalesce((?), (SELECT max(number) FROM events), 0)", first).Scan(ctx, &number)
	return number, err
}

// read loads the first events that match q, with only the payloads that fit the page.
func read(ctx context.Context, db bun.IDB, q *bun.SelectQuery, limit int) (page postgres.Page[Event], err error) {
	q = q.Table("events").ColumnExpr("*, sum(size) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING) - size AS before").Order("number").Limit(int64(limit) + 1)
	var rows []struct {
		Event
		Fits  bool
		Large []byte
	}
	err = db.NewRaw(`
		SELECT number, e.tenant_id, type, version, subject, time, size, topic, before < ?1 AS fits, key, headers, data,
			CASE WHEN size > ?2 AND before < ?1 THEN (SELECT data FROM event_payloads WHERE id = payload_id) END AS large
		FROM (?0) AS e ORDER BY number`, q, pageBytes, inlineBytes).Scan(ctx, &rows)
	if err != nil {
		return page, fmt.Errorf("read events: %w", err)
	}
	for i, row := range rows {
		if i == limit || !row.Fits {
			page.Next = rows[i-1].Cursor()
			break
		}
		if row.Size > inlineBytes {
			if row.Data, err = Payload(row.Large); err != nil {
				return page, fmt.Errorf("read event %d: %w", row.Number, err)
			}
		}
		page.Items = append(page.Items, row.Event)
	}
	return page, nil
}

// Get returns one event. Another tenant's, and one that retention has removed, is NotFound.
func (l *Log) Get(ctx context.Context, t tenant.ID, number int64) (Event, error) {
	return l.one(ctx, l.matching(t, Filter{}).Where("number = ?", number))
}

func (l *Log) one(ctx context.Context, q *bun.SelectQuery) (Event, error) {
	page, err := read(ctx, l.db, q, 1)
	if len(page.Items) == 0 {
		return Event{}, cmp.Or(err, fault.New(fault.NotFound, "event not found"))
	}
	return page.Items[0], nil
}
