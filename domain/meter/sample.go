package meter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// The limits of a stored value.
const (
	maxDigits = 18 // significant ones, and also those before the point
	maxPlaces = 40
	tooBig    = 1_000_000_000_000_000_000 // the first number past maxDigits
)

// allTime is the span in which readings may lie. It fits a time.Duration.
var allTime = span{
	time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
	time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
}

// qualities runs from best to worst. Day rows store positions in it.
var qualities = []Quality{Measured, Adjusted, Estimated, Questionable}

// amount is the decimal units × 10^-places, without decimal.Decimal's allocations.
type amount struct{ units, places int64 }

var errDoesNotFit = fmt.Errorf("a value may have at most %d significant digits, %d digits before the point and %d after it",
	maxDigits, maxDigits, maxPlaces)

// amountOf returns d in its trimmed form. It never rounds.
func amountOf(d decimal.Decimal) (amount, error) {
	if d.IsZero() {
		return amount{}, nil
	}
	a := amount{d.CoefficientInt64(), -int64(d.Exponent())}
	if d.NumDigits() > maxDigits { // the excess may be trailing zeros, as a division leaves them
		all := d.Coefficient().String()
		significant := strings.TrimRight(all, "0")
		units, err := strconv.ParseInt(significant, 10, 64)
		if err != nil || units <= -tooBig || units >= tooBig {
			return amount{}, errDoesNotFit
		}
		a = amount{units, a.places - int64(len(all)-len(significant))}
	}
	a, fits := a.widened(0)
	if a = a.trimmed(); !fits || a.places > maxPlaces {
		return amount{}, errDoesNotFit
	}
	return a, nil
}

// trimmed drops trailing zeros after the point, so that equal amounts are ==.
func (a amount) trimmed() amount {
	for a.places > 0 && a.units%10 == 0 {
		a = amount{a.units / 10, a.places - 1}
	}
	return a
}

// widened returns a with at least so many places, or a itself and false if that needs too many digits.
func (a amount) widened(places int64) (amount, bool) {
	wide := a
	for wide.places < places {
		if wide.units <= -tooBig/10 || wide.units >= tooBig/10 {
			return a, false
		}
		wide = amount{wide.units * 10, wide.places + 1}
	}
	return wide, true
}

func (a amount) decimal() decimal.Decimal {
	return decimal.New(a.units, -int32(a.places)) //nolint:gosec // at most maxPlaces
}

// sum adds amounts exactly: in an integer while that holds them, and in a decimal beyond.
type sum struct {
	small amount
	large decimal.Decimal
}

func (s *sum) add(a amount) {
	if a.places != s.small.places || s.small.units <= -tooBig || s.small.units >= tooBig {
		if s.small.units != 0 {
			s.large = s.total()
		}
		s.small = amount{0, a.places}
	}
	s.small.units += a.units
}

func (s *sum) total() decimal.Decimal {
	if s.large.IsZero() {
		return s.small.decimal()
	}
	return s.large.Add(s.small.decimal())
}

// sample is a Point as the store works with it.
type sample struct {
	span
	value   amount
	quality int64 // a position in qualities
}

func (s sample) point() Point {
	return Point{Start: instant(s.start), End: instant(s.end), Value: s.value.decimal(), Quality: qualities[s.quality]}
}

// sampleOf checks a point, which must not start before notBefore. No quality means Measured.
func sampleOf(p Point, notBefore int64) (sample, error) {
	s := sample{
		span:    span{p.Start.Unix(), p.End.Unix()},
		quality: int64(slices.Index(qualities, cmp.Or(p.Quality, Measured))),
	}
	var err error
	switch {
	case p.Start.Nanosecond() != 0 || p.End.Nanosecond() != 0:
		err = errors.New("start and end must be whole seconds")
	case s.end <= s.start:
		err = errors.New("it must end after it starts")
	case s.within(allTime) != s.span:
		err = errors.New("it must lie in the years 1950 to 2199")
	case s.start < notBefore:
		err = errors.New("it starts before the reading ahead of it ends")
	case s.quality < 0:
		err = fmt.Errorf("its quality must be one of %v", qualities)
	default:
		s.value, err = amountOf(p.Value)
	}
	return s, err
}

// String spells the sum for PostgreSQL, mostly without a decimal's allocations.
func (s sum) String() string {
	if !s.large.IsZero() {
		return s.total().String()
	}
	var text [32]byte
	return string(strconv.AppendInt(append(strconv.AppendInt(text[:0], s.small.units, 10), 'e'), -s.small.places, 10))
}
