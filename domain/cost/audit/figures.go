package audit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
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
	{cost.Supply, regexp.MustCompile(`(?i)supply|energ|electric|électric|elektřin|strom|\bgas\b|commodity|spot|arbeitspreis|silov|komodit|dodávk|fourniture|levering|elhandel|elpris`)},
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

// inOrder returns each of some kinds once, in the order of cost.Kinds.
func inOrder(kinds []cost.Kind) []cost.Kind {
	return slices.DeleteFunc(slices.Clone(cost.Kinds), func(k cost.Kind) bool { return !slices.Contains(kinds, k) })
}

// checkFigures sets the energy and the amount of one meter against its readings and tariffs. A period that
// seems to run from one reading's day to the next's, as 1 May to 1 June does, may leave its last day out.
func (e *examination) checkFigures(ctx context.Context, share invoice.Share) error {
	if share.PeriodEnd == share.PeriodStart || (share.PeriodStart[8:] != share.PeriodEnd[8:] && e.follows[share.MeterID].twice != 1 && !e.touched[share.MeterID]) {
		return e.checkDays(ctx, share)
	}
	before, shorter := slices.Clip(e.verdicts), share
	shorter.PeriodEnd = share.PeriodEnd.AddDays(-1)
	atStake := func() (sum decimal.Decimal) {
		for _, v := range e.verdicts {
			sum = sum.Add(v.AtStake.Decimal().Abs())
		}
		return sum
	}
	if err := e.checkDays(ctx, share); err != nil {
		return err
	}
	whole, wholeStake := e.verdicts, atStake()
	e.verdicts = before
	err := e.checkDays(ctx, shorter)
	if wholeStake.LessThan(atStake()) {
		e.verdicts = whole
	}
	return err
}

func (e *examination) checkDays(ctx context.Context, share invoice.Share) error {
	q := cost.Query{MeterID: share.MeterID, From: cost.Bound{Day: share.PeriodStart}, To: cost.Bound{Day: share.PeriodEnd.AddDays(1)}, Currency: e.Currency}
	c, unpriced := e.costs.Calculate(ctx, e.TenantID, q)
	err := unpriced
	if fault.KindOf(err) == fault.Invalid { // the energy needs no exchange rate
		q.EnergyOnly = true
		c, err = e.costs.Calculate(ctx, e.TenantID, q)
	}
	measured := decimal.NewFromInt(c.Measured).Shift(2).Div(decimal.NewFromInt(max(c.Seconds, 1)))
	why := ""
	switch {
	case err != nil && fault.KindOf(err) == fault.Internal:
		return err
	case err != nil:
		why = fmt.Sprintf("Its readings cannot be added up: %v.", err)
	case c.OnlyExport:
		why = "The meter has readings of production, and none of consumption."
	case measured.LessThan(e.tolerances.CoveragePercent.Decimal()):
		why = fmt.Sprintf("Readings in kWh cover only %s%% of the period, and %s%% are needed.", measured.Truncate(1), e.tolerances.CoveragePercent)
	}
	if why != "" {
		e.cannotAny(share.MeterID, why, Energy, Price)
		return nil
	}
	f := figures{examination: e, share: share, metered: c, measured: measured.Truncate(1)}
	if unpriced != nil {
		f.unpriced = unpriced.Error() + "."
	} else {
		f.price()
	}
	f.checkAmount(f.checkEnergy())
	return nil
}

// figures is the checks of one share.
type figures struct {
	*examination
	share    invoice.Share
	metered  cost.Cost
	measured decimal.Decimal // in percent of the period
	sum      charged         // of the tariffs that it bills
	how      string          // those are known
	unpriced string          // why no amount can be expected
}

// price works out what the tariffs that the invoice bills charge.
func (f *figures) price() {
	var kinds []cost.Kind
	kinds, f.how = f.billedKinds(f.share, f.metered.Parts)
	f.sum = add(f.metered.Parts, kinds)
	lacking := slices.IndexFunc(kinds, func(k cost.Kind) bool { return f.sum.kinds[k] < daysFrom(f.share.PeriodStart, f.share.PeriodEnd) })
	switch {
	case f.share.Net == "" && f.share.Gross == "":
		f.unpriced = "Its total is for several meters, and is not broken down."
	case len(kinds) == 0:
		f.unpriced = "The meter has no tariff for the period."
	case lacking >= 0:
		f.unpriced = fmt.Sprintf("It bills %s, and the meter has no such tariff for the whole period.", kinds[lacking])
	case f.sum.Unpriced:
		f.unpriced = "Some of its energy or fees cannot be priced. " + f.metered.Lacking(kinds...)
	}
}

// leeway is how far the time without readings may move a figure, down and up.
type leeway struct{ down, up decimal.Decimal }

// leeway lets each hour without readings be twice as extreme as any with them.
func (f *figures) leeway(of func(cost.Hour) float64) leeway {
	var least, most float64
	for _, h := range f.metered.Hours {
		least, most = min(least, of(h)), max(most, of(h))
	}
	hours := 2 * float64(f.metered.Seconds-f.metered.Measured) / 3600
	return leeway{decimal.NewFromFloat(least * hours).Round(3), decimal.NewFromFloat(most * hours).Round(3)}
}

// judge compares two figures. It also returns the figure within the leeway that is nearest to the billed.
func (l leeway) judge(billed, expected decimal.Decimal, percent, fixed invoice.Amount) (Result, decimal.Decimal) {
	if near(billed, expected, percent, fixed) {
		return Passed, expected
	}
	nearest := decimal.Min(decimal.Max(billed, expected.Add(l.down)), expected.Add(l.up))
	if near(billed, nearest, percent, fixed) {
		return CannotCheck, expected
	}
	return Flagged, nearest
}

const gapExplains = "Readings cover %s%% of the period, and those that are missing may explain the difference."

// checkEnergy returns, after a finding, the kWh that are billed too much.
func (f *figures) checkEnergy() (excess decimal.Decimal) {
	share, metered := f.share, f.metered.Energy
	if share.Energy == "" {
		f.cannot(Energy, share.MeterID, "It states no energy for this meter.")
		return excess
	}
	billed, how := share.Energy.Decimal(), "as the invoice states it"
	if share.EnergyDerived {
		how = "from its lines, where the same kWh on several lines count once"
	}
	outcome, expected := f.leeway(func(h cost.Hour) float64 { return h.Energy }).judge(billed, metered, f.tolerances.EnergyPercent, f.tolerances.EnergyKWh)
	v := Verdict{Check: Energy, Result: outcome, MeterID: share.MeterID, Billed: billed.String() + " kWh", Expected: expected.Round(3).String() + " kWh"}
	if outcome == CannotCheck {
		f.note(v, gapExplains, f.measured)
		return excess
	}
	also := ""
	if !expected.Equal(metered) {
		also = fmt.Sprintf(" The missing readings may add %s kWh, which are counted.", expected.Sub(metered).Round(3))
	}
	if outcome == Flagged {
		excess = billed.Sub(expected)
		switch {
		case f.unpriced == "" && !metered.IsZero():
			v.AtStake, also = stake(f.sum.withVAT(f.sum.Energy.Mul(excess).Div(metered))), also+" The difference is valued at the tariffs' mean price."
		case f.unpriced == "" && share.Gross != "":
			rest := share.Gross.Decimal().Sub(f.sum.Net()).Sub(f.sum.VAT).Sub(f.withVAT(f.surplus)).Sub(f.grossSurplus)
			v.AtStake, also = stake(rest), also+" All that is billed beyond the tariffs' fees is at stake."
		case !billed.IsZero() && share.Gross != "":
			v.AtStake, also = stake(share.Gross.Decimal().Mul(excess).Div(billed)), also+" The difference is valued at the invoice's mean price."
		}
	}
	f.note(v, "The billed energy is %s. The metered is the sum of the readings from %s to %s, which cover %s%% of that time.%s",
		how, share.PeriodStart, share.PeriodEnd, f.measured, also)
	return excess
}

// billedKinds returns the kinds of tariff that the invoice bills, and how that is known.
func (e *examination) billedKinds(share invoice.Share, parts []cost.Part) (kinds []cost.Kind, how string) {
	for _, p := range parts {
		if e.names(p.BilledBy, e.SupplierID) && !slices.Contains(kinds, p.Kind) {
			kinds = append(kinds, p.Kind)
		}
	}
	if len(kinds) > 0 {
		return kinds, "the tariffs name this supplier"
	}
	var all, unnamed decimal.Decimal
	for _, l := range e.Lines {
		if all = all.Add(l.Net.Decimal().Abs()); len(kindsOf([]invoice.Line{l})) == 0 {
			unnamed = unnamed.Add(l.Net.Decimal().Abs())
		}
	}
	named := kindsOf(e.Lines)
	if len(named) > 0 && unnamed.Shift(1).LessThanOrEqual(all) {
		return named, "its lines name them"
	}
	var nearest decimal.Decimal
	for choice := 1; choice < 1<<len(cost.Kinds); choice++ {
		tried := slices.DeleteFunc(slices.Clone(cost.Kinds), func(k cost.Kind) bool {
			return choice>>slices.Index(cost.Kinds, k)&1 == 0 && !slices.Contains(named, k)
		})
		sum := add(parts, tried)
		if off := share.Gross.Decimal().Sub(sum.Net().Add(sum.VAT)).Abs(); len(sum.kinds) == len(tried) && (kinds == nil || off.LessThan(nearest)) {
			kinds, nearest = tried, off
		}
	}
	if kinds == nil {
		kinds = named
	}
	return kinds, "they come nearest, as its lines do not say all that it bills"
}

// charged is the sum of some parts.
type charged struct {
	cost.Part
	kinds map[cost.Kind]int // their days
	names []string
	ids   []uuid.UUID
}

// withVAT adds VAT at the parts' mean rate.
func (c charged) withVAT(net decimal.Decimal) decimal.Decimal {
	if c.Net().IsZero() {
		return net
	}
	return net.Add(c.VAT.Mul(net).Div(c.Net()))
}

func add(parts []cost.Part, kinds []cost.Kind) charged {
	sum := charged{kinds: map[cost.Kind]int{}}
	for _, p := range parts {
		if slices.Contains(kinds, p.Kind) {
			sum.Energy, sum.Fees, sum.VAT = sum.Energy.Add(p.Energy), sum.Fees.Add(p.Net().Sub(p.Energy)), sum.VAT.Add(p.VAT)
			sum.Export, sum.Fees, sum.ids = sum.Export.Add(p.Export), sum.Fees.Sub(p.Export), append(sum.ids, p.TariffID)
			sum.Unpriced, sum.kinds[p.Kind], sum.names = sum.Unpriced || p.Unpriced, sum.kinds[p.Kind]+p.Days, append(sum.names, p.Name+" "+cost.Cents(p.Net()).StringFixed(2))
		}
	}
	return sum
}

// exportPeak is how many times its mean an hour's export may be; a solar plant's noon comes near it.
const exportPeak = 10

// checkAmount leaves out the money that the findings on the energy and the totals have at stake.
func (f *figures) checkAmount(excess decimal.Decimal) {
	share, sum := f.share, f.sum
	if f.unpriced == "" && !excess.IsZero() && f.metered.Energy.IsZero() {
		f.unpriced = "No energy was metered, so the billed kWh have no price. The finding on the energy has their money."
	}
	if f.unpriced != "" {
		f.cannot(Price, share.MeterID, "%s", f.unpriced)
		return
	}
	room := f.leeway(func(h cost.Hour) float64 { return h.Cost })
	room.down = room.down.Add(sum.Export.Mul(decimal.NewFromInt(exportPeak * (f.metered.Seconds - f.metered.Measured))).Div(decimal.NewFromInt(f.metered.Measured)))
	judge := func(l leeway, billed, expected decimal.Decimal) (Result, decimal.Decimal) {
		return l.judge(billed, expected, f.tolerances.AmountPercent, f.tolerances.Amount)
	}
	net, also := sum.Net(), ""
	if !excess.IsZero() {
		added := sum.Energy.Mul(excess).Div(f.metered.Energy)
		net, also = net.Add(added), fmt.Sprintf(" The kWh by which the billed energy differs add %s.", f.money(added))
	}
	if over := share.Net.Decimal().Sub(net); !f.surplus.IsZero() && over.Sub(f.surplus).Abs().LessThan(over.Abs()) {
		net, also = net.Add(f.surplus), also+fmt.Sprintf(" The %s by which its total differs from its lines are added.", f.money(f.surplus))
	}
	billed, basis := share.Net.Decimal(), "before VAT"
	outcome, expected := judge(room, billed, net)
	atStake, unmoved := f.withVAT(billed.Sub(expected)), net
	if share.Net == "" || (share.Gross != "" && outcome == Passed) {
		billed, basis, unmoved = share.Gross.Decimal(), "with VAT", sum.Net().Add(sum.VAT).Add(sum.withVAT(net.Sub(sum.Net())))
		if over := billed.Sub(unmoved); over.Sub(f.grossSurplus).Abs().LessThan(over.Abs()) {
			unmoved, also = unmoved.Add(f.grossSurplus), also+fmt.Sprintf(" The %s by which its total differs from net plus VAT are added.", f.money(f.grossSurplus))
		}
		outcome, expected = judge(leeway{sum.withVAT(room.down), sum.withVAT(room.up)}, billed, unmoved)
		atStake = billed.Sub(expected)
		if outcome != Passed && !slices.ContainsFunc(sum.ids, func(id uuid.UUID) bool { return f.tariffs[id].VATRate != "" }) {
			f.cannot(Price, share.MeterID, "It bills %s with VAT, and the tariffs state no VAT rate. Enter one, or 0 if none is due.", f.money(billed))
			return
		}
	}
	v := Verdict{Check: Price, Result: outcome, MeterID: share.MeterID, Billed: f.money(billed), Expected: f.money(expected), AtStake: stake(atStake)}
	if outcome == CannotCheck {
		f.note(v, gapExplains, f.measured)
		return
	}
	if !expected.Equal(unmoved) {
		also += fmt.Sprintf(" The missing readings may add %s, which are counted.", f.money(expected.Sub(unmoved)))
	}
	f.note(v, "Both are %s. The readings were priced under these tariffs, since %s: %s, before VAT.%s", basis, f.how, strings.Join(sum.names, "; "), also)
}
