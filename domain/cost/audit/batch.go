package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// batchSize is how many invoices are loaded, checked and stored together.
const batchSize = 1000

// terms are a tenant's settings, suppliers and tariffs.
type terms struct {
	tolerances Tolerances
	suppliers  map[uuid.UUID]invoice.Supplier
	tariffs    map[uuid.UUID]cost.Spec
}

func (s *Service) terms(ctx context.Context, t tenant.ID) (terms, error) {
	tolerances, err := s.Tolerances(ctx, t)
	suppliers, suppliersErr := s.Invoices.Suppliers(ctx, t)
	tariffs, tariffsErr := s.Costs.Tariffs(ctx, t)
	all := terms{tolerances, map[uuid.UUID]invoice.Supplier{}, map[uuid.UUID]cost.Spec{}}
	for _, supplier := range suppliers {
		all.suppliers[supplier.ID] = supplier
	}
	for _, tariff := range tariffs {
		all.tariffs[tariff.ID] = tariff.Spec
	}
	return all, cmp.Or(err, suppliersErr, tariffsErr)
}

// names tells whether a tariff's billedBy is a supplier.
func (t terms) names(billedBy string, supplierID uuid.UUID) bool {
	supplier := t.suppliers[supplierID]
	return supplier.KnownAs(billedBy)
}

// outcome is the audit of one version of an invoice's data.
type outcome struct {
	InvoiceID uuid.UUID   `json:"invoice_id"`
	Version   int         `json:"version"`
	Verdicts  []Verdict   `json:"verdicts" bun:"-"`
	Others    []uuid.UUID `json:"others" bun:"-"`
	Stream    string      `json:"stream" bun:"-"`
}

// auditBatch checks some due invoices, as many as it can until a time. It adds their meters to a set, and returns how many it has stored.
func (s *Service) auditBatch(ctx context.Context, t tenant.ID, until time.Time, meters map[uuid.UUID]bool) (int, error) {
	var due []outcome
	err := s.DB.NewRaw("SELECT invoice_id, version FROM invoice_audits WHERE tenant_id = ? AND due_at <= ? ORDER BY due_at LIMIT ?", t, s.Now(), batchSize).Scan(ctx, &due)
	if err != nil || len(due) == 0 {
		return 0, err
	}
	ids := make([]uuid.UUID, len(due))
	for i, o := range due {
		ids[i] = o.InvoiceID
	}
	// All is read after the versions, so that a change in between makes them stale.
	terms, termsErr := s.terms(ctx, t)
	invoices, err := s.Invoices.List(ctx, t, invoice.Filter{IDs: ids}, postgres.Paging{Limit: len(ids)})
	entries, bookErr := s.book(ctx, t, invoices.Items)
	if err = cmp.Or(err, termsErr, bookErr); err != nil {
		return 0, err
	}
	done := map[uuid.UUID]outcome{}
	var failed []uuid.UUID
	for i := 0; i < len(due) && (i == 0 || time.Now().Before(until)) && ctx.Err() == nil; i++ {
		o, e := due[i], &examination{costs: s.Costs, terms: terms, entry: entries[due[i].InvoiceID], verdicts: []Verdict{}}
		if e.entry != nil {
			if err := e.run(ctx); err != nil && ctx.Err() == nil {
				s.Log.ErrorContext(ctx, "an invoice's audit failed and will be tried again", "invoice", o.InvoiceID, "error", err)
				failed = append(failed, o.InvoiceID)
				continue
			}
			o.Others, o.Stream = e.others(), e.stream()
			for _, share := range e.Shares {
				meters[share.MeterID] = true
			}
		}
		o.Verdicts = e.verdicts
		done[o.InvoiceID] = o
	}
	if len(failed) > 0 {
		if _, err := s.DB.ExecContext(ctx, "UPDATE invoice_audits SET due_at = ? WHERE invoice_id = ANY(?)", s.Now().Add(10*time.Minute), pgdialect.Array(failed)); err != nil {
			return 0, err
		}
	}
	return s.store(ctx, t, done)
}

// store leaves those due whose data has changed meanwhile, or is changing.
func (s *Service) store(ctx context.Context, t tenant.ID, done map[uuid.UUID]outcome) (int, error) {
	if len(done) == 0 {
		return 0, nil
	}
	var stored []uuid.UUID
	err := s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		err := tx.NewRaw(`
			WITH soon AS (INSERT INTO audit_settings VALUES (?2, NULL, ?0) ON CONFLICT DO NOTHING),
			free AS MATERIALIZED (
				SELECT o.* FROM jsonb_to_recordset(?1) AS o(invoice_id uuid, version int, verdicts jsonb, others uuid[], stream text),
				LATERAL (SELECT FROM invoices WHERE id = o.invoice_id FOR KEY SHARE SKIP LOCKED) AS kept,
				LATERAL (SELECT FROM invoice_audits WHERE invoice_id = o.invoice_id AND version = o.version FOR UPDATE SKIP LOCKED) AS unchanged)
			UPDATE invoice_audits a SET due_at = NULL, checked_at = ?0, verdicts = free.verdicts, others = free.others, stream = free.stream
			FROM free WHERE a.invoice_id = free.invoice_id RETURNING a.invoice_id`, s.Now(), slices.Collect(maps.Values(done)), t).Scan(ctx, &stored)
		if err != nil {
			return fmt.Errorf("store audits: %w", err)
		}
		var verdicts []Verdict
		for _, id := range stored {
			verdicts = append(verdicts, done[id].Verdicts...)
		}
		return s.reconcile(ctx, tx, t, verdicts, `invoice_id = ANY(?) AND "check" <> ?`, pgdialect.Array(stored), Overdue)
	})
	return len(stored), err
}
