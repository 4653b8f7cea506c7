package audit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// findOverdue flags each supplier that has billed a meter for two periods or more and has since fallen silent,
// unless another has begun to bill it. It goes by the usual length of a period, and the usual days until its invoice.
func (s *Service) findOverdue(ctx context.Context, t tenant.ID, tolerances Tolerances) error {
	var late []struct {
		InvoiceID, MeterID uuid.UUID
		Currency           string
		Gross              invoice.Amount
		LastEnd, Expected  calendar.Date
		Length, Delay      int
	}
	err := s.DB.NewRaw(`
		WITH habits AS (
			SELECT meter_id, max(s.period_end) AS last_end, max(min(s.period_start)) OVER (PARTITION BY meter_id) AS newest_start, count(DISTINCT s.period_end) AS periods,
				percentile_disc(0.5) WITHIN GROUP (ORDER BY s.period_end - s.period_start + 1) AS length,
				greatest(percentile_disc(0.5) WITHIN GROUP (ORDER BY issued_on - s.period_end), 0) AS delay,
				(array_agg(i.id ORDER BY s.period_end DESC, i.id))[1] AS invoice_id
			FROM invoice_shares s JOIN invoices i ON i.id = invoice_id
			WHERE s.tenant_id = ?0 AND kind = ?1 AND NOT credit_note AND s.period_end >= s.period_start GROUP BY meter_id, s.supplier_id)
		SELECT invoice_id, meter_id, currency, s.gross, last_end, last_end + length + delay AS expected, length, delay
		FROM habits JOIN invoice_shares s USING (invoice_id, meter_id) JOIN invoices i ON i.id = invoice_id
		WHERE periods > 1 AND newest_start < last_end AND last_end + length + delay + ?2 < ?3::date`,
		t, invoice.Regular, tolerances.GraceDays, calendar.DateOf(s.Now())).Scan(ctx, &late)
	if err != nil {
		return fmt.Errorf("look for overdue invoices: %w", err)
	}
	verdicts := make([]Verdict, len(late))
	for i, l := range late {
		verdicts[i] = Verdict{
			Check: Overdue, Result: Flagged, InvoiceID: l.InvoiceID, MeterID: l.MeterID, Currency: l.Currency,
			Billed: "up to " + string(l.LastEnd), Expected: "the next invoice by " + string(l.Expected), AtStake: stake(l.Gross.Decimal().Neg()),
			Explanation: fmt.Sprintf("This supplier usually bills %d days of the meter, %d days after their end. The missing invoice is valued like the last.", l.Length, l.Delay),
		}
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE audit_settings SET overdue_due_at = ? WHERE tenant_id = ?", s.Now().Add(6*time.Hour), t)
		return cmp.Or(err, s.reconcile(ctx, tx, t, verdicts, `"check" = ?`, Overdue))
	})
}
