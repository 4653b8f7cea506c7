package permission

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// The queues of permission steps. A waiting customer never stands behind data, nor fresh data behind history.
const (
	ConsentQueue  = "consent"
	DataQueue     = "data"
	BackfillQueue = "backfill"
)

// sweepBatch bounds the jobs that one sweep queues for one connection. The rest of a backlog stays in the table.
const sweepBatch = 200

// StepArgs is the job that takes a permission's next step, whichever that is.
type StepArgs struct {
	queue.Step
}

// Kind names the job.
func (StepArgs) Kind() string { return "permission.step" }

func (p *Permission) nextStep() StepArgs {
	step := queue.Step{ID: p.ID, Turn: p.Turn, Tenant: p.TenantID, Provider: p.RegionID, Lane: p.Via, Queue: BackfillQueue}
	if p.Status != Accepted {
		step.Queue = ConsentQueue
	} else if !p.Backfilling() {
		step.Queue = DataQueue
	}
	return StepArgs{step}
}

// result is what a step's calls have found out, ready to be committed.
type result func(context.Context, *change) error

func moveTo(status Status, message string) result {
	return func(_ context.Context, c *change) error { return c.move(status, message) }
}

func decideAs(status Status, message string) result {
	return func(_ context.Context, c *change) error { return c.decide(status, message) }
}

const noAnswer = "No answer came in time."

const leasePrefix = "permission "

// Step takes the permission's next step if it is due. Repeating it, also at
// the same time, is safe. A step that fails is noted on the permission and falls due again later.
func (s *Service) Step(ctx context.Context, id uuid.UUID) error {
	err := lease.Hold(ctx, s.deps.DB, leasePrefix+id.String(), func(ctx context.Context, held *lease.Lease) error {
		var p Permission
		err := s.deps.DB.NewRaw("UPDATE permissions SET turn = turn + 1 FROM "+postgres.Lazily+" WHERE id = $1 AND due_at <= $2 RETURNING permissions.*").
			Conn(postgres.Bind(s.deps.DB, id, s.now())).Scan(ctx, &p)
		if err != nil {
			return err
		}
		finish := func(outcome result) error {
			// What the calls have found is worth keeping also during a shutdown, or a restart of the database.
			return postgres.Persist(ctx, func(ctx context.Context) error {
				_, err := s.update(ctx, id, func(c *change) error {
					// If the status has moved on, as by a revocation, the reply is dropped.
					if err := held.EndWith(ctx, c.tx); err != nil || c.Version != p.Version {
						return err
					}
					c.Progress.Quota = ""
					return outcome(ctx, c)
				})
				return err
			})
		}
		outcome, err := s.work(ctx, p)
		if err == nil {
			err = finish(outcome)
		}
		if err == nil || errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		return finish(s.failed(ctx, id, err))
	})
	if errors.Is(err, lease.ErrTaken) || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// work makes the calls of the step that p is due for. No transaction is open meanwhile.
func (s *Service) work(ctx context.Context, p Permission) (_ result, err error) {
	defer fault.Recover(&err)
	open := s.now().Before(s.Deadline(p))
	switch {
	case p.Status == Accepted:
		return s.fetch(ctx, p)
	case p.Status == RequiresExternalTermination:
		return s.terminate(ctx, p)
	case p.Status == TimedOut:
		return s.recall(ctx, p)
	case p.Status == FailedToTerminate:
		return tryAgain(RequiresExternalTermination), nil
	case p.Status == UnableToSend && open:
		return tryAgain(Validated), nil
	case p.Status == Validated && open && s.sends(p.RegionID):
		return s.send(ctx, p)
	case p.Held():
		return decideAs(TimedOut, noAnswer), nil
	case (p.Progress.Answered || p.Status == Sent && s.info(p.RegionID).Unprompted) && (open || p.Failures == 0):
		return s.confirm(ctx, p)
	}
	return decideAs(TimedOut, noAnswer), nil
}

// tryAgain goes back to the status whose step failed, and keeps counting the failures.
func tryAgain(status Status) result {
	return func(_ context.Context, c *change) error {
		failures := c.Failures
		err := c.move(status, "")
		c.DueAt, c.Failures = c.now, failures
		return err
	}
}

// failedAs names the statuses that a failed step leads to.
var failedAs = map[Status]Status{Validated: UnableToSend, RequiresExternalTermination: FailedToTerminate}

func (s *Service) failed(ctx context.Context, id uuid.UUID, err error) result {
	failure := connection.Explain(ctx, s.deps.Log, id, err)
	return func(_ context.Context, c *change) error {
		if failure.Waiting() {
			c.DueAt, c.Progress.Quota = failure.ResumeAt, failure.Message
			return nil
		}
		failures := c.Failures + 1
		if status, ok := failedAs[c.Status]; ok {
			if err := c.move(status, failure.Message); err != nil {
				return err
			}
		}
		c.Failures, c.Problem = failures, failure.Message
		c.DueAt = c.now.Add(connection.Backoff(c.Failures, failure.RetryAfter))
		if c.Status == FailedToTerminate && c.Failures >= terminationTries {
			return c.stopTerminating(ctx)
		}
		if c.Failures > 3 { // old days that keep failing must not hold up new ones
			c.Progress.Cursor = time.Time{}
		}
		return nil
	}
}

// Sweep queues the steps that are due and not under way. Backfills have a batch of their own, so that nothing else stands behind them.
func (s *Service) Sweep(ctx context.Context) error {
	if _, err := s.deps.DB.ExecContext(ctx, "DELETE FROM permission_tickets WHERE expires_at <= ?", s.now()); err != nil {
		return fmt.Errorf("delete expired tickets: %w", err)
	}
	return s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		var due []Permission
		err := tx.NewRaw(`
			SELECT p.* FROM connections c, (VALUES (true), (false)) AS kind (backfill), LATERAL (
				SELECT * FROM permissions WHERE via = c.id AND (progress->'cursor' IS NOT NULL) = kind.backfill AND due_at <= ? AND `+lease.Free+` ORDER BY due_at LIMIT ?) AS p
			ORDER BY p.id`, s.now(), leasePrefix, sweepBatch).Scan(ctx, &due)
		if err != nil {
			return fmt.Errorf("find due permissions: %w", err)
		}
		jobs, err := s.dueRetransmissions(ctx, tx)
		if err != nil {
			return err
		}
		for i := range due {
			jobs = append(jobs, due[i].nextStep())
		}
		return s.deps.Queue.Add(ctx, tx, jobs...)
	})
}
