package cim

import (
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const day = 24 * time.Hour

// period is a run of points in which each begins at start + (position − 1) × step, reckoned in UTC.
type period struct {
	step   step
	points []meter.Point
}

// step is a number of calendar months, or else a fixed length.
type step struct {
	months int
	length time.Duration
}

// periods starts a new period at each gap and change of length, such as a day of 23 hours.
func periods(s permission.DeliveredSeries) []period {
	var all []period
	first := 0
	for i, p := range s.Points {
		own := stepOf(p, s.Resolution)
		if i == 0 || own != all[len(all)-1].step || !p.Start.Equal(s.Points[i-1].End) {
			all, first = append(all, period{step: own}), i
		}
		all[len(all)-1].points = s.Points[first : i+1]
	}
	return all
}

var monthsIn = map[meter.Resolution]int{meter.P1M: 1, meter.P1Y: 12}

func stepOf(p meter.Point, r meter.Resolution) step {
	// Date libraries disagree on adding months to a day that not every month has.
	start, months := p.Start.UTC(), monthsIn[r]
	if months > 0 && start.Day() <= 28 && start.AddDate(0, months, 0).Equal(p.End) {
		return step{months: months}
	}
	return step{length: p.End.Sub(p.Start)}
}

// short is the form of version 0.82, such as PT15M.
func (s step) short() string {
	switch {
	case s.months == 12:
		return "P1Y"
	case s.months == 1:
		return "P1M"
	case s.length%day == 0:
		return fmt.Sprintf("P%dD", s.length/day)
	case s.length%time.Hour == 0:
		return fmt.Sprintf("PT%dH", s.length/time.Hour)
	case s.length%time.Minute == 0:
		return fmt.Sprintf("PT%dM", s.length/time.Minute)
	}
	return fmt.Sprintf("PT%dS", s.length/time.Second)
}

// long is the form of version 1.04, such as P0Y0M0DT0H15M0.000S.
func (s step) long() string {
	return fmt.Sprintf("P%dY%dM%dDT%dH%dM%d.000S", s.months/12, s.months%12,
		s.length/day, s.length%day/time.Hour, s.length%time.Hour/time.Minute, s.length%time.Minute/time.Second)
}

func spanOf(points []meter.Point) calendar.Span {
	return calendar.Span{From: points[0].Start, To: points[len(points)-1].End}
}

// minutes widens a span to whole minutes, which is all that the schemas' intervals hold.
func minutes(name string, s calendar.Span) node {
	return interval(name, s.From.UTC().Format(minuteLayout), s.To.Add(time.Minute-1).UTC().Format(minuteLayout))
}

// documentPeriod runs from the first reading's start to the last one's end.
func documentPeriod(series []permission.DeliveredSeries) node {
	var whole calendar.Span
	for i, s := range series {
		span := spanOf(s.Points)
		if i == 0 {
			whole = span
		}
		whole = calendar.Span{From: calendar.Earliest(whole.From, span.From), To: calendar.Latest(whole.To, span.To)}
	}
	return minutes("period.timeInterval", whole)
}
