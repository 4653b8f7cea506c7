package page

import (
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// dayState is how much of a day's readings has come. Its mark tells it apart without colour. The zero value is a day for which none is due.
type dayState struct{ label, mark, class string }

var (
	dayComplete = dayState{"Complete", "✓", "tone-good"}
	dayPartial  = dayState{"Partly missing", "½", "tone-warn"}
	dayMissing  = dayState{"Missing", "×", "tone-bad"}
)

type calendarMonth struct {
	name string
	days [31]dayState
}

// completeness returns the months of a span of whole days, oldest first.
func completeness(span calendar.Span, gaps calendar.Spans, zone *time.Location) (months []calendarMonth) {
	for d := calendar.DateOf(span.From.In(zone)); d.In(zone).Before(span.To); d = d.AddDays(1) {
		date, whole := d.In(time.UTC), d.Through(d, zone)
		if len(months) == 0 || date.Day() == 1 {
			months = append(months, calendarMonth{name: date.Format("Jan 2006")})
		}
		state := dayPartial
		switch gaps.Within(whole).Length() {
		case 0:
			state = dayComplete
		case whole.To.Sub(whole.From):
			state = dayMissing
		}
		months[len(months)-1].days[date.Day()-1] = state
	}
	return months
}
