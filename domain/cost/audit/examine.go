package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// examination is the checks of one invoice.
type examination struct {
	*entry
	terms
	costs    *cost.Service
	verdicts []Verdict
	// What the finding on the totals has at stake: of the net total over the lines, and of the gross total over net and VAT.
	surplus, grossSurplus decimal.Decimal
}

func (e *examination) note(v Verdict, format string, args ...any) {
	v.InvoiceID, v.Currency, v.Explanation = e.ID, e.Currency, fmt.Sprintf(format, args...)
	if v.Result != Flagged {
		v.AtStake = ""
	}
	e.verdicts = append(e.verdicts, v)
}

func (e *examination) cannot(check Check, meterID uuid.UUID, format string, args ...any) {
	e.note(Verdict{Check: check, Result: CannotCheck, MeterID: meterID}, format, args...)
}

func result(passed bool) Result { return map[bool]Result{true: Passed, false: Flagged}[passed] }

func stake(d decimal.Decimal) invoice.Amount { return invoice.Money(cost.Cents(d)) }

func (e *examination) money(d decimal.Decimal) string { return string(stake(d)) + " " + e.Currency }

func near(billed, expected decimal.Decimal, percent, fixed invoice.Amount) bool {
	return billed.Sub(expected).Abs().LessThanOrEqual(decimal.Max(fixed.Decimal(), expected.Abs().Mul(percent.Decimal()).Shift(-2)))
}

func daysFrom(first, last calendar.Date) int {
	return int(last.In(time.UTC).Sub(first.In(time.UTC))/(24*time.Hour)) + 1
}

func (e *examination) cannotAny(meterID uuid.UUID, why string, checks ...Check) {
	for _, check := range checks {
		e.cannot(check, meterID, "%s", why)
	}
}

func (e *examination) run(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	e.checkDuplicate()
	switch {
	case e.twin != nil:
		e.cannotAny(uuid.Nil, "It repeats invoice "+e.twin.Number+", which is checked in its place. All its money is at stake already.", Totals, Energy, Price, Period)
		return nil
	case e.cancelledBy != nil:
		e.cannotAny(uuid.Nil, "Credit note "+e.cancelledBy.Number+" cancels it.", Totals, Energy, Price, Period)
		return nil
	}
	e.checkTotals()
	switch {
	case e.Kind != invoice.Regular:
		e.cannotAny(uuid.Nil, "It bills money in advance, and no energy.", Energy, Price, Period)
		return nil
	case e.CreditNote:
		e.cannotAny(uuid.Nil, "It is a credit note.", Energy, Price, Period)
		return nil
	case len(e.Shares) == 0:
		e.cannotAny(uuid.Nil, "It matches no meter.", Energy, Price, Period, Overdue)
	}
	for _, share := range e.Shares {
		if !dated(share) {
			e.cannotAny(share.MeterID, "It states no period. Enter one, or give its supplier a pattern that reads it.", Energy, Price, Period, Overdue)
			continue
		}
		if err := e.checkFigures(ctx, share); err != nil {
			return err
		}
		e.checkPeriod(share)
	}
	return nil
}

// others returns the invoices on which its verdicts rest.
func (e *examination) others() []uuid.UUID {
	ids := slices.Clone(e.credits)
	for _, v := range e.verdicts {
		if v.OtherID != uuid.Nil {
			ids = append(ids, v.OtherID)
		}
	}
	return ids
}

func (e *examination) checkTotals() {
	var lines decimal.Decimal
	for _, l := range e.Lines {
		lines = lines.Add(l.Net.Decimal())
	}
	sum, allowed := e.Net.Decimal().Add(e.VAT.Decimal()), e.tolerances.Amount
	switch stated := func(l invoice.Line) bool { return l.Net != "" }; {
	case e.Net != "" && !near(e.Gross.Decimal(), sum, "", allowed):
		if len(e.Shares) == 1 {
			e.grossSurplus = e.Gross.Decimal().Sub(sum)
		}
		e.note(Verdict{Check: Totals, Result: Flagged, Billed: e.money(e.Gross.Decimal()), Expected: e.money(sum), AtStake: stake(e.Gross.Decimal().Sub(sum))},
			"The gross total is not the net total plus VAT.")
	case !slices.ContainsFunc(e.Lines, stated):
		e.cannot(Totals, uuid.Nil, "It has no lines with amounts.")
	default:
		total, lines := cmp.Or(e.Net, e.Gross).Decimal(), lines.Add(e.Adjustments.Decimal())
		if e.CreditNote { // its lines may have either sign
			total, lines = total.Abs().Neg(), lines.Abs().Neg()
		}
		if e.Net == "" && !near(total, lines, "", allowed) {
			e.cannot(Totals, uuid.Nil, "It states no net total, and its lines may be without VAT.")
			return
		}
		if len(e.Shares) == 1 && !near(total, lines, "", allowed) {
			e.surplus = total.Sub(lines)
		}
		e.note(Verdict{
			Check: Totals, Result: result(near(total, lines, "", allowed)), Billed: e.money(total), Expected: e.money(lines), AtStake: stake(e.withVAT(total.Sub(lines))),
		}, "The net total is set against the sum of the %d lines, with the allowances and charges on the whole invoice.", len(e.Lines))
	}
}

// withVAT adds VAT at the invoice's own mean rate.
func (e *examination) withVAT(net decimal.Decimal) decimal.Decimal {
	if e.Net.Decimal().IsZero() {
		return net
	}
	return net.Mul(e.Gross.Decimal()).Div(e.Net.Decimal())
}

func (e *examination) checkDuplicate() {
	if e.twin == nil {
		e.note(Verdict{Check: Duplicate, Result: Passed}, "No earlier invoice of this supplier has the same total, meters and period, or a credit note cancels one of the two.")
		return
	}
	e.note(Verdict{
		Check: Duplicate, Result: Flagged, OtherID: e.twin.ID, Billed: e.money(e.Gross.Decimal()), Expected: e.money(decimal.Zero), AtStake: stake(cmp.Or(e.CostGross, e.Gross).Decimal()),
	}, "Invoice %s has the same supplier, total, meters and period or date, and no credit note cancels either.", e.twin.Number)
}

// checkPeriod sets a period against that of the supplier's invoice before it. One that starts on the other's last day only touches it.
func (e *examination) checkPeriod(share invoice.Share) {
	next, found := e.follows[share.MeterID]
	if !found {
		e.cannot(Period, share.MeterID, "It is this supplier's first invoice for the meter.")
		return
	}
	number, end := next.before.Number, next.before.share.PeriodEnd
	v := Verdict{
		Check: Period, Result: Flagged, MeterID: share.MeterID, OtherID: next.before.ID,
		Billed: "from " + string(share.PeriodStart), Expected: "from " + string(end.AddDays(1)), AtStake: stake(worth(share, next.twice)),
	}
	switch {
	case next.twice < 0:
		e.note(v, "Invoice %s ended on %s, so %d days are not billed. They are valued at this invoice's daily mean.", number, end, -next.twice)
	case next.twice <= 1:
		v.Result = Passed
		e.note(v, "It follows invoice %s.", number)
	case next.credit != nil:
		v.Result = Passed
		e.note(v, "Credit note %s is for the %d days that invoice %s bills too.", next.credit.Number, next.twice, number)
	default:
		e.note(v, "Invoice %s runs to %s, so %d days are billed twice. They are valued at this invoice's daily mean.", number, end, next.twice)
	}
}
