package meter

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
)

// dayRow is the readings of one series that start on one local day.
//
// Its data is a list of runs, all in signed varints. A run is back-to-back
// intervals of one length and quality:
//
//	gap, length, quality, places, count, then count values
//
// The gap is the seconds since the end of the run before, or since the row's
// start. All runs have the row's greatest number of places, except for values
// that would then need too many digits. So a regular day is a single run.
type dayRow struct {
	span
	series, day, count int64
	quality            int64           // the worst
	total              decimal.Decimal // as a reader loads it
	sum                sum             // as encodeDay works it out
	data               []byte
}

// cutIntoDays calls each for the samples of every local day that has some.
func cutIntoDays(samples []sample, cal localDays, each func(day int64, samples []sample)) {
	for len(samples) > 0 {
		day := cal.dayOf(samples[0].start)
		next := cal.dayStart(day + 1)
		n := sort.Search(len(samples), func(i int) bool { return samples[i].start >= next })
		each(day, samples[:n])
		samples = samples[n:]
	}
}

// extent returns the span of samples, which are in order and not empty.
func extent(samples []sample) span { return span{samples[0].start, samples[len(samples)-1].end} }

// encodeDay packs trimmed samples. Equal samples give equal bytes.
func encodeDay(series, day int64, samples []sample) dayRow {
	row := dayRow{span: extent(samples), series: series, day: day, count: int64(len(samples))}
	var places int64
	for _, s := range samples {
		places, row.quality = max(places, s.value.places), max(row.quality, s.quality)
	}
	var scratch [512]byte
	values := scratch[:0]
	for at := row.start; len(samples) > 0; {
		head := samples[0]
		head.value, _ = head.value.widened(places)
		gap, n := head.start-at, 0
		for at, values = head.start, values[:0]; n < len(samples); n++ {
			s := samples[n]
			value, _ := s.value.widened(places)
			if s.start != at || s.seconds() != head.seconds() || s.quality != head.quality || value.places != head.value.places {
				break
			}
			values, at = binary.AppendVarint(values, value.units), s.end
			row.sum.add(value)
		}
		row.data = slices.Grow(row.data, len(values)+8)
		for _, field := range [...]int64{gap, head.seconds(), head.quality, head.value.places, int64(n)} {
			row.data = binary.AppendVarint(row.data, field)
		}
		row.data, samples = append(row.data, values...), samples[n:]
	}
	return row
}

// appendSamples unpacks the row onto samples.
func (r dayRow) appendSamples(samples []sample) []sample {
	samples = slices.Grow(samples, int(r.count))
	data := r.data
	next := func() int64 {
		value, n := binary.Varint(data)
		if n <= 0 {
			panic(fmt.Sprintf("meter: day %d of series %d is damaged", r.day, r.series))
		}
		data = data[n:]
		return value
	}
	for at := r.start; len(data) > 0; {
		at += next()
		length, quality, places, count := next(), next(), next(), next()
		for range count {
			samples = append(samples, sample{span{at, at + length}, amount{next(), places}, quality})
			at += length
		}
	}
	return samples
}

// dayRanges names day rows to load, as parallel arrays.
type dayRanges struct {
	series, firstDay, lastDay, from []int64
}

// add asks for the rows of the days that s touches, and for an earlier row that
// reaches into s. Calls for one series must come in order of time.
func (d *dayRanges) add(series int64, s span, cal localDays) {
	first, last := cal.dayOf(s.start), cal.dayOf(s.end-1)
	if i := len(d.series) - 1; i >= 0 && d.series[i] == series && first <= d.lastDay[i]+1 {
		d.lastDay[i] = max(d.lastDay[i], last)
		return
	}
	d.series, d.from = append(d.series, series), append(d.from, s.start)
	d.firstDay, d.lastDay = append(d.firstDay, first), append(d.lastDay, last)
}

// querier is a connection or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// load returns each series' rows in order of time.
func (d *dayRanges) load(ctx context.Context, db querier) (map[int64][]dayRow, error) {
	// A series' readings never overlap, so of the earlier rows only the latest can reach into a range.
	return queryDays(ctx, db, `
		SELECT d.series_id, d.day, d.first_start, d.last_end, d.count, d.quality, d.total, d.data
		FROM unnest($1::bigint[], $2::int[], $3::int[], $4::bigint[]) AS w(series, first_day, last_day, start), LATERAL (
			SELECT * FROM meter_days WHERE series_id = w.series AND day <= w.last_day ORDER BY day DESC LIMIT w.last_day - w.first_day + 2) d
		WHERE d.day >= w.first_day OR d.last_end > to_timestamp(w.start)`, d.series, d.firstDay, d.lastDay, d.from)
}

// queryDays gathers the day rows of a query by their series, in order of time and each once.
func queryDays(ctx context.Context, db querier, sql string, args ...any) (map[int64][]dayRow, error) {
	rows, _ := db.Query(ctx, sql, args...)
	var (
		bySeries   = map[int64][]dayRow{}
		r          dayRow
		start, end time.Time
		total      pgtype.Numeric
	)
	_, err := pgx.ForEachRow(rows, []any{&r.series, &r.day, &start, &end, &r.count, &r.quality, &total, &r.data}, func() error {
		r.span, r.total = span{start.Unix(), end.Unix()}, decimal.NewFromBigInt(total.Int, total.Exp)
		bySeries[r.series] = append(bySeries[r.series], r)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("load readings: %w", err)
	}
	for series, rows := range bySeries {
		if len(rows) > 1 { // one long reading can reach into several ranges
			slices.SortFunc(rows, func(a, b dayRow) int { return cmp.Compare(a.day, b.day) })
			bySeries[series] = slices.CompactFunc(rows, func(a, b dayRow) bool { return a.day == b.day })
		}
	}
	return bySeries, nil
}

// column returns one field of every item, to be sent as a binary array.
func column[T, F any](items []T, field func(T) F) []F {
	fields := make([]F, len(items))
	for i, item := range items {
		fields[i] = field(item)
	}
	return fields
}

func numeric(d decimal.Decimal) pgtype.Numeric {
	return pgtype.Numeric{Int: d.Coefficient(), Exp: d.Exponent(), Valid: true}
}

// queueDays adds the statements that write and remove day rows.
func queueDays(batch *pgx.Batch, written, removed []dayRow) {
	series, day := func(r dayRow) int64 { return r.series }, func(r dayRow) int64 { return r.day }
	if len(removed) > 0 {
		batch.Queue("DELETE FROM meter_days WHERE (series_id, day) IN (SELECT * FROM unnest($1::bigint[], $2::int[]))",
			column(removed, series), column(removed, day))
	}
	if len(written) > 0 {
		batch.Queue(`
			INSERT INTO meter_days (series_id, day, first_start, last_end, count, quality, total, data)
			SELECT series, day, to_timestamp(first), to_timestamp(last), count, quality, total::numeric, data
			FROM unnest($1::bigint[], $2::int[], $3::bigint[], $4::bigint[], $5::int[], $6::smallint[], $7::text[], $8::bytea[])
				AS w(series, day, first, last, count, quality, total, data)
			ON CONFLICT (series_id, day) DO UPDATE SET first_start = excluded.first_start, last_end = excluded.last_end,
				count = excluded.count, quality = excluded.quality, total = excluded.total, data = excluded.data`,
			column(written, series), column(written, day),
			column(written, func(r dayRow) int64 { return r.start }),
			column(written, func(r dayRow) int64 { return r.end }),
			column(written, func(r dayRow) int64 { return r.count }),
			column(written, func(r dayRow) int64 { return r.quality }),
			column(written, func(r dayRow) string { return r.sum.String() }),
			pgtype.FlatArray[[]byte](column(written, func(r dayRow) []byte { return r.data })))
	}
}
