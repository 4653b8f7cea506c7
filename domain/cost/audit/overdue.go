package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// A supplier may bill the grid apart from the rest, so each has its own habit. What is cancelled or repeated has none.
const gridStream, noStream = "grid", "none"

func (e *entry) stream() string {
	switch {
	case e.twin != nil || e.cancelledBy != nil:
		return noStream
	case slices.Equal(e.mainKinds(), []cost.Kind{cost.Grid}):
		return gridStream
	}
	return ""
}

// habit is how a supplier has billed a meter in one stream, with its last invoice.
type habit struct {
	InvoiceID, MeterID, SupplierID uuid.UUID
	Currency                       string
	Gross                          invoice.Amount
	Lines                          []invoice.Line `bun:",type:jsonb"`
	TariffIDs                      []uuid.UUID    `bun:"tariff_ids,array"`
	Resumed, LastStart, LastEnd    calendar.Date  // it has billed without a long pause since the first
	Periods, Length, Delay         int
}

// kinds returns what the supplier bills, in the order of cost.Kinds, as far as the tariffs or its lines tell.
func (h *habit) kinds(t terms) (kinds []cost.Kind) {
	for _, id := range h.TariffIDs {
		if t.names(t.tariffs[id].BilledBy, h.SupplierID) {
			kinds = append(kinds, t.tariffs[id].Kind)
		}
	}
	if len(kinds) == 0 {
		kinds = kindsOf(h.Lines)
	}
	return inOrder(kinds)
}

// verdict says whether the next invoice is late, given the habits of all the meter's suppliers.
func (h *habit) verdict(all []habit, t terms, today calendar.Date) Verdict {
	v := Verdict{Check: Overdue, Result: Passed, InvoiceID: h.InvoiceID, MeterID: h.MeterID, Currency: h.Currency}
	unclear := false
	for _, other := range all {
		if other.SupplierID == h.SupplierID && other.LastEnd > h.LastEnd && slices.ContainsFunc(kindsOf(h.Lines), func(k cost.Kind) bool {
			return k != cost.Tax && slices.Contains(kindsOf(other.Lines), k)
		}) {
			v.OtherID, v.Explanation = other.InvoiceID, "The supplier's other invoices have billed the same since."
			return v
		}
		if other.SupplierID == h.SupplierID || other.Resumed <= h.LastStart || other.LastEnd <= h.LastEnd {
			continue
		}
		own, theirs := h.kinds(t), other.kinds(t)
		if len(own) > 0 && slices.Contains(theirs, own[0]) {
			v.OtherID, v.Explanation = other.InvoiceID, fmt.Sprintf("Another supplier has billed the meter's %s since, so no further invoice is expected.", own[0])
			return v
		}
		unclear = unclear || len(own) == 0 || len(theirs) == 0
	}
	expected := h.LastEnd.AddDays(h.Length + h.Delay)
	usually := fmt.Sprintf("This supplier usually bills %d days of the meter, %d days after their end.", h.Length, h.Delay)
	switch {
	case h.Periods < 2:
		v.Result, v.Explanation = CannotCheck, "This supplier has billed the meter for one period only, which does not tell when the next invoice is due."
	case expected.AddDays(t.tolerances.GraceDays) >= today:
		v.Explanation = fmt.Sprintf("%s The next invoice is expected by %s.", usually, expected)
	case unclear:
		v.Result, v.Explanation = CannotCheck, "Another supplier has begun to bill the meter, and nothing says whether in this one's place. Name who bills each tariff."
	default:
		v.Result, v.Billed, v.Expected, v.AtStake = Flagged, "up to "+string(h.LastEnd), "the next invoice by "+string(expected), stake(h.Gross.Decimal().Neg())
		v.Explanation = usually + " The missing invoice is valued like the last."
	}
	return v
}

// overdue returns a verdict for each supplier's last invoice of each meter that meets a condition on meter_id.
func (s *Service) overdue(ctx context.Context, t tenant.ID, where string, args ...any) (verdicts []Verdict, err error) {
	var habits []habit
	err = s.DB.NewRaw(`
		WITH shares AS (
			SELECT s.*, i.issued_on, stream, s.period_start - lag(s.period_end) OVER (PARTITION BY meter_id, s.supplier_id, stream ORDER BY s.period_start) AS pause
			FROM invoice_shares s JOIN invoices i ON i.id = s.invoice_id JOIN invoice_audits a ON a.invoice_id = i.id
			WHERE s.tenant_id = ? AND ? AND kind = ? AND NOT credit_note AND s.period_end >= s.period_start AND stream <> ?),
		habits AS (
			SELECT meter_id, max(period_start) FILTER (WHERE pause IS NULL OR pause > 15) AS resumed, max(period_start) AS last_start,
				max(period_end) AS last_end, count(DISTINCT period_end) AS periods,
				percentile_disc(0.5) WITHIN GROUP (ORDER BY period_end - period_start + 1) AS length,
				greatest(percentile_disc(0.5) WITHIN GROUP (ORDER BY issued_on - period_end), 0) AS delay,
				(array_agg(invoice_id ORDER BY period_end DESC, invoice_id))[1] AS invoice_id, (array_agg(gross ORDER BY period_end DESC, invoice_id))[1] AS gross
			FROM shares GROUP BY meter_id, supplier_id, stream)
		SELECT h.*, supplier_id, currency, lines, ARRAY(SELECT tariff_id FROM meter_tariffs WHERE meter_id = h.meter_id) AS tariff_ids
		FROM habits h JOIN invoices i ON i.id = invoice_id ORDER BY meter_id, invoice_id`, t, s.DB.NewRaw(where, args...), invoice.Regular, noStream).Scan(ctx, &habits)
	if err != nil || len(habits) == 0 {
		return nil, err
	}
	terms, err := s.terms(ctx, t)
	byMeter := map[uuid.UUID][]habit{}
	for _, h := range habits {
		byMeter[h.MeterID] = append(byMeter[h.MeterID], h)
	}
	for _, h := range habits {
		verdicts = append(verdicts, h.verdict(byMeter[h.MeterID], terms, calendar.DateOf(s.Now())))
	}
	return verdicts, err
}

// findOverdue brings the findings on some meters up to date, and every six hours those on all.
func (s *Service) findOverdue(ctx context.Context, t tenant.ID, meters []uuid.UUID) error {
	var due []time.Time
	if err := s.DB.NewRaw("SELECT overdue_due_at FROM audit_settings WHERE tenant_id = ? AND overdue_due_at <= ?", t, s.Now()).Scan(ctx, &due); err != nil {
		return err
	}
	const where = "(? OR meter_id = ANY(?))"
	verdicts, err := s.overdue(ctx, t, where, len(due) > 0, pgdialect.Array(meters))
	if err != nil {
		return fmt.Errorf("look for overdue invoices: %w", err)
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) (err error) {
		if len(due) > 0 {
			_, err = tx.ExecContext(ctx, "UPDATE audit_settings SET overdue_due_at = ? WHERE tenant_id = ? AND overdue_due_at = ?", s.Now().Add(6*time.Hour), t, due[0])
		}
		return cmp.Or(err, s.reconcile(ctx, tx, t, verdicts, where+` AND "check" = ?`, len(due) > 0, pgdialect.Array(meters), Overdue))
	})
}
