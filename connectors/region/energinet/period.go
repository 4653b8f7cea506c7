package energinet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const minuteLayout = "2006-01-02T15:04Z07:00"

var (
	clockSteps = map[scalar]time.Duration{"PT15M": 15 * time.Minute, "PT1H": time.Hour, "PT60M": time.Hour}
	// Days and years come as PT1D and PT1Y, though the API's description says P1D and P1Y. PXD is any number of days.
	calendarSteps = map[scalar]calendar.Period{"P1D": {Days: 1}, "PT1D": {Days: 1}, "P1M": {Months: 1}, "P1Y": {Years: 1}, "PT1Y": {Years: 1}, "PXD": {}}
	qualities     = map[scalar]meter.Quality{"": meter.Measured, "A04": meter.Measured, "A03": meter.Estimated, "A01": meter.Adjusted}
	amountPattern = regexp.MustCompile(`^-?\d{1,12}(\.\d{1,18})?([eE]-\d{1,2})?$`)
)

const notAvailable = "A02"

// period is a run of readings, which have only a position in it.
type period struct {
	Resolution scalar `json:"resolution"`
	Interval   struct {
		Start time.Time `json:"start"`
		End   time.Time `json:"end"`
	} `json:"timeInterval"`
	Points []json.RawMessage `json:"Point"`
}

func readPeriod(element json.RawMessage) (p period, err error) {
	if json.Unmarshal(element, &p) != nil || p.Interval.Start.Year() < 1970 || !p.Interval.Start.Before(p.Interval.End) {
		return p, errors.New("its timeInterval or its list of points cannot be read")
	}
	if _, known := calendarSteps[p.Resolution]; !known && clockSteps[p.Resolution] == 0 {
		return p, fmt.Errorf("the resolution %.20q is unknown", p.Resolution)
	}
	p.Interval.Start, p.Interval.End = p.Interval.Start.UTC().Truncate(time.Second), p.Interval.End.UTC().Truncate(time.Second)
	return p, nil
}

// span returns the interval at a position. Hours count on in UTC, so a day has as many as it lasts.
func (p period) span(position int) calendar.Span {
	if step := clockSteps[p.Resolution]; step > 0 {
		return calendar.Span{From: p.Interval.Start.Add(time.Duration(position-1) * step), To: p.Interval.Start.Add(time.Duration(position) * step)}
	}
	// A lone month or year covers its period, however long. Days and later positions are alone only as others were clipped.
	if len(p.Points) == 1 && position == 1 && calendarSteps[p.Resolution].Days == 0 {
		return calendar.Span{From: p.Interval.Start, To: p.Interval.End}
	}
	step, start := calendarSteps[p.Resolution], p.Interval.Start.In(calendar.ZoneOrUTC(zoneName))
	after := func(n int) time.Time { return start.AddDate(n*step.Years, n*step.Months, n*step.Days).UTC() }
	return calendar.Span{From: after(position - 1), To: after(position)}
}

// point reads one reading. One that is not available is not present, which is neither zero nor an error.
func (p period) point(element json.RawMessage) (_ meter.Point, present bool, _ error) {
	var row struct {
		Position scalar `json:"position"`
		Quantity scalar `json:"out_Quantity.quantity"`
		Quality  scalar `json:"out_Quantity.quality"`
	}
	_ = json.Unmarshal(element, &row) // what is no object has no position
	if row.Quality == notAvailable {
		return meter.Point{}, false, nil
	}
	position, err := strconv.ParseUint(string(row.Position), 10, 20)
	span := p.span(int(position))
	if err != nil || span.Empty() || !(calendar.Span{From: p.Interval.Start, To: p.Interval.End}).Contains(span) {
		return meter.Point{}, false, fmt.Errorf("the position %.20q is not in the period", row.Position)
	}
	if !amountPattern.MatchString(string(row.Quantity)) {
		return meter.Point{}, false, fmt.Errorf("the quantity %.20q at position %d is not a number", row.Quantity, position)
	}
	value, err := decimal.NewFromString(string(row.Quantity))
	return meter.Point{Start: span.From, End: span.To, Value: value, Quality: cmp.Or(qualities[row.Quality], meter.Questionable)}, err == nil, err
}
