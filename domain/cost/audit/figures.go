package audit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

// lineWords tell what a line bills, in English, German, Czech, French, Spanish, Dutch, Danish and Swedish. The first that matches holds.
var lineWords = []struct {
	kind  cost.Kind
	words *regexp.Regexp
}{
	{cost.Tax, regexp.MustCompile(`(?i)\btax(es?)?\b|levy|excise|steuer|umlage|abgabe|\bdaň|accise|impuesto|belasting|afgift|skatt`)},
	{cost.Grid, regexp.MustCompile(`(?i)grid|network|distribu|transmi|transport|netz|jistič|systémové|acheminement|peaje|netbeheer|nettarif|elnät|överföring`)},
	{cost.Supply, regexp.MustCompile(`(?i)supply|energ|commodity|spot|arbeitspreis|silov|komodit|dodávk|fourniture|levering|elhandel|elpris`)},
}

// kindsOf returns the kinds of tariff that some lines name.
func kindsOf(lines []invoice.Line) (kinds []cost.Kind) {
	for _, l := range lines {
		for _, w := range lineWords {
			if w.words.MatchString(l.Text) {
				if !slices.Contains(kinds, w.kind) {
					kinds = append(kinds, w.kind)
				}
				break
			}
		}
	}
	return kinds
}

// checkFigures sets the energy and the amount of one meter against its readings and tariffs.
func (e *examination) checkFigures(ctx context.Context, share invoice.Share) error {
	q := cost.Query{MeterID: share.MeterID, From: cost.Bound{Day: share.PeriodStart}, To: cost.Bound{Day: share.PeriodEnd.AddDays(1)}, Currency: e.Currency}
	c, unpriced := e.Costs.Calculate(ctx, e.TenantID, q)
	err := unpriced
	if fault.KindOf(err) == fault.Invalid { // the energy needs no exchange rate
		q.EnergyOnly = true
		c, err = e.Costs.Calculate(ctx, e.TenantID, q)
	}
	measured := decimal.NewFromInt(c.Measured).Shift(2).Div(decimal.NewFromInt(max(c.Seconds, 1)))
	why := ""
	switch {
	case err != nil && fault.KindOf(err) == fault.Internal:
		return err
	case err != nil:
		why = fmt.Sprintf("Its readings cannot be added up: %v.", err)
	case measured.LessThan(e.tolerances.CoveragePercent.Decimal()):
		why = fmt.Sprintf("Readings in kWh cover only %s%% of the period, and %s%% are needed.", measured.Truncate(1), e.tolerances.CoveragePercent)
	}
	if why != "" {
		e.cannot(Energy, share.MeterID, "%s", why)
		e.cannot(Price, share.MeterID, "%s", why)
		return nil
	}
	excess := e.checkEnergy(share, c, measured)
	if unpriced != nil {
		e.cannot(Price, share.MeterID, "%v.", unpriced)
		return nil
	}
	return e.checkAmount(ctx, share, c, excess)
}

// checkEnergy returns, after a finding, the share by which the billed energy is more than the metered.
func (e *examination) checkEnergy(share invoice.Share, c cost.Cost, measured decimal.Decimal) (excess decimal.Decimal) {
	if share.Energy == "" {
		e.cannot(Energy, share.MeterID, "It states no energy for this meter.")
		return excess
	}
	billed, how := share.Energy.Decimal(), "as the invoice states it"
	if share.EnergyDerived {
		how = "from its lines, where the same kWh on several lines count once"
	}
	v := Verdict{
		Check: Energy, Result: result(near(billed, c.Energy, e.tolerances.EnergyPercent, e.tolerances.EnergyKWh)), MeterID: share.MeterID,
		Billed: billed.String() + " kWh", Expected: c.Energy.Round(3).String() + " kWh",
	}
	if !billed.IsZero() && share.Gross != "" {
		v.AtStake = stake(share.Gross.Decimal().Mul(billed.Sub(c.Energy)).Div(billed))
	}
	e.note(v, "The billed energy is %s. The metered is the sum of the readings from %s to %s, which cover %s%% of that time. The difference is valued at the invoice's mean price.",
		how, share.PeriodStart, share.PeriodEnd, measured.Truncate(1))
	if v.Result == Flagged && !c.Energy.IsZero() {
		excess = billed.Sub(c.Energy).Div(c.Energy)
	}
	return excess
}

// billedKinds returns the kinds of tariff that the invoice bills, and how that is known.
func (e *examination) billedKinds(ctx context.Context, share invoice.Share, parts []cost.Part) (kinds []cost.Kind, how string, err error) {
	supplier, err := e.Invoices.Supplier(ctx, e.TenantID, e.SupplierID)
	for _, p := range parts {
		if supplier.KnownAs(p.BilledBy) && !slices.Contains(kinds, p.Kind) {
			kinds = append(kinds, p.Kind)
		}
	}
	if err != nil || len(kinds) > 0 {
		return kinds, "the tariffs name this supplier", err
	}
	if kinds = kindsOf(e.Lines); len(kinds) > 0 {
		return kinds, "its lines name them", nil
	}
	var nearest decimal.Decimal
	for choice := 1; choice < 1<<len(cost.Kinds); choice++ {
		tried := slices.DeleteFunc(slices.Clone(cost.Kinds), func(k cost.Kind) bool { return choice>>slices.Index(cost.Kinds, k)&1 == 0 })
		sum := add(parts, tried)
		if off := share.Gross.Decimal().Sub(sum.Net().Add(sum.VAT)).Abs(); len(sum.kinds) == len(tried) && (kinds == nil || off.LessThan(nearest)) {
			kinds, nearest = tried, off
		}
	}
	return kinds, "they come nearest, as nothing says which it bills", nil
}

// charged is the sum of some parts.
type charged struct {
	cost.Part
	kinds map[cost.Kind]int // their days
	names []string
}

func add(parts []cost.Part, kinds []cost.Kind) charged {
	sum := charged{kinds: map[cost.Kind]int{}}
	for _, p := range parts {
		if slices.Contains(kinds, p.Kind) {
			sum.Energy, sum.Fees, sum.VAT = sum.Energy.Add(p.Energy), sum.Fees.Add(p.Net().Sub(p.Energy)), sum.VAT.Add(p.VAT)
			sum.Unpriced, sum.kinds[p.Kind], sum.names = sum.Unpriced || p.Unpriced, sum.kinds[p.Kind]+p.Days, append(sum.names, p.Name+" "+cost.Cents(p.Net()).StringFixed(2))
		}
	}
	return sum
}

func (e *examination) checkAmount(ctx context.Context, share invoice.Share, c cost.Cost, excess decimal.Decimal) error {
	kinds, how, err := e.billedKinds(ctx, share, c.Parts)
	if err != nil {
		return err
	}
	sum := add(c.Parts, kinds)
	lacking := slices.IndexFunc(kinds, func(k cost.Kind) bool { return sum.kinds[k] < daysFrom(share.PeriodStart, share.PeriodEnd) })
	why := ""
	switch {
	case share.Net == "" && share.Gross == "":
		why = "Its total is for several meters, and is not broken down."
	case len(kinds) == 0:
		why = "The meter has no tariff for the period."
	case lacking >= 0:
		why = fmt.Sprintf("It bills %s, and the meter has no such tariff for the whole period.", kinds[lacking])
	case sum.Unpriced && c.CoverageOf(kinds...).Shift(2).LessThan(e.tolerances.CoveragePercent.Decimal()):
		why = fmt.Sprintf("Only %s%% of the period can be priced. %s", c.CoverageOf(kinds...).Shift(2), c.Lacking(kinds...))
	}
	if why != "" {
		e.cannot(Price, share.MeterID, "%s", why)
		return nil
	}
	// The energy's own finding has the money for the kWh that differ, so they count here as billed.
	net, also := sum.Net().Add(sum.Energy.Mul(excess)), ""
	if !excess.IsZero() {
		also = fmt.Sprintf(" The kWh by which the billed energy differs add %s.", e.money(sum.Energy.Mul(excess)))
	}
	// So has the finding on the totals, if the lines alone are right.
	if !e.surplus.IsZero() && near(share.Net.Decimal().Sub(e.surplus), net, e.tolerances.AmountPercent, e.tolerances.Amount) {
		net, also = net.Add(e.surplus), also+fmt.Sprintf(" The %s by which its total differs from its lines are added.", e.money(e.surplus))
	}
	gross := net
	if !sum.Net().IsZero() {
		gross = net.Add(sum.VAT.Mul(net).Div(sum.Net()))
	}
	passes := func(billed invoice.Amount, expected decimal.Decimal) bool {
		return near(billed.Decimal(), expected, e.tolerances.AmountPercent, e.tolerances.Amount)
	}
	billed, expected, basis := share.Net, net, "before VAT"
	atStake := e.withVAT(billed.Decimal().Sub(net))
	if share.Net == "" || (share.Gross != "" && !sum.VAT.IsZero() && passes(share.Net, net)) {
		billed, expected, basis, atStake = share.Gross, gross, "with VAT", share.Gross.Decimal().Sub(gross)
	}
	e.note(Verdict{Check: Price, Result: result(passes(billed, expected)), MeterID: share.MeterID, Billed: e.money(billed.Decimal()), Expected: e.money(expected), AtStake: stake(atStake)},
		"Both are %s. The readings were priced under these tariffs, since %s: %s, before VAT.%s", basis, how, strings.Join(sum.names, "; "), also)
	return nil
}
