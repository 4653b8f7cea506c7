package web

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// ID reads a record's id. Empty text gives the zero id, and any other that is no UUID one that no record has.
func ID(text string) uuid.UUID {
	id, err := uuid.Parse(text)
	if text != "" && (err != nil || id == uuid.Nil) {
		return uuid.Max
	}
	return id
}

// Range reads the parameters from and to: RFC 3339 instants, or dates, which begin at midnight in zone. A missing one stays zero.
func Range(from, to string, zone *time.Location) (calendar.Span, error) {
	var checks fault.Checks
	instant := func(name, text string) time.Time {
		if text == "" {
			return time.Time{}
		}
		t, err := time.ParseInLocation(time.DateOnly, text, zone)
		if err != nil {
			t, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // a + that was not escaped arrives as a space
		}
		checks.Require(err == nil, name, "must be an RFC 3339 instant such as 2026-10-25T00:00:00Z, or a date")
		// Programs send the years 1 and 9999 for "no limit". No data lies outside these.
		return calendar.Earliest(calendar.Latest(t, calendar.Date("1950-01-01").In(zone)), calendar.Date("2200-01-01").In(zone))
	}
	span := calendar.Span{From: instant("from", from), To: instant("to", to)}
	checks.Require(span.To.IsZero() || !span.To.Before(span.From), "to", "must not be before from")
	return span, checks.Err()
}
