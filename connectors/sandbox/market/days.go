package market

import (
	"iter"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

const quarter = 15 * time.Minute

// A day, in this package, is its midnight in Prague, which is also the Central European market day.
var (
	prague        = calendar.ZoneOrUTC("Europe/Prague")
	firstDay      = time.Date(2015, 1, 1, 0, 0, 0, 0, prague)
	firstQuarters = time.Date(2025, 10, 1, 0, 0, 0, 0, prague)
)

// at is a time on the Prague wall clock, some days after the day that holds t.
func at(t time.Time, days, hour, minute int) time.Time {
	y, m, d := t.In(prague).Date()
	return time.Date(y, m, d+days, hour, minute, 0, 0, prague)
}

func dayOf(t time.Time) time.Time   { return at(t, 0, 0, 0) }
func nextDay(t time.Time) time.Time { return at(t, 1, 0, 0) }

func parseDay(text string) (time.Time, error) {
	return time.ParseInLocation(time.DateOnly, text, prague)
}

// dayNumber counts Prague days from 1970.
func dayNumber(t time.Time) int64 {
	_, offset := t.In(prague).Zone()
	return (t.Unix() + int64(offset)) / (24 * 60 * 60)
}

func isWeekend(day time.Time) bool {
	return day.Weekday() == time.Saturday || day.Weekday() == time.Sunday
}

// days yields the days that touch [from, to).
func days(from, to time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for day := dayOf(from); day.Before(to) && yield(day); {
			day = nextDay(day)
		}
	}
}

// periods yields the index, from 1, and the start of each period of a day.
func periods(day time.Time, step time.Duration) iter.Seq2[int, time.Time] {
	return func(yield func(int, time.Time) bool) {
		for i := range int(nextDay(day).Sub(day) / step) {
			if !yield(i+1, day.Add(time.Duration(i)*step)) {
				return
			}
		}
	}
}

// stepAt is the length of the coupled auction's periods.
func stepAt(t time.Time) time.Duration {
	if t.Before(firstQuarters) {
		return time.Hour
	}
	return quarter
}
