package meter

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"
)

// ofCounters is the origin of the series that keep counters' running totals, each as a reading of one second. Nothing adds them up.
const ofCounters Origin = "counter"

// reach is how many totals on each side have a say in an interval.
const reach = 3

// restartRate is how many times its neighbours' rate a counter may show after a fall, and still be believed to have restarted from zero.
const restartRate = 10

// clusters cuts totals wherever a week lies between two, so that the stored ones in between need not be looked at.
func clusters(totals []sample) iter.Seq[[]sample] {
	return func(yield func([]sample) bool) {
		for from, i := 0, 1; i <= len(totals); i++ {
			if i == len(totals) || totals[i].start-totals[i-1].start > 7*daySeconds {
				if !yield(totals[from:i]) {
					return
				}
				from = i
			}
		}
	}
}

// deriveAll works out the consumption around each delivery of totals, which is stored by now. As it goes by the stored
// totals alone, their order of arrival does not matter.
func deriveAll(ctx context.Context, conn *pgx.Conn, totals, into []*delivery) error {
	rows, err := queryDays(ctx, conn, `
		SELECT `+dayColumns+`, NULL
		FROM unnest($1::bigint[], $2::int[], $3::int[]) AS w(series, first_day, last_day), LATERAL (
			(SELECT ctid, * FROM meter_days WHERE series_id = w.series AND day < w.first_day ORDER BY day DESC LIMIT $4)
			UNION ALL SELECT ctid, * FROM meter_days WHERE series_id = w.series AND day BETWEEN w.first_day AND w.last_day
			UNION ALL (SELECT ctid, * FROM meter_days WHERE series_id = w.series AND day > w.last_day ORDER BY day LIMIT $4)) d`,
		column(totals, func(d *delivery) int64 { return d.series }),
		column(totals, func(d *delivery) int64 { return d.cal.dayOf(d.extent().start) }),
		column(totals, func(d *delivery) int64 { return d.cal.dayOf(d.extent().end - 1) }), 2*reach)
	var stored []sample
	for i := 0; i < len(totals) && err == nil; i++ {
		d := totals[i]
		if i == 0 || totals[i-1].series != d.series {
			stored = unpackOnto(stored[:0], rows[d.series])
		}
		if d.stored.Added+d.stored.Corrected > 0 {
			into[i].samples, into[i].replaces = consumption(stored, d.extent())
		}
	}
	return err
}

// consumption returns the intervals that the totals within a span have a say in, and the time that they replace.
func consumption(totals []sample, changed span) (intervals []sample, replaces span) {
	first := max(sort.Search(len(totals), func(i int) bool { return totals[i].start >= changed.start })-reach, 0)
	last := min(sort.Search(len(totals), func(i int) bool { return totals[i].start >= changed.end })-1+reach, len(totals)-1)
	from := max(first-reach, 0)
	totals, first, last = totals[from:min(last+reach+1, len(totals))], first-from, last-from
	replaces = span{totals[first].start, totals[last].start}

	totals = withoutGlitches(totals)
	for i := 1; i < len(totals); i++ {
		s := sample{span: span{totals[i-1].start, totals[i].start}}
		if !s.overlaps(replaces) {
			continue
		}
		replaces = replaces.union(s.span)
		var sound bool
		if s.value, sound = totals[i].value.minus(totals[i-1].value); sound && s.value.units < 0 {
			s.value, s.quality, sound = totals[i].value, int64(slices.Index(qualities, Estimated)), restarted(totals, i)
		}
		if sound {
			intervals = append(intervals, s)
		}
	}
	if replaces.seconds() == 0 {
		return nil, span{}
	}
	return intervals, replaces
}

// withoutGlitches drops each total that is out of line with both its neighbours, which are in line with each other: a failed reading's zero, or a spike.
func withoutGlitches(totals []sample) []sample {
	below := func(i, j int) bool {
		d, _ := totals[i].value.minus(totals[j].value)
		return d.units < 0
	}
	sound := make([]sample, 0, len(totals))
	for i, s := range totals {
		if i == 0 || i == len(totals)-1 || below(i+1, i-1) || (!below(i, i-1) && !below(i+1, i)) {
			sound = append(sound, s)
		}
	}
	return sound
}

// restarted reports whether a total that has fallen is what a counter would show that began again from zero. Otherwise
// the meter was swapped or the counter rolled over, and what was used meanwhile is not known.
func restarted(totals []sample, i int) bool {
	shown, seconds := totals[i].value.decimal(), decimal.NewFromInt(totals[i].start-totals[i-1].start)
	for _, j := range []int{i - 1, i + 1} {
		if j < 1 || j >= len(totals) || shown.IsNegative() {
			continue
		}
		used := totals[j].value.decimal().Sub(totals[j-1].value.decimal())
		if shown.Mul(decimal.NewFromInt(totals[j].start - totals[j-1].start)).LessThanOrEqual(used.Mul(seconds).Mul(decimal.NewFromInt(restartRate))) {
			return true
		}
	}
	return false
}

// minus returns a - b, trimmed. It rounds only what has more digits than the store keeps.
func (a amount) minus(b amount) (amount, bool) {
	places := max(a.places, b.places)
	wideA, fitsA := a.widened(places)
	wideB, fitsB := b.widened(places)
	if d := wideA.units - wideB.units; fitsA && fitsB && d > -tooBig && d < tooBig {
		return amount{d, places}.trimmed(), true
	}
	d, err := amountOf(Rounded(a.decimal().Sub(b.decimal())))
	return d, err == nil
}

// Rounded returns d with no more digits than the store keeps.
func Rounded(d decimal.Decimal) decimal.Decimal {
	return d.Round(min(maxPlaces, -d.Exponent()-int32(max(d.NumDigits()-maxDigits+1, 0)))) //nolint:gosec // a count of digits
}
