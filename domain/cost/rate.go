package cost

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// curve is a price for a kWh in each slot of a span, as integers times 10^exponent. A slot without a price is nil.
type curve struct {
	prices      []*big.Int
	approximate []float64 // for ranking hours and drawing them
	exponent    int32
	provisional bool
}

func curveOf(values []decimal.NullDecimal) *curve {
	c := &curve{prices: make([]*big.Int, len(values)), approximate: make([]float64, len(values))}
	for _, v := range values {
		c.exponent = min(c.exponent, v.Decimal.Exponent())
	}
	scale := math.Pow10(int(c.exponent))
	for i, v := range values {
		switch {
		case !v.Valid:
		case i > 0 && v == values[i-1]: // the very same decimal
			c.prices[i], c.approximate[i] = c.prices[i-1], c.approximate[i-1]
		default:
			if c.prices[i] = v.Decimal.Coefficient(); v.Decimal.Exponent() != c.exponent {
				c.prices[i] = v.Decimal.Shift(-c.exponent).BigInt()
			}
			whole, _ := c.prices[i].Float64()
			c.approximate[i] = whole * scale
		}
	}
	return c
}

// times returns the sum of each amount, in a profile's units, times the price of its slot, from a slot on.
func (c *curve) times(amounts []int64, from int) decimal.Decimal {
	var sum, amount, product big.Int
	for i, a := range amounts {
		if p := c.prices[from+i]; a != 0 && p != nil {
			sum.Add(&sum, product.Mul(amount.SetInt64(a), p))
		}
	}
	return decimal.NewFromBigInt(&sum, c.exponent-meter.ProfilePlaces)
}

func slotOf(span calendar.Span, t time.Time) int { return int(t.Sub(span.From) / meter.Slot) }

// ownCurve returns the part of a tariff's price of energy that is not the market's.
func ownCurve(spec *Spec, zone *time.Location, span calendar.Span) *curve {
	shift := perKWh[strings.ToLower(spec.Unit)]
	prices := []decimal.NullDecimal{decimal.NewNullDecimal(spec.Price.Decimal().Shift(shift).Add(spec.PerKWh.Decimal()))}
	for _, w := range spec.Windows {
		prices = append(prices, decimal.NewNullDecimal(w.Price.Decimal().Shift(shift).Add(spec.PerKWh.Decimal())))
	}
	values := slices.Repeat(prices[:1], slotOf(span, span.To))
	for i := 0; i < len(values) && len(spec.Windows) > 0; i++ {
		local := span.From.Add(time.Duration(i) * meter.Slot).In(zone)
		clock := local.Format("15:04")
		values[i] = prices[1+slices.IndexFunc(spec.Windows, func(w Window) bool { return w.holds(local, clock) })]
	}
	return curveOf(values)
}

// marketCurve returns a series' prices in a currency. A slot for which only some of the time has a price has none.
func (c *calculation) marketCurve(ctx context.Context, key, currency string, span calendar.Span) (*curve, error) {
	series, err := price.Find(c.series, key)
	if err != nil {
		return nil, err
	}
	found, err := c.prices.Prices(ctx, c.tenant, series, price.Query{Span: span, Currency: currency})
	values, shift, provisional := make([]decimal.NullDecimal, slotOf(span, span.To)), perKWh[strings.ToLower(series.Unit)], false
	for _, p := range found.Items {
		values[slotOf(span, p.From)], provisional = decimal.NullDecimal{Decimal: p.Value, Valid: !p.Partial}, provisional || p.Provisional
	}
	market := curveOf(values)
	market.exponent, market.provisional = market.exponent+shift, provisional
	for i := range market.approximate {
		market.approximate[i] *= math.Pow10(int(shift))
	}
	return market, err
}

// rates are all that one tariff needs over one span.
type rates struct {
	own, market *curve
	exchange    price.Exchange
}

// remember returns what fn gave for a key, calling it the first time.
func remember[K comparable, V any](known map[K]V, key K, fn func() (V, error)) (V, error) {
	v, found := known[key]
	if found {
		return v, nil
	}
	v, err := fn()
	known[key] = v
	return v, err
}

type rateKey struct {
	name, currency string
	from, to       int64
}

func (c *calculation) ratesOf(ctx context.Context, t *Tariff, g *group) (r rates, err error) {
	key := func(name, currency string) rateKey {
		return rateKey{name, currency, g.span.From.Unix(), g.span.To.Unix()}
	}
	r.own, _ = remember(c.curves, key(t.ID.String()+g.days.Zone.String(), ""), func() (*curve, error) { return ownCurve(&t.Spec, g.days.Zone, g.span), nil })
	var marketErr error
	if t.Spec.Series != "" {
		r.market, marketErr = remember(c.curves, key(t.Spec.Series, t.Spec.Currency), func() (*curve, error) { return c.marketCurve(ctx, t.Spec.Series, t.Spec.Currency, g.span) })
	}
	r.exchange, err = remember(c.exchanges, key("", t.Spec.Currency), func() (price.Exchange, error) {
		return c.prices.Exchange(ctx, c.series, t.Spec.Currency, c.Currency, g.span)
	})
	return r, cmp.Or(err, marketErr)
}
