package meter

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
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
		FROM meter_series s JOIN meter_days d ON d.series_id = s.id
		WHERE s.meter_id = ? GROUP BY s.id ORDER BY s.quantity, s.direction, s.origin, s.id`, meterID).Scan(ctx, &series)
	if err != nil {
		return nil, fmt.Errorf("summarise meter %s: %w", meterID, err)
	}
	return series, nil
}
