package espi

import "github.com/shopspring/decimal"

// memo has readings share their decimals, each of which takes two allocations. A household's values repeat all the time.
type memo[K comparable] map[K]decimal.Decimal

const mostRemembered = 4096

func (m *memo[K]) of(key K, work func() decimal.Decimal) decimal.Decimal {
	d, known := (*m)[key]
	if known {
		return d
	}
	if *m == nil {
		*m = memo[K]{}
	}
	if d = work(); len(*m) < mostRemembered {
		(*m)[key] = d
	}
	return d
}

// conversion is all that an amount depends on. A value is known by its identity.
type conversion struct {
	of      *readingType
	value   decimal.Decimal
	seconds int64
}
