package meter

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// SeriesInfo tells what one series of a meter holds, before precedence is applied.
type SeriesInfo struct {
	Origin              Origin
	Quantity            Quantity
	Direction           Direction
	Resolution          Resolution
	FirstStart, LastEnd time.Time
	Count               int
}

// Summary lists a meter's series by quantity, direction and origin.
func (s *Service) Summary(ctx context.Context, t tenant.ID, meterID uuid.UUID) ([]SeriesInfo, error) {
	if _, err := s.Get(ctx, t, meterID); err != nil {
		return nil, err
	}
	var series []SeriesInfo
	err := s.db.NewRaw(`
		SELECT s.origin, s.quantity, s.direction, s.resolution,
			min(d.first_start) AS first_start, max(d.last_end) AS last_end, sum(d.count) AS count
		FROM meter_series s JOIN meter_days d ON d.series_id = s.id AND s.origin <> 'counter'
		WHERE s.meter_id = ? GROUP BY s.id ORDER BY s.quantity, s.direction, s.origin, s.id`, meterID).Scan(ctx, &series)
	if err != nil {
		return nil, fmt.Errorf("summarise meter %s: %w", meterID, err)
	}
	return series, nil
}

// Series returns a meter's readings from one origin that start within a span, as they were stored: no precedence is applied.
func (s *Service) Series(ctx context.Context, m Meter, origin Origin, span calendar.Span) (all []Series, err error) {
	infos, err := s.Summary(ctx, m.TenantID, m.ID)
	if err != nil {
		return nil, err
	}
	for _, info := range infos {
		if info.Origin != origin {
			continue
		}
		series := Series{Meter: Identity{m.Identifier, m.Name, m.EnergyType, m.TimeZone}, Quantity: info.Quantity, Direction: info.Direction, Resolution: info.Resolution}
		q := Query{From: span.From, To: span.To, Quantity: info.Quantity, Direction: info.Direction, origin: origin, native: info.Resolution}
		for paging, more := (postgres.Paging{Limit: MaxLimit}), true; more; more = paging.After != "" {
			page, err := s.Readings(ctx, m.TenantID, m.ID, q, paging)
			if err != nil {
				return nil, err
			}
			series.Points, paging.After = append(series.Points, column(page.Items, func(r Reading) Point { return r.Point })...), page.Next
		}
		all = append(all, series)
	}
	return all, nil
}
