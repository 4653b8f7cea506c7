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
)

// examination is the checks of one invoice.
type examination struct {
	*Service
	*invoice.Invoice
	tolerances Tolerances
	verdicts   []Verdict
	surplus    decimal.Decimal // of the net total over the lines, where that is a finding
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

func (e *examination) run(ctx context.Context) error {
	e.checkTotals()
	twin, err := e.checkDuplicate(ctx)
	why := ""
	switch {
	case err != nil || twin: // all its money is at stake already
		return err
	case e.Kind != invoice.Regular:
		why = "It bills money in advance, and no energy."
	case e.CreditNote:
		why = "It is a credit note."
	case len(e.Shares) == 0:
		why = "It matches no meter."
	}
	if why != "" {
		for _, check := range []Check{Energy, Price, Period} {
			e.cannot(check, uuid.Nil, "%s", why)
		}
		return nil
	}
	for _, share := range e.Shares {
		if share.PeriodStart == "" || share.PeriodEnd < share.PeriodStart {
			for _, check := range []Check{Energy, Price, Period} {
				e.cannot(check, share.MeterID, "It states no period. Enter one, or give its supplier a pattern that reads it.")
			}
		} else if err := cmp.Or(e.checkFigures(ctx, share), e.checkPeriod(ctx, share)); err != nil {
			return err
		}
	}
	return nil
}

func (e *examination) checkTotals() {
	var lines decimal.Decimal
	for _, l := range e.Lines {
		lines = lines.Add(l.Net.Decimal())
	}
	sum, allowed := e.Net.Decimal().Add(e.VAT.Decimal()), e.tolerances.Amount
	switch stated := func(l invoice.Line) bool { return l.Net != "" }; {
	case e.Net != "" && !near(e.Gross.Decimal(), sum, "", allowed):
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

// neighbour is another invoice of the supplier, with its share of one meter.
type neighbour struct {
	ID                     uuid.UUID
	Number                 string
	CreditNote             bool
	PeriodStart, PeriodEnd calendar.Date
	Lines                  []invoice.Line `bun:",type:jsonb"`
}

// checkDuplicate looks for an invoice that came earlier with the same total, meters and period, or without a period the same date.
func (e *examination) checkDuplicate(ctx context.Context) (bool, error) {
	const shares = "(SELECT array_agg((meter_id, period_start, period_end) ORDER BY meter_id) FROM invoice_shares WHERE invoice_id = %s.id)"
	var twins []neighbour
	err := e.DB.NewRaw(`
		SELECT o.id, o.number FROM invoices i JOIN invoices o ON (o.supplier_id, o.gross, o.currency, o.kind, o.credit_note) = (i.supplier_id, i.gross, i.currency, i.kind, i.credit_note)
		AND (o.period_start, o.period_end) IS NOT DISTINCT FROM (i.period_start, i.period_end) AND (i.period_start IS NOT NULL OR o.issued_on = i.issued_on)
		AND (i.status = ?1 OR o.delivery_points = i.delivery_points)
		WHERE i.id = ?0 AND o.id < i.id AND o.number_key <> i.number_key AND o.status IN (?1, ?2) AND i.gross <> 0
		AND `+fmt.Sprintf(shares, "o")+" IS NOT DISTINCT FROM "+fmt.Sprintf(shares, "i")+`
		AND NOT EXISTS (SELECT FROM invoices c WHERE c.supplier_id = i.supplier_id AND c.gross IN (i.gross, -i.gross) AND c.credit_note AND NOT i.credit_note AND c.issued_on >= o.issued_on)
		ORDER BY o.id LIMIT 1`, e.ID, invoice.Matched, invoice.Unmatched).Scan(ctx, &twins)
	if err != nil || len(twins) == 0 {
		e.note(Verdict{Check: Duplicate, Result: Passed}, "No earlier invoice of this supplier has the same total, meters and period.")
		return false, err
	}
	e.note(Verdict{
		Check: Duplicate, Result: Flagged, OtherID: twins[0].ID, Billed: e.money(e.Gross.Decimal()), Expected: e.money(decimal.Zero), AtStake: stake(cmp.Or(e.CostGross, e.Gross).Decimal()),
	}, "Invoice %s has the same supplier, total, meters and period or date, and no credit note cancels either.", twins[0].Number)
	return true, nil
}

// checkPeriod sets a period against that of the supplier's invoice before it. One that starts on the other's last day only touches it.
func (e *examination) checkPeriod(ctx context.Context, share invoice.Share) error {
	var earlier []neighbour
	err := e.DB.NewRaw(`
		SELECT i.id, number, credit_note, s.period_start, s.period_end, lines FROM invoice_shares s JOIN invoices i ON i.id = invoice_id
		WHERE meter_id = ?0 AND s.supplier_id = ?1 AND kind = ?2 AND s.period_end IS NOT NULL
		AND ((s.period_start, i.id) < (?3, ?4) OR (credit_note AND s.period_start <= ?5))
		ORDER BY s.period_end DESC, i.id LIMIT 20`, share.MeterID, e.SupplierID, invoice.Regular, share.PeriodStart, e.ID, share.PeriodEnd).Scan(ctx, &earlier)
	if err != nil {
		return err
	}
	own := kindsOf(e.Lines)
	i := slices.IndexFunc(earlier, func(n neighbour) bool { // a supplier may bill energy and the grid apart
		theirs := kindsOf(n.Lines)
		return !n.CreditNote && (len(own) == 0 || len(theirs) == 0 || slices.ContainsFunc(own, func(k cost.Kind) bool { return k != cost.Tax && slices.Contains(theirs, k) }))
	})
	if i < 0 {
		e.cannot(Period, share.MeterID, "It is this supplier's first invoice for the meter.")
		return nil
	}
	before := earlier[i]
	v := Verdict{Check: Period, Result: Flagged, MeterID: share.MeterID, OtherID: before.ID, Billed: "from " + string(share.PeriodStart), Expected: "from " + string(before.PeriodEnd.AddDays(1))}
	worth := func(days int) invoice.Amount {
		return stake(share.Gross.Decimal().Mul(decimal.NewFromInt(int64(days))).Div(decimal.NewFromInt(int64(daysFrom(share.PeriodStart, share.PeriodEnd)))))
	}
	twice := daysFrom(share.PeriodStart, min(before.PeriodEnd, share.PeriodEnd))
	credited := slices.ContainsFunc(earlier, func(n neighbour) bool { return n.CreditNote && n.PeriodEnd >= share.PeriodStart })
	switch {
	case twice < 0:
		v.AtStake = worth(twice)
		e.note(v, "Invoice %s ended on %s, so %d days are not billed. They are valued at this invoice's daily mean.", before.Number, before.PeriodEnd, -twice)
	case twice > 1 && !credited:
		v.AtStake = worth(twice)
		e.note(v, "Invoice %s runs to %s, so %d days are billed twice. They are valued at this invoice's daily mean.", before.Number, before.PeriodEnd, twice)
	default:
		v.Result = Passed
		e.note(v, "It follows invoice %s, or a credit note covers what both bill.", before.Number)
	}
	return nil
}
