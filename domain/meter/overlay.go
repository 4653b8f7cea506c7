package meter

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/jackc/pgx/v5"
)

// changes is what a Store call has to write.
type changes struct {
	written, removed []dayRow
	replaced         []replacement
	scratch          []sample
}

// mergeAll loads the day rows that the deliveries touch, merges, and writes back those that differ.
func mergeAll(ctx context.Context, conn *pgx.Conn, deliveries []*delivery, now time.Time) error {
	bySeries := make(map[int64][]*delivery, len(deliveries))
	for _, d := range deliveries {
		bySeries[d.series] = append(bySeries[d.series], d)
	}
	ids := slices.Sorted(maps.Keys(bySeries))
	var ranges dayRanges
	var touched []span
	for _, id := range ids {
		if bySeries[id][0].opens {
			continue
		}
		cal := bySeries[id][0].cal
		touched = touched[:0]
		for _, d := range bySeries[id] {
			if d.replaces != (span{}) {
				touched = append(touched, d.replaces)
			}
			cutIntoDays(d.samples, cal, func(_ int64, samples []sample) { touched = append(touched, extent(samples)) })
		}
		slices.SortFunc(touched, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		for _, s := range touched {
			ranges.add(id, s, cal)
		}
	}
	rows, err := ranges.load(ctx, conn)
	if err != nil {
		return err
	}
	c := changes{written: make([]dayRow, 0, len(ids))}
	for _, id := range ids {
		c.mergeSeries(rows[id], bySeries[id])
	}
	var batch pgx.Batch
	queueDays(&batch, c.written, c.removed)
	queueCorrections(&batch, c.replaced, now)
	if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
		return fmt.Errorf("write readings: %w", err)
	}
	return nil
}

// mergeSeries lays the deliveries of one series over its rows.
func (c *changes) mergeSeries(rows []dayRow, deliveries []*delivery) {
	samples := unpackOnto(c.scratch[:0], rows)
	for _, d := range cheapestOrder(deliveries) {
		samples = c.overlay(samples, d)
	}
	c.scratch = samples
	cutIntoDays(samples, deliveries[0].cal, func(day int64, samples []sample) {
		for len(rows) > 0 && rows[0].day < day {
			c.removed, rows = append(c.removed, rows[0]), rows[1:]
		}
		var old dayRow
		if len(rows) > 0 && rows[0].day == day {
			old, rows = rows[0], rows[1:]
		}
		if row := encodeDay(deliveries[0].series, day, samples); row.span != old.span || !bytes.Equal(row.data, old.data) {
			row.place = old.place
			c.written = append(c.written, row)
		}
	})
	c.removed = append(c.removed, rows...)
}

// unpack returns the rows' samples, trimmed so that equal ones are ==.
func unpack(rows []dayRow) []sample { return unpackOnto(nil, rows) }

func unpackOnto(samples []sample, rows []dayRow) []sample {
	for _, row := range rows {
		samples = row.appendSamples(samples)
	}
	for i := range samples {
		samples[i].value = samples[i].value.trimmed()
	}
	return samples
}

// cheapestOrder sorts deliveries by time, so that each appends instead of
// shifting the others. If any overlap, the caller's order decides who wins, and stays.
func cheapestOrder(deliveries []*delivery) []*delivery {
	if len(deliveries) == 1 {
		return deliveries
	}
	sorted := slices.Clone(deliveries)
	slices.SortFunc(sorted, func(a, b *delivery) int { return cmp.Compare(a.extent().start, b.extent().start) })
	for i := 1; i < len(sorted); i++ {
		if sorted[i].extent().start < sorted[i-1].extent().end {
			return deliveries
		}
	}
	return sorted
}

// overlay returns samples with the delivery's in place of those that they overlap, and counts the outcome.
func (c *changes) overlay(samples []sample, d *delivery) []sample {
	whole := d.extent()
	from := sort.Search(len(samples), func(i int) bool { return samples[i].end > whole.start })
	to := sort.Search(len(samples), func(i int) bool { return samples[i].start >= whole.end })
	if from == to {
		d.stored.Added = len(d.samples)
		return slices.Insert(samples, from, d.samples...)
	}
	old := samples[from:to]
	merged := make([]sample, 0, len(old)+len(d.samples))
	replacedUntil := allTime.start
	pass := func(until int64) {
		for ; len(old) > 0 && old[0].end <= until; old = old[1:] {
			if d.replaces == (span{}) {
				merged = append(merged, old[0])
			} else {
				d.stored.Corrected++
			}
		}
	}
	for _, s := range d.samples {
		pass(s.start)
		merged = append(merged, s)
		if len(old) > 0 && old[0] == s {
			old = old[1:]
			d.stored.Unchanged++
			continue
		}
		for len(old) > 0 && old[0].start < s.end {
			if !d.quiet {
				c.replaced = append(c.replaced, replacement{d.series, old[0], s})
			}
			replacedUntil, old = old[0].end, old[1:]
		}
		if s.start < replacedUntil {
			d.stored.Corrected++
		} else {
			d.stored.Added++
		}
	}
	pass(allTime.end)
	return slices.Replace(samples, from, to, merged...)
}
