package invocation

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// timetable is a cron expression in a zone.
type timetable struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

func parseCron(text string, zone *time.Location) (timetable, error) {
	if strings.Contains(text, "=") || strings.HasPrefix(text, "@every") {
		return timetable{}, errors.New("a zone or an interval cannot be part of it")
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return timetable{}, err
	}
	return timetable{parsed.(*cron.SpecSchedule), zone}, nil
}

// next returns the first run after an instant, or the zero time. An expression for every hour follows the hours as they pass.
// Any other follows the wall clock: it fires once in a repeated hour, and an hour later for a skipped one.
func (t timetable) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if t.spec.Hour&everyHour == everyHour {
		return t.spec.Next(after.In(t.zone))
	}
	// An hour back, for a run that a skipped hour has put off.
	for wall := t.spec.Next(t.wall(after).Add(-time.Hour - time.Second)); !wall.IsZero(); wall = t.spec.Next(wall) {
		at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, t.zone)
		if at = at.Add(max(wall.Sub(t.wall(at)), 0)); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// wall returns what the zone's clocks show, as a time in UTC.
func (t timetable) wall(at time.Time) time.Time {
	_, offset := at.In(t.zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// Range is a stretch of time relative to a run.
type Range string

// Ranges lists them all.
var Ranges = []Range{
	"last-hour", "last-4-hours", "last-24-hours", "yesterday", "today", "tomorrow", "last-7-days", "last-30-days", "last-week", "this-month", "last-month", "last-year",
}

// At returns the span for a run, in the zone of its time. "Last" means whole hours, days, weeks from Monday, months or years that are over.
func (r Range) At(run time.Time) calendar.Span {
	today := calendar.DateOf(run)
	month, year := today[:8]+"01", today[:5]+"01-01"
	monday := today.AddDays(-(int(run.Weekday()) + 6) % 7)
	hour := run.Truncate(time.Minute).Add(-time.Duration(run.Minute()) * time.Minute).UTC()
	hours := func(n time.Duration) calendar.Span { return calendar.Span{From: hour.Add(-n * time.Hour), To: hour} }
	days := func(first, end calendar.Date) calendar.Span { return first.Through(end.AddDays(-1), run.Location()) }
	switch r {
	case "last-hour":
		return hours(1)
	case "last-4-hours":
		return hours(4)
	case "last-24-hours":
		return hours(24)
	case "yesterday":
		return days(today.AddDays(-1), today)
	case "today":
		return days(today, today.AddDays(1))
	case "tomorrow":
		return days(today.AddDays(1), today.AddDays(2))
	case "last-7-days":
		return days(today.AddDays(-7), today)
	case "last-30-days":
		return days(today.AddDays(-30), today)
	case "last-week":
		return days(monday.AddDays(-7), monday)
	case "this-month":
		return days(month, month.Add(calendar.Period{Months: 1}))
	case "last-month":
		return days(month.Add(calendar.Period{Months: -1}), month)
	case "last-year":
		return days(year.Add(calendar.Period{Years: -1}), year)
	}
	return calendar.Span{}
}
