package espi

import (
	"strconv"

	"github.com/shopspring/decimal"
)

// value is what a reading states. Readings of the same number share one, with its last conversion:
// a household's numbers repeat all the time, and each decimal takes two allocations.
type value struct {
	stated decimal.Decimal

	of      *readingType
	seconds int64
	amount  decimal.Decimal
	fits    bool
}

const mostShared = 4096

// value reads the element just started. An empty one gives nil.
func (f *feed) value() *value {
	text := f.text()
	n, err := strconv.Atoi(string(text))
	if shared := f.values[n]; shared != nil && err == nil && len(text) <= maxValueDigits {
		return shared
	}
	stated, ok := f.number("value", text)
	if !ok {
		return nil
	}
	v := &value{stated: stated}
	if err == nil && len(f.values) < mostShared {
		f.values[n] = v
	}
	return v
}

// over returns the amount of an interval in its series' unit, and whether a meter can have measured it.
func (v *value) over(seconds int64, t *readingType, scaled unit) (amount decimal.Decimal, fits bool) {
	if v.of != t || v.seconds != seconds {
		v.of, v.seconds, v.amount = t, seconds, scaled.convert(v.stated, seconds)
		v.fits = wholeDigits(v.stated) <= maxValueDigits && wholeDigits(v.amount) <= maxAmountDigits
	}
	return v.amount, v.fits
}

func wholeDigits(d decimal.Decimal) int {
	if d.IsZero() {
		return 0
	}
	return d.NumDigits() + int(d.Exponent())
}
