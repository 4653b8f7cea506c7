package cost

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// longestSpan bounds one calculation.
const longestSpan = 10 * 366 * 24 * time.Hour

// Query asks for a cost.
type Query struct {
	// MeterID is zero for all of the tenant's meters, less its sub-meters and water meters.
	MeterID uuid.UUID
	// From and To are each an instant, cut down to a quarter hour, or the beginning of a day of each meter's own calendar. To is excluded.
	From, To Bound
	// Currency is by default that of most of the tariffs.
	Currency string
	// Instead prices the same energy under this tariff, whatever its validity, in place of those of its kind.
	Instead uuid.UUID
	// EnergyOnly leaves all tariffs out.
	EnergyOnly bool
}

// Bound is a day, or else an instant.
type Bound struct {
	Day calendar.Date
	At  time.Time
}

func (b Bound) in(days price.Days) time.Time {
	if b.Day != "" {
		return days.At(b.Day, days.Start)
	}
	return b.At.UTC().Truncate(meter.Slot)
}

func (q Query) span(days price.Days) calendar.Span {
	return calendar.Span{From: q.From.in(days), To: calendar.Latest(q.From.in(days), q.To.in(days))}
}

func (q Query) check() error {
	var checks fault.Checks
	utc := price.Days{Zone: time.UTC}
	for name, b := range map[string]Bound{"from": q.From, "to": q.To} {
		checks.Require(b.in(utc).Year() >= 1970 && b.in(utc).Year() < 2200, name, "must be a date or an instant between 1970 and 2200")
	}
	if length := q.To.in(utc).Sub(q.From.in(utc)); checks.Err() == nil {
		checks.Require(length >= 0 && length <= longestSpan, "to", "must not be before from, and at most ten years after it")
	}
	return checks.Err()
}

// calculation gathers one Cost.
type calculation struct {
	*Service
	Cost
	tenant    tenant.ID
	series    []price.Series
	curves    map[rateKey]*curve
	exchanges map[rateKey]price.Exchange
	days      map[calendar.Date]Sum
	parts     map[uuid.UUID]*Part
	gaps      map[string]int // places in Gaps
}

// Calculate returns a cost. A currency that cannot be converted is an Invalid fault.
func (s *Service) Calculate(ctx context.Context, t tenant.ID, q Query) (Cost, error) {
	if err := q.check(); err != nil {
		return Cost{}, err
	}
	groups, err := s.groups(ctx, t, q)
	series, seriesErr := s.prices.List(ctx, t)
	if err = cmp.Or(err, seriesErr); err != nil {
		return Cost{}, err
	}
	c := &calculation{
		Service: s, tenant: t, series: series, curves: map[rateKey]*curve{}, exchanges: map[rateKey]price.Exchange{},
		days: map[calendar.Date]Sum{}, parts: map[uuid.UUID]*Part{}, gaps: map[string]int{},
	}
	c.Currency, c.Span = cmp.Or(strings.ToUpper(q.Currency), usualCurrency(groups)), q.span(price.Days{Zone: time.UTC})
	for i, g := range groups {
		if i == 0 {
			c.Span = g.span
		}
		c.Span = calendar.Span{From: calendar.Earliest(c.Span.From, g.span.From), To: calendar.Latest(c.Span.To, g.span.To)}
	}
	c.Hours = make([]Hour, (slotOf(c.Span, c.Span.To)+3)/4)
	for _, g := range groups {
		if err := c.add(ctx, g); err != nil {
			return Cost{}, err
		}
	}
	for _, date := range slices.Sorted(maps.Keys(c.days)) {
		c.Days, c.Sum = append(c.Days, Day{date, c.days[date]}), c.Plus(c.days[date])
	}
	for _, part := range c.parts {
		c.Parts = append(c.Parts, *part)
	}
	slices.SortFunc(c.Parts, func(a, b Part) int {
		return cmp.Or(slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind), strings.Compare(a.Name, b.Name))
	})
	return c.Cost, nil
}

func usualCurrency(groups []*group) (usual string) {
	counts := map[string]int{}
	for _, g := range groups {
		for _, t := range g.tariffs {
			if counts[t.Spec.Currency] += len(g.members); counts[t.Spec.Currency] > counts[usual] {
				usual = t.Spec.Currency
			}
		}
	}
	return usual
}

// charge is one tariff of one group, ready to price days.
type charge struct {
	held
	rates
	*Part
	capacity decimal.Decimal // the monthly fee of all members
}

// add loads a group's prices while its readings are added up, and prices them day by day.
func (c *calculation) add(ctx context.Context, g *group) error {
	var profile *meter.Profile
	var loading errgroup.Group
	loading.Go(func() (err error) {
		profile, err = c.meters.Profile(ctx, c.tenant, g.flows, g.days.Zone, g.span)
		return err
	})
	first, last := g.days.Of(g.span.From), g.days.Of(g.span.To.Add(-time.Second))
	charges, err := c.charges(ctx, g, first, last)
	if err = cmp.Or(loading.Wait(), err); err != nil {
		return err
	}
	c.Meters, c.Spread = c.Meters+len(g.members), max(c.Spread, profile.Longest)
	c.OnlyExport = c.OnlyExport || slices.ContainsFunc(g.flows, func(f meter.Flow) bool { return f.Covers && f.Direction == meter.Production })
	for date := first; date <= last && !g.span.Empty(); date = date.AddDays(1) {
		c.days[date] = c.days[date].Plus(c.priceDay(g, profile, charges, date))
	}
	for _, ch := range charges {
		if ch.market != nil {
			c.addMarket(g, profile, ch)
		}
	}
	return nil
}

func (c *calculation) charges(ctx context.Context, g *group, first, last calendar.Date) (charges []*charge, err error) {
	for _, h := range g.tariffs {
		if h.first > last || h.last < first {
			continue
		}
		if c.parts[h.ID] == nil {
			c.parts[h.ID] = &Part{TariffID: h.ID, Name: h.Spec.Name, Kind: h.Spec.Kind, BilledBy: h.Spec.BilledBy}
		}
		ch := &charge{held: h, Part: c.parts[h.ID]}
		if ch.rates, err = c.ratesOf(ctx, h.Tariff, g); err != nil {
			return nil, err
		}
		for i := 0; i < len(g.members) && h.Spec.CapacityFee != ""; i++ {
			ch.capacity = ch.capacity.Add(g.members[i].capacity(h.Spec.CapacityUnit).Decimal().Mul(h.Spec.CapacityFee.Decimal()))
		}
		c.Provisional, charges = c.Provisional || (ch.market != nil && ch.market.provisional), append(charges, ch)
	}
	return charges, nil
}

// today is one day of one group.
type today struct {
	date          calendar.Date
	from          int // its first slot
	in, out       []int64
	unpriced      []kindSet       // the kinds that lack a price in each slot
	kWh           decimal.Decimal // in one of the flows' units
	share, meters decimal.Decimal // how much of the day lies within the span, and the number of meters
	hours         []Hour          // from the group's first slot on
	offset        int             // of that slot in its hour
}

func (c *calculation) priceDay(g *group, p *meter.Profile, charges []*charge, date calendar.Date) Sum {
	whole := g.days.Span(date, date)
	inside := whole.Within(g.span)
	from, to, before := slotOf(g.span, inside.From), slotOf(g.span, inside.To), slotOf(c.Span, g.span.From)
	d := today{
		date: date, from: from, in: p.In[from:to], out: p.Out[from:to], kWh: cmp.Or(g.kWhPerM3, "1").Decimal(), hours: c.Hours[before/4:], offset: before % 4,
		share: decimal.NewFromInt(int64(to-from)).DivRound(decimal.NewFromInt(int64(slotOf(whole, whole.To))), divisionPlaces), meters: decimal.NewFromInt(int64(len(g.members))),
	}
	sum := Sum{Energy: total(d.in).Mul(d.kWh), Exported: total(d.out).Mul(d.kWh), Seconds: int64(len(g.members)) * int64(inside.To.Sub(inside.From)/time.Second)}
	d.unpriced = make([]kindSet, to-from)
	// known is how long each slot has readings of export too, as far as any are awaited.
	known := func(i int) int64 {
		return min(p.Measured[from+i], int64(len(g.members))*int64(meter.Slot/time.Second)-p.Unexported[from+i])
	}
	lacksExport := false
	for i, seconds := range p.Measured[from:to] {
		lacksExport = lacksExport || known(i) < seconds
	}
	var holds, whollyKnown, paying kindSet
	for _, ch := range charges {
		if date < ch.first || ch.last < date {
			continue
		}
		kind := ch.Spec.Kind
		net, vat := ch.price(&d)
		ch.Days, holds, sum.Net, sum.VAT = ch.Days+1, holds|setOf(kind), sum.Net.Add(net), sum.VAT.Add(vat)
		if bit := setOf(kind); ch.Unpriced && slices.ContainsFunc(d.unpriced, func(s kindSet) bool { return s.covers(bit) }) {
			c.lack(g, date, kind, `price or exchange rate for "`+ch.Name+`" at some times`)
		}
		if lacksExport && (!ch.Spec.ExportPrice.Decimal().IsZero() || !ch.Spec.ExportFactor.Decimal().IsZero()) {
			ch.Unpriced, paying = true, paying|setOf(kind)
			c.lack(g, date, kind, "reading of exported energy at some times")
		}
		if g.members[0].lacksCapacity(ch.Tariff) {
			ch.Unpriced = true
			c.lack(g, date, kind, "capacity in "+ch.Spec.CapacityUnit+` for "`+ch.Name+`"`)
		} else {
			whollyKnown |= setOf(kind)
		}
	}
	c.lackTariffs(g, date, holds)
	kWh := d.kWh.InexactFloat64() / math.Pow10(meter.ProfilePlaces)
	count := func(priced kindSet, seconds int64) {
		if priced.covers(g.needs) {
			sum.Covered += seconds
		}
	}
	for i, seconds := range p.Measured[from:to] {
		priced := whollyKnown &^ d.unpriced[i]
		sum.Measured += seconds
		count(priced, known(i))
		count(priced&^paying, seconds-known(i))
		hour := &d.hours[(d.offset+from+i)/4]
		hour.Energy, hour.Measured = hour.Energy+float64(d.in[i])*kWh, hour.Measured || seconds > 0
	}
	return sum
}

// total adds up a profile's amounts.
func total(amounts []int64) decimal.Decimal {
	var high, low int64 // a day's sum can pass 64 bits
	for _, a := range amounts {
		high, low = high+a/1e9, low+a%1e9
	}
	return decimal.NewFromInt(high).Add(decimal.New(low, -meter.ProfilePlaces))
}

// price adds one day to the tariff's part, returns its net and VAT, and marks the slots for which a price is missing.
func (ch *charge) price(d *today) (net, vat decimal.Decimal) {
	spec := &ch.Spec
	rate, known := ch.exchange(d.date)
	in, out, factor := d.in, d.out, cmp.Or(spec.Factor, "1").Decimal()
	if !known || (ch.market != nil && slices.Contains(ch.market.prices[d.from:d.from+len(in)], nil)) {
		in, out, ch.Unpriced = slices.Clone(in), slices.Clone(out), true
		for i := range in {
			if !known || ch.market.prices[d.from+i] == nil {
				if d.unpriced[i], in[i] = d.unpriced[i]|setOf(spec.Kind), 0; spec.ExportFactor != "" {
					out[i] = 0
				}
			}
		}
	}
	energy := ch.own.times(in, d.from)
	export := total(out).Mul(spec.ExportPrice.Decimal().Shift(perKWh[strings.ToLower(spec.Unit)]))
	if ch.market != nil {
		energy, export = energy.Add(ch.market.times(in, d.from).Mul(factor)), export.Add(ch.market.times(out, d.from).Mul(spec.ExportFactor.Decimal()))
	}
	energy, export = energy.Mul(d.kWh).Mul(rate), export.Mul(d.kWh).Mul(rate).Neg()

	ofMonth := d.share.DivRound(decimal.NewFromInt(int64((d.date[:8]+"01").In(time.UTC).AddDate(0, 1, -1).Day())), divisionPlaces)
	fees := spec.PerDay.Decimal().Mul(d.share).Add(spec.PerMonth.Decimal().Mul(ofMonth)).Mul(d.meters).Mul(rate)
	capacity := ch.capacity.Mul(ofMonth).Mul(rate)
	taxed := decimal.Sum(energy, fees, capacity)
	if net = taxed.Add(export); spec.ExportVAT {
		taxed = net
	}
	vat = taxed.Mul(spec.VATRate.Decimal()).Shift(-2)
	ch.Energy, ch.Export, ch.Fees, ch.Capacity, ch.VAT = ch.Energy.Add(energy), ch.Export.Add(export), ch.Fees.Add(fees), ch.Capacity.Add(capacity), ch.VAT.Add(vat)

	scale, times := d.kWh.Mul(rate).InexactFloat64()/math.Pow10(meter.ProfilePlaces), factor.InexactFloat64()
	for i, amount := range in {
		each := ch.own.approximate[d.from+i]
		if ch.market != nil {
			each += ch.market.approximate[d.from+i] * times
		}
		d.hours[(d.offset+d.from+i)/4].Cost += float64(amount) * scale * each
	}
	return net, vat
}

// addMarket sets a group's consumption against the market that one of its tariffs follows.
func (c *calculation) addMarket(g *group, p *meter.Profile, ch *charge) {
	unit, before := cmp.Or(g.kWhPerM3, "1").Decimal(), slotOf(c.Span, g.span.From)
	var amount, paid, weighed, seconds float64
	for date := max(ch.first, g.days.Of(g.span.From)); date <= min(ch.last, g.days.Of(g.span.To.Add(-time.Second))); date = date.AddDays(1) {
		exact, known := ch.exchange(date)
		inside, rate := g.days.Span(date, date).Within(g.span), exact.InexactFloat64()
		for i := slotOf(g.span, inside.From); known && i < slotOf(g.span, inside.To); i++ {
			if ch.market.prices[i] == nil {
				continue
			}
			each := ch.market.approximate[i] * rate
			amount, paid, weighed, seconds = amount+float64(p.In[i]), paid+float64(p.In[i])*each, weighed+float64(p.Measured[i])*each, seconds+float64(p.Measured[i])
			if hour := &c.Hours[(before+i)/4]; !hour.HasMarketPrice && (before+i)%4 == 0 && i+4 <= len(p.In) && !slices.Contains(ch.market.prices[i:i+4], nil) {
				quarters := ch.market.approximate[i : i+4]
				hour.MarketPrice, hour.HasMarketPrice = (quarters[0]+quarters[1]+quarters[2]+quarters[3])/4*rate, true
			}
		}
	}
	if scale := unit.InexactFloat64() / math.Pow10(meter.ProfilePlaces); seconds > 0 {
		c.Market = Market{c.Market.Energy.Add(decimal.NewFromFloat(amount * scale).Round(3)), c.Market.Paid + paid*scale, c.Market.Flat + amount*scale*weighed/seconds}
	}
}
