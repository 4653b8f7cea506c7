package datadis

import (
	"cmp"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	quarter = 15 * time.Minute
	fullDay = 24 * time.Hour
	// The clocks jump from two to three in March, and from three to two in October.
	two, three = 2 * time.Hour, 3 * time.Hour
)

// place gives each row its interval, and returns those that have one of their own, by supply and time.
func place(rows []*row, warn *warnings) (placed []*row) {
	// Within a day the reply's order stays, as a label can come twice.
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Or(cmp.Compare(a.point, b.point), cmp.Compare(a.day, b.day)) })
	for from, to := 0, 0; from < len(rows); from = to {
		for to < len(rows) && rows[to].point == rows[from].point && rows[to].day == rows[from].day {
			to++
		}
		placeDay(rows[from:to])
	}
	// A 00:00 row belongs to the day before, and so stays behind that day's own 24:00.
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Or(cmp.Compare(a.point, b.point), a.span.To.Compare(b.span.To)) })
	last := &row{}
	for _, r := range rows {
		switch {
		case r.span.Empty():
			warn.add(r.number, "left out, as no interval of that day ends at its time")
		case r.point != last.point || !r.span.From.Before(last.span.To):
			placed, last = append(placed, r), r
		case r.span == last.span && last.label == two && r.label == three: // March, in both styles at once
			last.add(r)
		default:
			warn.add(r.number, "left out, as another row has its interval")
		}
	}
	return placed
}

func (r *row) add(other *row) {
	for i, value := range other.kWh {
		if value.Valid {
			r.kWh[i] = decimal.NewNullDecimal(r.kWh[i].Decimal.Add(value.Decimal))
		}
	}
}

// placeDay gives intervals to the rows of one supply and day. A row whose label fits none gets none.
func placeDay(rows []*row) {
	day, step := rows[0].day.Through(rows[0].day, madrid), time.Hour
	if 2*count(rows, func(r *row) bool { return r.label%time.Hour != 0 }) > len(rows) {
		step = quarter
	}
	end := func(r *row, elapsed time.Duration) {
		if to := day.From.Add(elapsed).UTC(); !to.After(day.To) && r.label%step == 0 {
			r.span, r.step = calendar.Span{From: to.Add(-step), To: to}, step
		}
	}
	var own []*row
	for _, r := range rows {
		if r.label == 0 {
			end(r, 0)
		} else {
			own = append(own, r)
		}
	}
	length := day.To.Sub(day.From)
	// One style has no row of its own for October's extra hour, and puts its energy into the 02:00 row.
	folded := step == time.Hour && count(own, func(r *row) bool { return r.label == three }) == 1 && count(own, func(r *row) bool { return r.label == two }) < 2
	var back bool // the clocks have gone back
	for i, r := range own {
		back = back || (i > 0 && r.label >= two && r.label <= own[i-1].label)
		switch {
		case length == fullDay:
			end(r, r.label)
		case len(own) == int(length/step):
			end(r, time.Duration(i+1)*step)
		case r.label < two:
			end(r, r.label)
		case length < fullDay && r.label == two:
			end(r, two)
		case length < fullDay && r.label >= three:
			end(r, r.label-time.Hour)
		case length < fullDay: // there is no such time
		case folded && r.label == two:
			end(r, two)
			r.span.To = r.span.To.Add(time.Hour)
		case folded, back, r.label > three:
			end(r, r.label+time.Hour)
		default:
			end(r, r.label)
		}
	}
}

func count(rows []*row, holds func(*row) bool) (n int) {
	for _, r := range rows {
		if holds(r) {
			n++
		}
	}
	return n
}
