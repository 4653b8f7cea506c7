package price

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// At returns the price that holds at an instant.
func (p Prices) At(t time.Time) (Price, bool) {
	i := slices.IndexFunc(p.Items, func(item Price) bool { return !t.Before(item.From) && t.Before(item.To) })
	if i < 0 {
		return Price{}, false
	}
	return p.Items[i], true
}

// Digest returns the lowest and the highest price, and the mean by time. There must be a price.
func (p Prices) Digest() (lowest, highest Price, average decimal.Decimal) {
	byValue := func(a, b Price) int { return a.Value.Cmp(b.Value) }
	return slices.MinFunc(p.Items, byValue), slices.MaxFunc(p.Items, byValue), meanOf(p.Items).Value
}

func meanOf(items []Price) Price {
	all := mean{From: items[0].From, To: items[len(items)-1].To}
	for _, item := range items {
		all.add(item)
	}
	return all.result()
}

// Cheapest returns the unbroken stretch of a length with the lowest mean price, among those that
// end after an instant and begin no earlier than the price that holds then.
func (p Prices) Cheapest(length time.Duration, after time.Time) (Price, bool) {
	items := p.Items[sort.Search(len(p.Items), func(i int) bool { return p.Items[i].To.After(after) }):]
	var best []Price
	var sum, bestSum float64 // only to choose; the result is exact
	weight := func(item Price) float64 { return item.Value.InexactFloat64() * item.To.Sub(item.From).Hours() }
	first := 0
	for i, item := range items {
		if i > 0 && item.From.After(items[i-1].To) {
			first, sum = i, 0
		}
		for sum += weight(item); first <= i && item.To.Sub(items[first].From) > length; first++ {
			sum -= weight(items[first])
		}
		if first <= i && item.To.Sub(items[first].From) == length && (best == nil || sum < bestSum-1e-6) {
			best, bestSum = items[first:i+1], sum
		}
	}
	if best == nil {
		return Price{}, false
	}
	return meanOf(best), true
}

// Current returns the price of a series that holds now, if there is one.
func (s *Service) Current(ctx context.Context, series Series) (Price, bool, error) {
	now := s.now()
	prices, err := s.Prices(ctx, series.TenantID, series, Query{Span: calendar.Span{From: now, To: now.Add(time.Second)}, Resolution: Native, Touching: true})
	current, known := prices.At(now)
	return current, known, err
}
