package meter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/postgres"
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
	// place is where the table has the row, or the one that it replaces. It holds while the series is locked.
	place pgtype.TID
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

// runReader goes through the runs of a row's data. After next, the caller takes count values and moves at on to the run's end.
type runReader struct {
	data                               []byte
	at, length, quality, places, count int64
}

func (r *runReader) next() bool {
	if len(r.data) == 0 {
		return false
	}
	r.at += r.value()
	r.length, r.quality, r.places, r.count = r.value(), r.value(), r.value(), r.value()
	return true
}

func (r *runReader) value() int64 {
	value, n := binary.Varint(r.data)
	if n <= 0 {
		panic("meter: a day of readings is damaged")
	}
	r.data = r.data[n:]
	return value
}

// appendSamples unpacks the row onto samples.
func (r dayRow) appendSamples(samples []sample) []sample {
	samples = slices.Grow(samples, int(r.count))
	for run := (runReader{data: r.data, at: r.start}); run.next(); {
		for range run.count {
			samples = append(samples, sample{span{run.at, run.at + run.length}, amount{run.value(), run.places}, run.quality})
			run.at += run.length
		}
	}
	return samples
}

// dayRanges names day rows to load, as parallel arrays.
type dayRanges struct {
	series, firstDay, lastDay, from []int64
	totals                          bool // whether they are wanted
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
	if len(d.series) == 0 {
		return map[int64][]dayRow{}, nil
	}
	// A series' readings never overlap, so of the earlier rows only the latest can reach into a range.
	return queryDays(ctx, db, `
		SELECT `+dayColumns+`, CASE WHEN $5 THEN total::text END
		FROM unnest($1::bigint[], $2::int[], $3::int[], $4::bigint[]) AS w(series, first_day, last_day, start), LATERAL (
			SELECT ctid, * FROM meter_days WHERE series_id = w.series AND day <= w.last_day ORDER BY day DESC LIMIT w.last_day - w.first_day + 2) d
		WHERE d.day >= w.first_day OR d.last_end > to_timestamp(w.start)`, d.series, d.firstDay, d.lastDay, d.from, d.totals)
}

const dayColumns = "d.series_id, d.day::bigint, d.count::bigint, d.quality::bigint, d.first_start, d.last_end, d.ctid, d.data"

// queryDays gathers the rows of a query for dayColumns and the total, as text or NULL, by their series, in order of time and each once.
func queryDays(ctx context.Context, db querier, sql string, args ...any) (map[int64][]dayRow, error) {
	rows, _ := db.Query(ctx, sql, append([]any{pgx.QueryResultFormats{pgx.BinaryFormatCode}}, args...)...)
	defer rows.Close()
	bySeries := map[int64][]dayRow{}
	for rows.Next() {
		row := rows.RawValues()
		r := dayRow{
			series: postgres.RawInt(row[0]), day: postgres.RawInt(row[1]), count: postgres.RawInt(row[2]), quality: postgres.RawInt(row[3]),
			span: span{postgres.RawTime(row[4]).Unix(), postgres.RawTime(row[5]).Unix()}, data: bytes.Clone(row[7]),
			place: pgtype.TID{BlockNumber: binary.BigEndian.Uint32(row[6]), OffsetNumber: binary.BigEndian.Uint16(row[6][4:]), Valid: true},
		}
		if row[8] != nil {
			r.total = decimal.RequireFromString(string(row[8]))
		}
		bySeries[r.series] = append(bySeries[r.series], r)
	}
	if err := rows.Err(); err != nil {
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
	const given = `unnest($1::bigint[], $2::bigint[], $3::int[], $4::smallint[], $5::text[], $6::bytea[], `
	values := func(rows []dayRow, keys ...any) []any {
		return append([]any{
			column(rows, func(r dayRow) int64 { return r.start }), column(rows, func(r dayRow) int64 { return r.end }),
			column(rows, func(r dayRow) int64 { return r.count }), column(rows, func(r dayRow) int64 { return r.quality }),
			column(rows, func(r dayRow) string { return r.sum.String() }), pgtype.FlatArray[[]byte](column(rows, func(r dayRow) []byte { return r.data })),
		}, keys...)
	}
	// Going straight to a row's place is quicker than an upsert. The planner takes it for a disk seek, and would rather read the table.
	known := slices.DeleteFunc(slices.Clone(written), func(r dayRow) bool { return !r.place.Valid })
	if len(known) > 0 {
		const plans = "SELECT set_config(name, $1, true) FROM unnest('{enable_seqscan,enable_hashjoin,enable_mergejoin}'::text[]) AS name"
		batch.Queue(plans, "off")
		batch.Queue(`
			UPDATE meter_days d SET first_start = to_timestamp(first), last_end = to_timestamp(last), count = w.count, quality = w.quality, total = w.total::numeric, data = w.data
			FROM `+given+`$7::tid[]) AS w(first, last, count, quality, total, data, place) WHERE d.ctid = place`,
			values(known, pgtype.FlatArray[pgtype.TID](column(known, func(r dayRow) pgtype.TID { return r.place })))...)
		batch.Queue(plans, "on")
	}
	if fresh := slices.DeleteFunc(written, func(r dayRow) bool { return r.place.Valid }); len(fresh) > 0 {
		batch.Queue(`
			INSERT INTO meter_days (series_id, day, first_start, last_end, count, quality, total, data)
			SELECT series, day, to_timestamp(first), to_timestamp(last), count, quality, total::numeric, data
			FROM `+given+`$7::bigint[], $8::int[]) AS w(first, last, count, quality, total, data, series, day)`,
			values(fresh, column(fresh, series), column(fresh, day))...)
	}
}
