package connection

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// The queues of connection runs. The newest data never waits behind history.
const (
	RunQueue     = "run"
	HistoryQueue = "history"
)

// sweepBatch bounds the jobs that one sweep queues for one tenant and provider.
const sweepBatch = 16

// StepArgs is the job that takes the next step of a connection's run.
type StepArgs struct {
	queue.Step
}

// Kind names the job.
func (StepArgs) Kind() string { return "connection.step" }

func (c *Connection) nextStep() StepArgs {
	step := queue.Step{ID: c.ID, Turn: c.Turn, Tenant: c.TenantID, Provider: c.ProviderID, Queue: RunQueue}
	if c.Running {
		step.Queue = HistoryQueue
	}
	return StepArgs{step}
}

// Next is what follows a step.
type Next struct {
	At       time.Time       // zero if nothing is scheduled
	Progress json.RawMessage // handed to the next step as Target.Progress
	More     bool            // the run goes on
}

// Stepper makes one step of a run, which should be one call. Repeating it must be harmless.
type Stepper func(context.Context, *Target) (Next, error)

const leasePrefix = "connection "

// Step takes a connection's next step if it is due. Two at once make one.
// After a failure the run starts over, later; the connection is failing until a run ends well. A step without quota is taken again when there is some.
func (s *Service) Step(ctx context.Context, id uuid.UUID, log *slog.Logger, step Stepper) error {
	err := lease.Hold(ctx, s.db, leasePrefix+id.String(), func(ctx context.Context, held *lease.Lease) error {
		var c Connection
		if err := s.db.NewRaw("UPDATE connections SET turn = turn + 1 WHERE id = ? AND due_at <= ? RETURNING *", id, s.now()).Scan(ctx, &c); err != nil {
			return err
		}
		target := &Target{Connection: c}
		next, err := func() (_ Next, err error) {
			defer fault.Recover(&err)
			opened, err := s.Open(ctx, c.TenantID, id)
			if err != nil {
				return Next{}, err
			}
			target, opened.InRun = opened, true
			return step(ctx, target)
		}()
		if err != nil && errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		ctx = context.WithoutCancel(ctx)
		var failure Failure
		failures := c.Failures
		waiting := FailureOf(err).Waiting()
		if waiting {
			next = Next{At: FailureOf(err).ResumeAt, Progress: c.Progress, More: c.Running}
		} else if err != nil {
			failure, failures = Explain(ctx, log, id, err), failures+1
			next = Next{At: s.now().Add(Backoff(failures, failure.RetryAfter))}
		} else if !next.More {
			failures = 0
		}
		if !next.More && !waiting && target.Enabled {
			if err := s.SetHealth(ctx, target, failure.Message); err != nil {
				return err
			}
		}
		return s.db.InTx(ctx, func(tx *postgres.Tx) error {
			// An edit or "run now" during the step has set another due time, which stands.
			_, err := tx.ExecContext(ctx, `
				UPDATE connections SET due_at = ?, progress = ?, running = ?, failures = ?, ran_at = CASE WHEN ? THEN ? ELSE ran_at END
				WHERE id = ? AND due_at = ?`,
				bun.NullZero(next.At), bun.NullZero(string(next.Progress)), next.More, failures, err == nil && !next.More, s.now(), id, c.DueAt)
			if err = errors.Join(err, held.EndWith(ctx, tx)); err != nil {
				return err
			}
			return s.queueDue(ctx, tx, "id = ?", id)
		})
	})
	if errors.Is(err, lease.ErrTaken) || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// queueDue queues the steps that are due and not under way, of the connections that match.
func (s *Service) queueDue(ctx context.Context, tx *postgres.Tx, where string, args ...any) error {
	due := tx.NewSelect().Table("connections").ColumnExpr("*, row_number() OVER (PARTITION BY tenant_id, provider_id ORDER BY due_at) AS place").
		Where(where, args...).Where("due_at <= ?", s.now()).Where(lease.Free, leasePrefix)
	var found []Connection
	if err := tx.NewSelect().Model(&found).ModelTableExpr("(?) AS connection", due).Where("place <= ?", sweepBatch).Order("id").Scan(ctx); err != nil {
		return fmt.Errorf("find due connections: %w", err)
	}
	jobs := make([]river.JobArgs, len(found))
	for i := range found {
		jobs[i] = found[i].nextStep()
	}
	return s.queue.Add(ctx, tx, jobs...)
}

// Sweep queues the runs that are due.
func (s *Service) Sweep(ctx context.Context) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error { return s.queueDue(ctx, tx, "true") })
}

// CanRun reports whether the provider's connections have runs. A grid connection works only for its permissions, a destination for events, and a readings service for pushes.
func (p Provider) CanRun() bool {
	return p.Category != Grid && p.Category != Destination && p.Category != Readings
}

// Scheduled reports whether the provider's connections run when they are saved, and then on a schedule. Those with only a check or resources do not.
func (p Provider) Scheduled() bool {
	return p.Series != nil || p.Invoices != nil || (p.Category == Billing && p.Check == nil && p.Resources == nil)
}

// RunNow starts a whole run of an enabled connection.
func (s *Service) RunNow(ctx context.Context, t tenant.ID, id uuid.UUID) (Connection, error) {
	return s.change(ctx, t, id, func(tx *postgres.Tx, c *Connection, p Provider) error {
		if !c.Enabled || !p.CanRun() {
			return fault.New(fault.Conflict, "only an enabled connection that fetches by itself can be run")
		}
		return s.schedule(ctx, tx, c, true)
	})
}

// RunFailed makes the tenant's runs that failed due now, and returns their number.
func (s *Service) RunFailed(ctx context.Context, t tenant.ID) (int, error) {
	var ids []uuid.UUID
	err := s.db.NewRaw("UPDATE connections SET due_at = least(due_at, ?) WHERE tenant_id = ? AND enabled AND failures > 0 RETURNING id", s.now(), t).Scan(ctx, &ids)
	return len(ids), err
}

// schedule makes a new run due now, or none at all.
func (s *Service) schedule(ctx context.Context, tx *postgres.Tx, c *Connection, run bool) error {
	c.DueAt, c.Progress, c.Running, c.Failures = time.Time{}, nil, false, 0
	if run {
		c.DueAt = s.now()
	}
	if _, err := tx.NewUpdate().Model(c).Column("due_at", "progress", "running", "failures").WherePK().Exec(ctx); err != nil {
		return fmt.Errorf("schedule a run: %w", err)
	}
	return s.queueDue(ctx, tx, "id = ?", c.ID)
}
