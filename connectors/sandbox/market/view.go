package market

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

const czech = "CZ"

// blackout left hours 13 to 24 of 4 July 2025 without a Czech price.
var blackout = period{time.Date(2025, 7, 4, 12, 0, 0, 0, prague), time.Date(2025, 7, 5, 0, 0, 0, 0, prague)}

// view is the market as one request finds it.
type view struct {
	switches
	now time.Time
}

// horizon is the end of what is known of an auction whose results come out daily at the given time.
func (v view) horizon(hour, minute int) time.Time {
	if v.now.Before(at(v.now, 0, hour, minute)) {
		return nextDay(v.now)
	}
	return at(v.now, 2, 0, 0)
}

func (v view) coupledHorizon() time.Time { return v.horizon(13, 5) }

// published narrows a range to what the coupled auction has priced.
func (v view) published(from, to time.Time) (time.Time, time.Time) {
	return calendar.Latest(from, firstDay), calendar.Earliest(to, v.coupledHorizon())
}

// answered is the range that a source with the wrong-day switch answers for.
func (v view) answered(from, to time.Time) (time.Time, time.Time) {
	if v.WrongDay {
		return from.AddDate(-1, 0, 0), to.AddDate(-1, 0, 0)
	}
	return from, to
}

// price is the mean of a period's quarter hours, rounded half up, if all of them have a price.
func (v view) price(zone string, start time.Time, length time.Duration) (cents int, ok bool) {
	whole := period{start, start.Add(length)}
	if zone == czech && (whole.overlaps(blackout) || slices.ContainsFunc(v.Emergencies, whole.overlaps)) {
		return 0, false
	}
	sum := 0
	for t := start; t.Before(whole.To); t = t.Add(quarter) {
		if corrected, found := v.Corrections[t.Unix()]; found && zone == czech {
			sum += corrected
		} else {
			sum += Electricity(zone, t)
		}
	}
	return int(math.Round(float64(sum) / float64(length/quarter))), true
}

func hundredths(n int) json.Number {
	return json.Number(strconv.FormatFloat(float64(n)/100, 'f', 2, 64))
}
func thousandths(n int) json.Number {
	return json.Number(strconv.FormatFloat(float64(n)/1000, 'f', 3, 64))
}
