package meter

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Correction is a stored reading that a later one replaced. If several
// readings took its place, New is the first of them.
type Correction struct {
	Origin     Origin
	Quantity   Quantity
	Direction  Direction
	Resolution Resolution
	Old        Point `bun:"embed:old_"`
	New        Point `bun:"embed:new_"`
	At         time.Time
}

// Corrections returns a meter's latest corrections, newest first; postgres.DefaultLimit of them if limit is not positive.
func (s *Service) Corrections(ctx context.Context, t tenant.ID, meterID uuid.UUID, limit int) ([]Correction, error) {
	if _, err := s.Get(ctx, t, meterID); err != nil {
		return nil, err
	}
	if limit <= 0 {
		limit = postgres.DefaultLimit
	}
	var corrections []Correction
	err := s.db.NewRaw(`
		SELECT s.origin, s.quantity, s.direction, s.resolution, c.corrected_at AS at,
			c.old_start, c.old_end, c.old_value, c.old_quality, c.new_start, c.new_end, c.new_value, c.new_quality
		FROM meter_series s, LATERAL (SELECT * FROM meter_corrections WHERE series_id = s.id ORDER BY id DESC LIMIT ?1) c
		WHERE s.meter_id = ?0 ORDER BY c.id DESC LIMIT ?1`, meterID, limit).Scan(ctx, &corrections)
	if err != nil {
		return nil, fmt.Errorf("load the corrections of meter %s: %w", meterID, err)
	}
	return corrections, nil
}

// replacement is a Correction that is yet to be written.
type replacement struct {
	series        int64
	before, after sample
}

func queueCorrections(batch *pgx.Batch, replaced []replacement, now time.Time) {
	if len(replaced) == 0 {
		return
	}
	args := []any{now, column(replaced, func(r replacement) int64 { return r.series })}
	for _, side := range [][]sample{
		column(replaced, func(r replacement) sample { return r.before }),
		column(replaced, func(r replacement) sample { return r.after }),
	} {
		args = append(args,
			column(side, func(s sample) time.Time { return instant(s.start) }),
			column(side, func(s sample) time.Time { return instant(s.end) }),
			column(side, func(s sample) pgtype.Numeric { return numeric(s.value.decimal()) }),
			column(side, func(s sample) string { return string(qualities[s.quality]) }))
	}
	batch.Queue(`
		INSERT INTO meter_corrections (corrected_at, series_id,
			old_start, old_end, old_value, old_quality, new_start, new_end, new_value, new_quality)
		SELECT $1, * FROM unnest($2::bigint[], $3::timestamptz[], $4::timestamptz[], $5::numeric[], $6::text[],
			$7::timestamptz[], $8::timestamptz[], $9::numeric[], $10::text[])`, args...)
}
