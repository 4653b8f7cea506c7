package price

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const quarter = 15 * time.Minute

// piece is a stored interval, or the mean of those in a quarter hour.
type piece struct {
	row
	native meter.Resolution
	valued time.Duration // how much of a quarter hour has a value; 0 for a stored interval
}

// pieces reads a span for a resolution. The database averages steps of minutes
// or seconds to quarter hours, as a year of them is millions of rows.
func (s *Service) pieces(ctx context.Context, series Series, span calendar.Span, resolution meter.Resolution) ([]piece, error) {
	if resolution != Native && series.Unit != State {
		step, err := s.Interval(ctx, series)
		if err != nil {
			return nil, err
		}
		// Only a file's series is sure to have one step throughout.
		if series.FromFiles && step > 0 && step < quarter && quarter%step == 0 {
			return s.quarters(ctx, series, span, step)
		}
	}
	stored, err := rows(ctx, s.db.DB.DB, series, span)
	all := make([]piece, len(stored))
	for i, r := range stored {
		all[i] = piece{row: r, native: ResolutionOf(r.End.Sub(r.Start))}
	}
	return all, err
}

func (s *Service) quarters(ctx context.Context, series Series, span calendar.Span, step time.Duration) ([]piece, error) {
	var found []struct {
		Start, First, Last time.Time
		Mean               decimal.NullDecimal
		Count              int
		Provisional        bool
	}
	err := s.db.NewRaw(`
		SELECT date_bin('15 minutes', starts_at, 'epoch') AS start, min(starts_at) AS first, max(ends_at) AS last,
			avg(value) AS mean, count(value), bool_or(provisional) AS provisional
		FROM prices WHERE series_id = ? AND starts_at >= ? AND starts_at < ? GROUP BY 1 ORDER BY 1`, series.ID, span.From, span.To).Scan(ctx, &found)
	if err != nil {
		return nil, fmt.Errorf("average %s: %w", series.Key, err)
	}
	all := make([]piece, len(found))
	for i, q := range found {
		point := Point{Start: q.Start.UTC(), End: q.Start.UTC().Add(quarter), Value: q.Mean.Decimal}
		if !q.Mean.Valid {
			point = Point{Start: q.First.UTC(), End: q.Last.UTC(), Void: true}
		}
		all[i] = piece{row{point, q.Provisional}, ResolutionOf(step), time.Duration(q.Count) * step}
	}
	return all, nil
}
