package reply

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// The years in which a date may lie.
const (
	FirstYear = 1990
	LastYear  = 2100
)

// Prague is the zone of the Czech sources.
var Prague = calendar.ZoneOrUTC("Europe/Prague")

var (
	// The digits are counted before any arithmetic, whose cost grows with the exponent.
	number       = regexp.MustCompile(`^[+-]?(\d{1,20}(\.\d{0,20})?|\.\d{1,20})([eE][+-]?\d{1,2})?$`)
	tooHigh      = decimal.New(1, 9)
	currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)
	resolutions  = map[string]time.Duration{"PT15M": 15 * time.Minute, "PT30M": 30 * time.Minute, "PT60M": time.Hour}
)

// Decimal reads a number with a decimal point, smaller than a billion and with at most 20 decimals.
func Decimal(name, text string) (decimal.Decimal, error) {
	if text = strings.TrimSpace(text); number.MatchString(text) {
		if value, err := decimal.NewFromString(text); err == nil && value.Exponent() >= -20 && value.Abs().LessThan(tooHigh) {
			return value, nil
		}
	}
	return decimal.Zero, Invalid("%s %s is not a number such as 12.34, with at most 9 digits before the point and 20 after it", name, Quote(text))
}

// Index reads a whole number from 1 to last.
func Index(name, text string, last int) (int, error) {
	index, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || index < 1 || index > last {
		return 0, Invalid("%s %s is not between 1 and %d", name, Quote(text), last)
	}
	return index, nil
}

// Time reads a time in the first layout that fits, from FirstYear to LastYear, and returns it in UTC.
func Time(name, text string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil && t.Year() >= FirstYear && t.Year() <= LastYear {
			return t.UTC(), nil
		}
	}
	example := time.Date(2025, time.December, 31, 23, 0, 0, 0, time.UTC).Format(layouts[0])
	return time.Time{}, Invalid("%s %s is not a date such as %s, in the years %d to %d", name, Quote(text), example, FirstYear, LastYear)
}

// Resolution reads the length of a market period.
func Resolution(text string) (time.Duration, error) {
	length, ok := resolutions[strings.TrimSpace(text)]
	if !ok {
		return 0, Invalid("the resolution %s is not PT15M, PT30M or PT60M", Quote(text))
	}
	return length, nil
}

// Currency reads a code of ISO 4217's form.
func Currency(text string) (string, error) {
	if text = strings.TrimSpace(text); !currencyCode.MatchString(text) {
		return "", Invalid("the currency %s is not a code such as EUR", Quote(text))
	}
	return text, nil
}

// ordered sorts points in place and drops exact repeats. Any other overlap is an Invalid fault.
func ordered(points []price.Point) ([]price.Point, error) {
	slices.SortFunc(points, func(a, b price.Point) int { return a.Start.Compare(b.Start) })
	points = slices.CompactFunc(points, func(a, b price.Point) bool {
		return a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.Void == b.Void && a.Value.Equal(b.Value)
	})
	for i := 1; i < len(points); i++ {
		if points[i].Start.Before(points[i-1].End) {
			return nil, Invalid("the reply has conflicting values for %s", points[i].Start.Format(time.RFC3339))
		}
	}
	return points, nil
}

// Payload returns the curves in the order of their IDs, each with ordered points.
func Payload(curves map[string]price.Curve) (price.Payload, error) {
	var payload price.Payload
	for _, id := range slices.Sorted(maps.Keys(curves)) {
		curve := curves[id]
		points, err := ordered(curve.Points)
		if err != nil {
			return price.Payload{}, At(err, "%s", id)
		}
		curve.Points = points
		payload.Curves = append(payload.Curves, curve)
	}
	return payload, nil
}
