package event

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Browse returns a page of the tenant's events, newest first, without their data and headers.
func (l *Log) Browse(ctx context.Context, t tenant.ID, f Filter, after string) (page postgres.Page[Event], err error) {
	q := l.matching(t, f).Table("events").Limit(postgres.DefaultLimit + 1).
		ColumnExpr("number, tenant_id, type, version, subject, time, size, topic, key")
	// The order is that of the index which serves the filter, so that a page reads little more than its own rows.
	byNumber := f.Subject != uuid.Nil || f.Key != ""
	if !byNumber {
		q.Order("time DESC")
	}
	if after != "" {
		var micros, number int64
		if _, err := fmt.Sscanf(after, "%16d-%d", &micros, &number); err != nil {
			return page, postgres.ErrBadCursor
		}
		if byNumber {
			q.Where("number < ?", number)
		} else {
			q.Where("time <= ?0 AND (time < ?0 OR number < ?1)", time.UnixMicro(micros), number)
		}
	}
	if err := l.Sequence(ctx); err != nil {
		return page, err
	}
	if err := q.Order("number DESC").Scan(ctx, &page.Items); err != nil {
		return page, fmt.Errorf("browse events: %w", err)
	}
	if len(page.Items) > postgres.DefaultLimit {
		page.Items = page.Items[:postgres.DefaultLimit]
		last := page.Items[len(page.Items)-1]
		page.Next = fmt.Sprintf("%d-%d", last.Time.UnixMicro(), last.Number)
	}
	return page, nil
}

// Within narrows a filter to a span, whose end is excluded.
func (f Filter) Within(span calendar.Span) Filter {
	if f.From = span.From; !span.To.IsZero() {
		f.To = span.To.Add(-time.Microsecond)
	}
	return f
}

// NumberOf reads an event's id. Any other text gives a number that no event has.
func NumberOf(id string) int64 {
	number, _ := strconv.ParseInt(id, 10, 64)
	return number
}
