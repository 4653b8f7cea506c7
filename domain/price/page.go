package price

import (
	"cmp"
	"context"
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Complete fills in the open ends of a span: it begins today, and ends two days after it begins, or after today if that is later.
func (s *Service) Complete(series Series, span calendar.Span) calendar.Span {
	zone := series.Days().Zone
	today := calendar.DateOf(s.now().In(zone))
	if span.From.IsZero() {
		span.From = today.In(zone)
		if !span.To.IsZero() && !span.From.Before(span.To) {
			span.From = span.To.AddDate(0, 0, -1)
		}
	}
	if span.To.IsZero() {
		span.To = max(today, calendar.DateOf(span.From.In(zone))).AddDays(2).In(zone)
	}
	return calendar.Span{From: span.From.UTC(), To: span.To.UTC()}
}

// Page is Prices for one page of a query, and the cursor of the next, or "". It reads no more than that page needs.
func (s *Service) Page(ctx context.Context, t tenant.ID, series Series, q Query, paging postgres.Paging) (Prices, string, error) {
	if paging.After != "" {
		after, err := time.Parse(time.RFC3339, paging.After)
		if err != nil {
			return Prices{}, "", postgres.ErrBadCursor
		}
		q.Span.From = calendar.Latest(q.Span.From, after)
	}
	// Read as many stored intervals as would fill the page if they were quarter hours, or as fine as the newest.
	step, err := s.Interval(ctx, series)
	if err != nil {
		return Prices{}, "", err
	}
	perItem := max(cmp.Or(q.Resolution, meter.PT15M).Nominal()/min(cmp.Or(step, quarter), quarter), 1)
	var bound time.Time
	err = s.db.NewRaw("SELECT (SELECT starts_at FROM prices WHERE series_id = ? AND starts_at >= ? AND starts_at < ? AND value IS NOT NULL ORDER BY starts_at OFFSET ? LIMIT 1)",
		series.ID, q.Span.From, q.Span.To, int64(paging.Limit+1)*int64(perItem)).Scan(ctx, &bound)
	if err != nil {
		return Prices{}, "", err
	}
	var next time.Time
	if !bound.IsZero() && bound.Before(q.Span.To) {
		q.Span.To, next = bound, bound
	}
	prices, err := s.Prices(ctx, t, series, q)
	if len(prices.Items) > paging.Limit {
		next, prices.Items = prices.Items[paging.Limit].From, prices.Items[:paging.Limit]
		prices.Unpriced = prices.Unpriced.Within(calendar.Span{From: q.Span.From, To: next})
	}
	if next.IsZero() {
		return prices, "", err
	}
	return prices, next.UTC().Format(time.RFC3339), err
}
