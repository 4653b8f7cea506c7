package audit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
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

// mark makes those of a tenant's invoices due whose ids a query gives. The installation stands for all tenants.
func (s *Service) mark(ctx context.Context, tx *postgres.Tx, t tenant.ID, query string, args ...any) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO invoice_audits AS a (invoice_id, tenant_id, due_at) SELECT id, tenant_id, ? FROM invoices
		WHERE id = ANY(ARRAY(?)) AND ? IN (tenant_id, ?) ORDER BY id FOR KEY SHARE
		ON CONFLICT (invoice_id) DO UPDATE SET version = a.version + 1, due_at = excluded.due_at`, s.Now(), tx.NewRaw(query, args...), t, tenant.Installation)
	return err
}

// within is an SQL condition on a share: its period may touch the time between its two arguments, in any zone.
const within = " AND period_end >= ?::timestamptz - interval '2 days' AND period_start <= ?::timestamptz + interval '1 day'"

// markAround makes invoices due together with their neighbours: on each of their meters, those that share days with them and the next few.
// Findings can name those that are known already.
func (s *Service) markAround(ctx context.Context, tx *postgres.Tx, t tenant.ID, notices []invoice.Notice, known bool) error {
	var ids, credited, unplaced []uuid.UUID // a credit note need not state a period, nor a meter
	shares := []invoice.Share{}
	for _, n := range notices {
		ids, shares = append(ids, n.ID), append(shares, n.Meters...)
		if n.CreditNote && len(n.Meters) == 0 {
			unplaced = append(unplaced, n.ID)
		}
		for i := 0; n.CreditNote && i < len(n.Meters); i++ {
			credited = append(credited, n.Meters[i].MeterID)
		}
	}
	query := `SELECT unnest(?0::uuid[]) UNION SELECT near.invoice_id FROM jsonb_to_recordset(?1) AS own("meterId" uuid, "periodStart" date, "periodEnd" date), LATERAL (
		SELECT invoice_id FROM invoice_shares WHERE meter_id = "meterId" AND period_end >= "periodStart" AND period_start <= "periodEnd"
		UNION ALL (SELECT invoice_id FROM invoice_shares WHERE meter_id = "meterId" AND period_start > "periodEnd" ORDER BY period_end LIMIT 12)) AS near`
	if known {
		query += " UNION SELECT invoice_id FROM invoice_audits WHERE others && ?0::uuid[]"
	}
	if credited != nil {
		query += " UNION SELECT invoice_id FROM invoice_shares WHERE meter_id = ANY(?2)"
	}
	if unplaced != nil {
		query += " UNION SELECT o.id FROM invoices c JOIN invoices o USING (supplier_id, delivery_points) WHERE c.id = ANY(?3) AND o.gross IN (c.gross, -c.gross)"
	}
	return s.mark(ctx, tx, t, query, pgdialect.Array(ids), shares, pgdialect.Array(credited), pgdialect.Array(unplaced))
}

// markRead makes the invoices due whose periods have new readings.
func (s *Service) markRead(ctx context.Context, tx *postgres.Tx, t tenant.ID, news []meter.Readings) (err error) {
	meters := map[calendar.Span][]uuid.UUID{}
	for i := 0; i < len(news) && err == nil; i++ {
		var changed calendar.Span
		widen := func(from, to time.Time) {
			changed = calendar.Span{From: calendar.Earliest(cmp.Or(changed.From, from), from), To: calendar.Latest(changed.To, to)}
		}
		for _, series := range news[i].Series {
			widen(series.From, series.To)
		}
		for _, source := range news[i].Sources {
			widen(source.From, source.To)
		}
		if len(news[i].Sources) > 0 {
			err = s.mark(ctx, tx, t, "SELECT invoice_id FROM invoice_shares WHERE tenant_id = ?"+within, t, changed.From, changed.To)
			continue
		}
		for _, series := range news[i].Series {
			meters[changed] = append(meters[changed], series.MeterID)
		}
	}
	for changed, ids := range meters {
		if err == nil {
			err = s.mark(ctx, tx, t, "SELECT invoice_id FROM invoice_shares WHERE meter_id = ANY(?)"+within, pgdialect.Array(ids), changed.From, changed.To)
		}
	}
	return err
}

func (s *Service) subscribe() {
	for _, kind := range []event.Type[invoice.Notice]{invoice.Created, invoice.Changed, invoice.Removed} {
		kind.SubscribeToBatches(s.Events, "audit."+string(kind), func(ctx context.Context, tx *postgres.Tx, t tenant.ID, notices []invoice.Notice) error {
			return s.markAround(ctx, tx, t, notices, kind != invoice.Created)
		})
	}
	s.Invoices.OnRename(func(ctx context.Context, tx *postgres.Tx, t tenant.ID, suppliers []uuid.UUID) error { // billedBy may now name one
		return s.mark(ctx, tx, t, "SELECT id FROM invoices WHERE tenant_id = ? AND supplier_id = ANY(?)", t, pgdialect.Array(suppliers))
	})
	meter.ReadingsStored.SubscribeToBatches(s.Events, "audit.readings", s.markRead)
	price.PricesStored.Subscribe(s.Events, "audit.prices", func(ctx context.Context, tx *postgres.Tx, e event.Event, p price.Stored) error {
		var series []price.Series
		if err := tx.NewSelect().Model(&series).Where("tenant_id = ? AND key = ?", e.TenantID, p.Series).Scan(ctx); err != nil {
			return err
		}
		// An exchange rate stands for days after it, and converts a market's prices or a tariff's.
		return s.mark(ctx, tx, e.TenantID, `
			SELECT invoice_id FROM invoice_shares s JOIN meter_tariffs USING (tenant_id, meter_id) JOIN tariffs t ON t.id = tariff_id
			WHERE ? IN (s.tenant_id, ?) AND (lower(spec->>'series') = lower(?)
				OR (? AND (spec->>'series' IS NOT NULL OR spec->>'currency' <> (SELECT currency FROM invoices WHERE id = invoice_id))))`+within,
			e.TenantID, tenant.Installation, p.Series, slices.ContainsFunc(series, price.Series.IsRate), p.From, p.To.AddDate(0, 0, 10))
	})
	cost.TermsChanged.Subscribe(s.Events, "audit.tariffs", func(ctx context.Context, tx *postgres.Tx, e event.Event, c cost.Change) error {
		return s.mark(ctx, tx, e.TenantID, `
			SELECT invoice_id FROM invoice_shares WHERE tenant_id = ?0
			AND meter_id IN (SELECT meter_id FROM meter_tariffs WHERE tenant_id = ?0 AND tariff_id = ?1 UNION SELECT unnest(?2::uuid[]))`,
			e.TenantID, c.TariffID, pgdialect.Array(c.MeterIDs))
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

// UnderWay is an SQL condition on tenants: a step is being taken. Its look for overdue invoices comes when none is due any more.
const UnderWay = "EXISTS (SELECT FROM leases WHERE leases.name = '" + leasePrefix + "' || tenants.id AND expires_at >= now())"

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

// Step checks a tenant's due invoices for a while, and then looks for those that are overdue.
func (s *Service) Step(ctx context.Context, t tenant.ID) error {
	err := lease.Hold(ctx, s.DB, leasePrefix+t.String(), func(ctx context.Context, _ *lease.Lease) (err error) {
		meters := map[uuid.UUID]bool{}
		for until, stored := time.Now().Add(stint), 1; err == nil && stored > 0 && time.Now().Before(until); {
			stored, err = s.auditBatch(ctx, t, until, meters)
		}
		return cmp.Or(err, s.findOverdue(ctx, t, slices.Collect(maps.Keys(meters))))
	})
	if errors.Is(err, lease.ErrTaken) {
		return nil
	}
	return err
}
