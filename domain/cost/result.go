package cost

import (
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// Cost is what some meters' energy cost. Its figures are exact: round them with Cents, once, to show them.
type Cost struct {
	Span     calendar.Span
	Currency string
	Meters   int
	Sum
	Days  []Day  // in order
	Parts []Part // by kind and name
	Hours []Hour // each hour from Span.From on
	// Market is what the energy that was bought under market tariffs would have cost at the market's own prices.
	Market Market
	// Spread is the length of the longest reading that was spread evenly over quarter hours; zero if none was.
	Spread time.Duration
	// Provisional says that a price in it may still change.
	Provisional bool
	// OnlyExport says that a meter has readings of production, and none of consumption.
	OnlyExport bool
	// Gaps say why the coverage is lower than the share of the time that has readings.
	Gaps []Gap
}

// Sum is the cost of some time.
type Sum struct {
	Energy, Exported decimal.Decimal // in kWh, as far as there are readings
	Net, VAT         decimal.Decimal
	// The seconds of all meters, those with readings, and those that also have each of their meter's kinds of tariff, and all that these need.
	Seconds, Measured, Covered int64
}

// Total returns the cost with VAT.
func (s Sum) Total() decimal.Decimal { return s.Net.Add(s.VAT) }

// Coverage returns the share of the time whose energy is in the cost. It is rounded down, so that 1 means all of it.
func (s Sum) Coverage() decimal.Decimal {
	share, _ := decimal.NewFromInt(s.Covered).QuoRem(decimal.NewFromInt(max(s.Seconds, 1)), 4)
	return share
}

// Plus returns the sum of two times.
func (s Sum) Plus(o Sum) Sum {
	return Sum{s.Energy.Add(o.Energy), s.Exported.Add(o.Exported), s.Net.Add(o.Net), s.VAT.Add(o.VAT), s.Seconds + o.Seconds, s.Measured + o.Measured, s.Covered + o.Covered}
}

// Day is one day of each meter's own calendar.
type Day struct {
	Date calendar.Date
	Sum
}

// Part is what one tariff charged. Export is what it paid, as a negative amount.
type Part struct {
	TariffID                            uuid.UUID
	Name                                string
	Kind                                Kind
	BilledBy                            string
	Days                                int // on which it held, for each group of meters
	Energy, Export, Fees, Capacity, VAT decimal.Decimal
	// Unpriced says that for some of its time a price, an exchange rate or a meter's capacity is missing.
	Unpriced bool
}

// Net returns all that the tariff charged, before VAT.
func (p Part) Net() decimal.Decimal { return decimal.Sum(p.Energy, p.Export, p.Fees, p.Capacity) }

// Hour is for charts and for finding the dearest hours, and so only approximate.
type Hour struct {
	Energy, Cost float64 // kWh, and its price before VAT and fees
	Measured     bool
	// MarketPrice is for a kWh in the first market that a tariff follows, if HasMarketPrice.
	MarketPrice    float64
	HasMarketPrice bool
}

// Market sets consumption against the market's prices, over the time that has both.
type Market struct {
	Energy decimal.Decimal // in kWh
	// Paid is the energy at each quarter hour's price, and Flat as if it had been used evenly over each meter's measured time.
	Paid, Flat float64
}

// divisionPlaces is how finely a fee is divided over its days.
const divisionPlaces = 24

// Cents rounds an amount to two places, half away from zero. The first step undoes what dividing a fee has left.
func Cents(d decimal.Decimal) decimal.Decimal { return d.Round(divisionPlaces - 8).Round(2) }
