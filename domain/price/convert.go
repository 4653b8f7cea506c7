package price

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// rateLife is how long a fixing stands in for later ones: past any run of days off, but not through a long outage.
const rateLife = 10 * 24 * time.Hour

// rateFor returns the series that gives the price of one currency in another.
func rateFor(all []Series, from, to string) (Series, bool) {
	i := slices.IndexFunc(all, func(r Series) bool { return r.IsRate() && r.Unit == from && r.Currency == to })
	if i < 0 {
		return Series{}, false
	}
	return all[i], true
}

// Currencies returns those in which a series can be read, given all that the tenant sees: its own first.
func (s Series) Currencies(all []Series) []string {
	currencies := []string{s.Currency}
	for _, r := range all {
		if r.IsRate() && r.Unit == s.Currency && !slices.Contains(currencies, r.Currency) {
			currencies = append(currencies, r.Currency)
		}
	}
	return currencies
}

// converter returns a function that puts a series' prices within a span into a currency, or reports that no rate is known.
func (s *Service) converter(ctx context.Context, t tenant.ID, series Series, currency string, span calendar.Span) (func(Price) (Price, bool), error) {
	if currency == series.Currency {
		return func(p Price) (Price, bool) { return p, true }, nil
	}
	all, err := s.List(ctx, t)
	if err != nil {
		return nil, err
	}
	rates, known := rateFor(all, series.Currency, currency)
	if !known {
		return nil, fault.OnField(fault.Invalid, "currency", "%s has no rate to %.10q; it can be read in %v", series.Key, currency, series.Currencies(all))
	}
	fixings, err := s.fixings(ctx, rates, span)
	if err != nil {
		return nil, err
	}
	days := series.Days()
	var day calendar.Span
	var rate row
	return func(p Price) (Price, bool) {
		if !day.Contains(calendar.Span{From: p.From, To: p.From.Add(time.Second)}) {
			date := days.Of(p.From)
			day, rate = days.Span(date, date), rateOn(fixings, rates.Days().At(date, "12:00"))
		}
		p.Value, p.Provisional = p.Value.Mul(rate.Value), p.Provisional || rate.Provisional
		return p, !rate.Void
	}, nil
}

func (s *Service) fixings(ctx context.Context, rates Series, span calendar.Span) ([]row, error) {
	return rows(ctx, s.db.DB.DB, rates, calendar.Span{From: span.From.Add(-2 * rateLife), To: span.To.Add(rateLife)})
}

// Exchange gives a day's rate from one currency to another, if one is known.
type Exchange func(calendar.Date) (rate decimal.Decimal, known bool)

// Exchange returns the rates within a span, by one of the series that List gave, in either direction. Without one, it is an Invalid fault.
func (s *Service) Exchange(ctx context.Context, all []Series, from, to string, span calendar.Span) (Exchange, error) {
	one := decimal.NewFromInt(1)
	if from == to {
		return func(calendar.Date) (decimal.Decimal, bool) { return one, true }, nil
	}
	rates, direct := rateFor(all, from, to)
	if inverse, found := rateFor(all, to, from); !direct && found {
		rates = inverse
	} else if !direct {
		return nil, fault.OnField(fault.Invalid, "currency", "%s cannot be converted to %.10q: there is no series of exchange rates between them", from, to)
	}
	fixings, err := s.fixings(ctx, rates, span)
	return func(date calendar.Date) (decimal.Decimal, bool) {
		rate := rateOn(fixings, rates.Days().At(date, "12:00"))
		if !direct && !rate.Value.IsZero() {
			rate.Value = one.DivRound(rate.Value, 30)
		}
		return rate.Value, !rate.Void
	}, err
}

// rateOn returns the last fixing up to an instant; Void if there is none. It is
// final only if every day since then is known to have had no fixing of its own.
func rateOn(fixings []row, at time.Time) row {
	known, provisional := at, false
	for _, r := range slices.Backward(fixings[:sort.Search(len(fixings), func(i int) bool { return fixings[i].Start.After(at) })]) {
		known, provisional = r.Start, provisional || r.End.Before(known)
		if !r.Void && at.Sub(r.Start) <= rateLife {
			return row{r.Point, provisional || r.Provisional}
		}
	}
	return row{Void: true}
}
