// Package audit checks each invoice against readings, tariffs and its neighbours, and again whenever those change.
// A check that has too little data says so, and never passes or fails an invoice.
package audit

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Check is one thing that an invoice is held against.
type Check string

// The checks.
const (
	Energy    Check = "energy"    // billed against metered kWh
	Price     Check = "amount"    // billed against the tariffs
	Period    Check = "period"    // a gap or an overlap with the invoice before
	Duplicate Check = "duplicate" // the same bill under another number
	Totals    Check = "totals"    // against its lines
	Overdue   Check = "overdue"   // the next invoice has not come
)

// Checks lists them all.
var Checks = []Check{Energy, Price, Period, Duplicate, Totals, Overdue}

// Result is how a check came out.
type Result string

// The results.
const (
	Passed      Result = "passed"
	Flagged     Result = "finding"
	CannotCheck Result = "cannot-check"
)

// Verdict is the outcome of one check, for one meter where that applies.
type Verdict struct {
	Check       Check          `bun:"check" json:"check"`
	Result      Result         `json:"result"`
	InvoiceID   uuid.UUID      `bun:",nullzero" json:"invoiceId,omitzero" required:"false" doc:"For an overdue invoice, the last that came"`
	MeterID     uuid.UUID      `bun:",nullzero" json:"meterId,omitzero" required:"false"`
	OtherID     uuid.UUID      `bun:",nullzero" json:"otherInvoiceId,omitzero" required:"false"`
	Billed      string         `json:"billed,omitempty" doc:"With its unit"`
	Expected    string         `json:"expected,omitempty"`
	Explanation string         `json:"explanation" doc:"How the figures were reached, or why there are none"`
	AtStake     invoice.Amount `json:"atStake,omitempty" doc:"With VAT; positive if too much was billed, and negative if more is to come"`
	Currency    string         `json:"currency,omitempty"`
}

// Tolerances say how far figures may differ without a finding. Of a share and a fixed amount, the larger holds.
type Tolerances struct {
	EnergyPercent   invoice.Amount `json:"energyPercent"`
	EnergyKWh       invoice.Amount `json:"energyKWh"`
	AmountPercent   invoice.Amount `json:"amountPercent"`
	Amount          invoice.Amount `json:"amount" doc:"In the invoice's currency"`
	CoveragePercent invoice.Amount `json:"coveragePercent" doc:"Below this, the result is cannot-check"`
	GraceDays       int            `json:"graceDays" doc:"How much later than usual an invoice may come"`
}

var defaults = Tolerances{EnergyPercent: "1", EnergyKWh: "2", AmountPercent: "1", Amount: "1", CoveragePercent: "99.5", GraceDays: 14}

// Service is the way to verdicts and findings.
type Service struct{ Deps }

// Deps is what a Service works with.
type Deps struct {
	DB       *postgres.DB
	Queue    *queue.Queue
	Events   *event.Log
	Invoices *invoice.Service
	Costs    *cost.Service
	Prices   *price.Service
	Log      *slog.Logger
	Now      func() time.Time
}

// NewService returns a Service, subscribed to all that can change a verdict.
func NewService(deps Deps) *Service {
	s := &Service{deps}
	s.subscribe()
	return s
}

// Tolerances returns the tenant's.
func (s *Service) Tolerances(ctx context.Context, t tenant.ID) (Tolerances, error) {
	var row struct {
		Tolerances Tolerances `bun:",type:jsonb"`
	}
	err := s.DB.NewRaw("SELECT tolerances FROM audit_settings WHERE tenant_id = ? AND tolerances IS NOT NULL", t).Scan(ctx, &row)
	if errors.Is(err, sql.ErrNoRows) {
		return defaults, nil
	}
	return row.Tolerances, err
}

// SetTolerances replaces them, and has all invoices checked again.
func (s *Service) SetTolerances(ctx context.Context, t tenant.ID, to Tolerances) error {
	var checks fault.Checks
	for name, a := range map[string]invoice.Amount{
		"energyPercent": to.EnergyPercent, "energyKWh": to.EnergyKWh, "amountPercent": to.AmountPercent, "amount": to.Amount, "coveragePercent": to.CoveragePercent,
	} {
		checks.Require(a != "" && a.Valid() && !a.Decimal().IsNegative(), name, "must be a decimal that is not negative")
	}
	checks.Require(to.CoveragePercent.Decimal().IsPositive() && to.CoveragePercent.Decimal().InexactFloat64() <= 100, "coveragePercent", "must be above 0 and at most 100")
	checks.Require(to.GraceDays >= 0 && to.GraceDays <= 366, "graceDays", "must be from 0 to 366")
	if err := checks.Err(); err != nil {
		return err
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO audit_settings VALUES (?0, ?1, ?2) ON CONFLICT (tenant_id) DO UPDATE SET tolerances = ?1, overdue_due_at = ?2", t, to, s.Now())
		if err != nil {
			return err
		}
		return s.mark(ctx, tx, t, "SELECT id FROM invoices WHERE tenant_id = ?", t)
	})
}

// Report is the last audit of one invoice.
type Report struct {
	Pending   bool      `json:"pending" doc:"Its data has changed since, and it is being checked again"`
	CheckedAt time.Time `bun:",nullzero" json:"checkedAt,omitzero" required:"false"`
	Verdicts  []Verdict `bun:",type:jsonb" json:"verdicts"`
}

// Report returns an invoice's. Another tenant's is NotFound.
func (s *Service) Report(ctx context.Context, t tenant.ID, id uuid.UUID) (r Report, err error) {
	err = s.DB.NewRaw(`
		SELECT status IN (?2, ?3) AND (checked_at IS NULL OR due_at IS NOT NULL) AS pending, checked_at, coalesce(verdicts, '[]') AS verdicts
		FROM invoices i LEFT JOIN invoice_audits ON invoice_id = id WHERE i.tenant_id = ?0 AND id = ?1`, t, id, invoice.Matched, invoice.Unmatched).Scan(ctx, &r)
	if err != nil || r.CheckedAt.IsZero() {
		return r, postgres.Found(err, "invoice")
	}
	late, err := s.overdue(ctx, t, "meter_id IN (SELECT meter_id FROM invoice_shares WHERE invoice_id = ?)", id) // it goes by today
	r.Verdicts = append(r.Verdicts, slices.DeleteFunc(late, func(v Verdict) bool { return v.InvoiceID != id })...)
	return r, err
}
