package audit

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Queue is the queue of audits.
const Queue = "audit"

const (
	leasePrefix = "audit "
	// stint is how long one tenant's job goes on before it makes room for others.
	stint = 10 * time.Second
)

// mark makes the invoices due whose ids a query gives.
func (s *Service) mark(ctx context.Context, tx *postgres.Tx, query string, args ...any) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO invoice_audits AS a (invoice_id, tenant_id, due_at) SELECT id, tenant_id, ? FROM invoices WHERE id = ANY(ARRAY(?)) ORDER BY id FOR KEY SHARE
		ON CONFLICT (invoice_id) DO UPDATE SET version = a.version + 1, due_at = excluded.due_at`, s.Now(), tx.NewRaw(query, args...))
	return err
}

// within is an SQL condition on a share: its period may touch the time between its two arguments, in any zone.
const within = " AND period_end >= ?::timestamptz - interval '2 days' AND period_start <= ?::timestamptz + interval '1 day'"

func (s *Service) subscribe() {
	for _, kind := range []event.Type[invoice.Notice]{invoice.Created, invoice.Changed, invoice.Removed} {
		kind.Subscribe(s.Events, "audit."+string(kind), func(ctx context.Context, tx *postgres.Tx, _ event.Event, n invoice.Notice) error {
			// Its neighbours are, on each of its meters, the next few from its start on; and those whose findings name it.
			return s.mark(ctx, tx, `
				SELECT ?0::uuid UNION ALL SELECT invoice_id FROM findings WHERE other_id = ?0 UNION ALL
				SELECT next.invoice_id FROM jsonb_to_recordset(?1) AS own("meterId" uuid, "periodStart" date), LATERAL (
					SELECT invoice_id FROM invoice_shares WHERE meter_id = "meterId" AND period_end >= "periodStart" ORDER BY period_end LIMIT 6) AS next`, n.ID, n.Meters)
		})
	}
	meter.ReadingsStored.Subscribe(s.Events, "audit.readings", func(ctx context.Context, tx *postgres.Tx, e event.Event, r meter.Readings) error {
		var changed calendar.Span
		var ids []uuid.UUID
		widen := func(from, to time.Time) {
			changed = calendar.Span{From: calendar.Earliest(cmp.Or(changed.From, from), from), To: calendar.Latest(changed.To, to)}
		}
		for _, series := range r.Series {
			ids = append(ids, series.MeterID)
			widen(series.From, series.To)
		}
		for _, source := range r.Sources {
			widen(source.From, source.To)
		}
		if len(r.Sources) > 0 {
			return s.mark(ctx, tx, "SELECT invoice_id FROM invoice_shares WHERE tenant_id = ?"+within, e.TenantID, changed.From, changed.To)
		}
		return s.mark(ctx, tx, "SELECT invoice_id FROM invoice_shares WHERE meter_id = ANY(?)"+within, pgdialect.Array(ids), changed.From, changed.To)
	})
	price.PricesStored.Subscribe(s.Events, "audit.prices", func(ctx context.Context, tx *postgres.Tx, e event.Event, p price.Stored) error {
		// Any series may be an exchange rate, which stands for days after it.
		return s.mark(ctx, tx, "SELECT invoice_id FROM invoice_shares WHERE meter_id IN (SELECT meter_id FROM meter_tariffs) AND (tenant_id = ? OR ?)"+within,
			e.TenantID, e.TenantID == tenant.Installation, p.From, p.To.AddDate(0, 0, 10))
	})
	cost.TermsChanged.Subscribe(s.Events, "audit.tariffs", func(ctx context.Context, tx *postgres.Tx, _ event.Event, c cost.Change) error {
		return s.mark(ctx, tx, `
			SELECT invoice_id FROM invoice_shares WHERE meter_id IN (SELECT meter_id FROM meter_tariffs WHERE tariff_id = ? UNION SELECT unnest(?::uuid[]))`,
			c.TariffID, pgdialect.Array(c.MeterIDs))
	})
}

// StepArgs is the job that checks a tenant's due invoices.
type StepArgs struct {
	queue.Step
}

// Kind names the job.
func (StepArgs) Kind() string { return "audit.step" }

// Due is an SQL condition on tenants: something is to be checked at the time that is its argument.
const Due = `(EXISTS (SELECT FROM invoice_audits WHERE tenant_id = tenants.id AND due_at <= ?0)
	OR EXISTS (SELECT FROM audit_settings WHERE tenant_id = tenants.id AND overdue_due_at <= ?0))`

// Sweep queues the tenants that are due.
func (s *Service) Sweep(ctx context.Context) error {
	var due []tenant.ID
	if err := s.DB.NewSelect().Table("tenants").Column("id").Where(Due, s.Now()).Where(lease.Free, leasePrefix).Scan(ctx, &due); err != nil || len(due) == 0 {
		return err
	}
	jobs := make([]river.JobArgs, len(due))
	for i, t := range due { // the turn goes by the clock, so that a killed process's job soon is no twin
		jobs[i] = StepArgs{queue.Step{ID: t, Turn: int(time.Now().Unix() / 30), Tenant: t, Queue: Queue}}
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.Queue.Add(ctx, tx, jobs...) })
}

type dueAudit struct {
	InvoiceID uuid.UUID
	Version   int
}

// Step checks a tenant's due invoices for a while, and once all are done looks for those that are overdue.
func (s *Service) Step(ctx context.Context, t tenant.ID) error {
	err := lease.Hold(ctx, s.DB, leasePrefix+t.String(), func(ctx context.Context, _ *lease.Lease) error {
		for began := time.Now(); time.Since(began) < stint; {
			var due []dueAudit
			err := s.DB.NewRaw("SELECT invoice_id, version FROM invoice_audits WHERE tenant_id = ? AND due_at <= ? ORDER BY due_at LIMIT 50", t, s.Now()).Scan(ctx, &due)
			// Read after the versions, so that a change in between makes them stale.
			tolerances, settingsErr := s.Tolerances(ctx, t)
			if err = cmp.Or(err, settingsErr); err != nil {
				return err
			}
			if len(due) == 0 {
				return s.findOverdue(ctx, t, tolerances)
			}
			for _, d := range due {
				if err := s.audit(ctx, t, d, tolerances); err != nil && ctx.Err() == nil {
					s.Log.ErrorContext(ctx, "an invoice's audit failed and will be tried again", "invoice", d.InvoiceID, "error", err)
					if _, err := s.DB.ExecContext(ctx, "UPDATE invoice_audits SET due_at = ? WHERE invoice_id = ?", s.Now().Add(10*time.Minute), d.InvoiceID); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
	if errors.Is(err, lease.ErrTaken) {
		return nil
	}
	return err
}

func (s *Service) audit(ctx context.Context, t tenant.ID, due dueAudit, tolerances Tolerances) (err error) {
	defer fault.Recover(&err)
	inv, err := s.Invoices.Get(ctx, t, due.InvoiceID)
	if fault.KindOf(err) == fault.NotFound {
		return nil
	}
	e := &examination{Service: s, Invoice: &inv, tolerances: tolerances, verdicts: []Verdict{}}
	if err == nil && inv.Status.Booked() {
		err = e.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("check an invoice: %w", err)
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		err := postgres.Touched(tx.ExecContext(ctx, `
			WITH soon AS (INSERT INTO audit_settings VALUES (?4, NULL, ?0) ON CONFLICT DO NOTHING)
			UPDATE invoice_audits SET due_at = NULL, checked_at = ?0, verdicts = ?1 WHERE invoice_id = ?2 AND version = ?3`, s.Now(), e.verdicts, inv.ID, due.Version, t))
		if errors.Is(err, sql.ErrNoRows) { // its data has changed meanwhile
			return nil
		}
		return cmp.Or(err, s.reconcile(ctx, tx, t, e.verdicts, `invoice_id = ? AND "check" <> ?`, inv.ID, Overdue))
	})
}
