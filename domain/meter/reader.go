package meter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// windowRows bounds the day rows of one series that are asked for at a time.
const windowRows = 400

// reader answers one Query, a window of time after another.
type reader struct {
	tx         pgx.Tx
	cal        localDays
	asked      span
	resolution Resolution
	series     []storedSeries // those of one quantity and direction are adjacent
}

func newReader(ctx context.Context, tx pgx.Tx, t tenant.ID, meterID uuid.UUID, q Query) (*reader, error) {
	var m Meter
	err := tx.QueryRow(ctx, "SELECT time_zone FROM meters WHERE tenant_id = $1 AND id = $2", t, meterID).Scan(&m.TimeZone)
	if err != nil {
		return nil, postgres.Found(err, "meter")
	}
	rows, _ := tx.Query(ctx, `
		SELECT id, origin, quantity, direction, resolution FROM meter_series
		WHERE meter_id = $1 AND origin <> 'counter' AND $2 IN ('', quantity) AND $3 IN ('', direction) AND $4 IN ('', origin) AND $5 IN ('', resolution)
		ORDER BY quantity, direction`, meterID, q.Quantity, q.Direction, q.origin, q.native)
	series, err := pgx.CollectRows(rows, pgx.RowToStructByPos[storedSeries])
	if err != nil {
		return nil, fmt.Errorf("load the series of meter %s: %w", meterID, err)
	}
	return &reader{tx: tx, cal: localDays{m.Location()}, asked: q.span(), resolution: q.Resolution, series: series}, nil
}

// read returns the readings that sort after the given one: at least want of them, or all that there are.
func (r *reader) read(ctx context.Context, after Reading, want int) ([]Reading, error) {
	var found []Reading
	start := max(r.asked.start, after.Start.Unix())
	for spare := int64(1); start < r.asked.end && len(found) < want; spare = min(2*spare, windowRows) {
		end, err := r.windowEnd(ctx, start, want-len(found), spare)
		if err != nil {
			return nil, err
		}
		c := collector{cal: r.cal, resolution: r.resolution, asked: r.asked, window: span{start, end}, out: found}
		for rest := r.series; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Quantity == rest[0].Quantity && rest[n].Direction == rest[0].Direction {
				n++
			}
			if err := r.collect(ctx, rest[:n], &c); err != nil {
				return nil, err
			}
			rest = rest[n:]
		}
		if len(r.series) > 1 {
			slices.SortFunc(c.out[len(found):], compareReadings)
		}
		found, start = c.out, end
		// This also drops the tail of a bucket that began before the cursor, and so is on an earlier page.
		for len(found) > 0 && compareReadings(found[0], after) <= 0 {
			found = found[1:]
		}
	}
	return found, nil
}

// windowEnd returns where a window from start holds about want readings, judged
// by the densest series. It never cuts through a bucket.
func (r *reader) windowEnd(ctx context.Context, start int64, want int, spare int64) (int64, error) {
	rowsWanted := column(r.series, func(s storedSeries) int64 {
		stored := cmp.Or(s.Resolution.Nominal(), time.Minute)
		rowsPerItem := float64(max(stored, r.resolution.Nominal())) / float64(max(stored, day))
		return min(int64(float64(want)*rowsPerItem)+spare, windowRows)
	})
	var next *time.Time
	err := r.tx.QueryRow(ctx, `
		SELECT min((SELECT first_start FROM meter_days WHERE series_id = w.series AND day >= $3 ORDER BY day OFFSET w.wanted LIMIT 1))
		FROM unnest($1::bigint[], $2::bigint[]) AS w(series, wanted)`,
		column(r.series, func(s storedSeries) int64 { return s.ID }), rowsWanted, r.cal.dayOf(start)).Scan(&next)
	switch {
	case err != nil:
		return 0, fmt.Errorf("size a page of readings: %w", err)
	case next == nil:
		return r.asked.end, nil
	case r.resolution == "":
		return min(r.cal.bucket(P1D, next.Unix()).start, r.asked.end), nil
	}
	return min(r.cal.bucket(r.resolution, next.Unix()).end, r.asked.end), nil
}

// seriesRow is a day row with its series.
type seriesRow struct {
	dayRow
	of storedSeries
}

// collect hands c the readings in its window of the rivals, which are the series of one quantity and direction.
func (r *reader) collect(ctx context.Context, rivals []storedSeries, c *collector) error {
	for loaded := c.window; ; {
		rows, err := r.load(ctx, rivals, loaded)
		if err != nil {
			return err
		}
		groups := groupOverlapping(rows)
		needed := loaded
		for _, g := range groups {
			if g.contested != nil {
				needed = needed.union(g.contested.needs(c.window))
			} else if len(rivals) > 1 && g.alone.overlaps(c.window) {
				needed = needed.union(g.alone.span) // it may meet a rival outside what was loaded
			}
		}
		if needed != loaded {
			loaded = needed
			continue
		}
		c.expect(rows)
		for _, g := range groups {
			if g.contested == nil {
				c.addRow(g.alone.of, g.alone.dayRow)
				continue
			}
			for _, reading := range g.contested.resolve() {
				c.addReading(reading)
			}
		}
		c.closeBucket()
		return nil
	}
}

// load returns the series' rows that s touches, in order of start.
func (r *reader) load(ctx context.Context, series []storedSeries, s span) ([]seriesRow, error) {
	ranges := dayRanges{totals: true}
	for _, one := range series {
		ranges.add(one.ID, s, r.cal)
	}
	bySeries, err := ranges.load(ctx, r.tx)
	var rows []seriesRow
	for _, one := range series {
		for _, row := range bySeries[one.ID] {
			rows = append(rows, seriesRow{row, one})
		}
	}
	slices.SortFunc(rows, func(a, b seriesRow) int { return cmp.Compare(a.start, b.start) })
	return rows, err
}

// group is either one row that overlaps no other, or the readings of rows that overlap.
type group struct {
	alone     seriesRow
	contested stack
}

func groupOverlapping(rows []seriesRow) []group {
	var groups []group
	for len(rows) > 0 {
		n, end := 1, rows[0].end
		for ; n < len(rows) && rows[n].start < end; n++ {
			end = max(end, rows[n].end)
		}
		g := group{alone: rows[0]}
		if n > 1 {
			g = group{contested: stack{}}
			for _, row := range rows[:n] {
				g.contested.add(row.of, row.dayRow)
			}
		}
		groups, rows = append(groups, g), rows[n:]
	}
	return groups
}
