package readingfile

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

const (
	leasePrefix = "reading upload "
	maxAttempts = 5 // in a row that store nothing
	sweepShare  = 4 // per tenant
)

// StepArgs is the job that stores what is left of an upload.
type StepArgs struct{ queue.Step }

// Kind names the job.
func (StepArgs) Kind() string { return "reading_upload" }

func (u Upload) job() river.JobArgs {
	return StepArgs{queue.Step{ID: u.ID, Turn: u.Turn, Tenant: u.TenantID, Queue: file.Queue}}
}

// Sweep queues the imports that are due and not under way, such as those that a restart cut off.
func (s *Service) Sweep(ctx context.Context) error {
	var due []Upload
	err := s.DB.NewRaw(`
		SELECT id, tenant_id, turn FROM (
			SELECT id, tenant_id, turn, row_number() OVER (PARTITION BY tenant_id ORDER BY id) AS place FROM reading_uploads WHERE due_at <= ?) due
		WHERE place <= ? AND `+lease.Free, s.Now(), sweepShare, leasePrefix).Scan(ctx, &due)
	if err != nil || len(due) == 0 {
		return err
	}
	jobs := make([]river.JobArgs, len(due))
	for i, u := range due {
		jobs[i] = u.job()
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.Queue.Add(ctx, tx, jobs...) })
}

// Step goes on with an import where it stopped. Each piece commits together with the progress.
func (s *Service) Step(ctx context.Context, id uuid.UUID) error {
	err := lease.Hold(ctx, s.DB, leasePrefix+id.String(), func(ctx context.Context, _ *lease.Lease) error {
		var u Upload
		err := s.DB.NewRaw("UPDATE reading_uploads SET turn = turn + 1, attempts = attempts + 1 WHERE id = ? AND due_at <= ? RETURNING *", id, s.Now()).Scan(ctx, &u)
		if err != nil {
			return err
		}
		switch err = s.store(ctx, &u); {
		case err == nil:
			u.Status, u.DueAt = Done, time.Time{}
		case ctx.Err() != nil, errors.Is(err, sql.ErrNoRows):
			return err
		case fault.KindOf(err) == fault.Internal, fault.KindOf(err) == fault.Unavailable:
			s.Log.WarnContext(ctx, "an import of readings will be tried again", "import", id, "error", err)
			u.DueAt = s.Now().Add(time.Duration(u.Attempts*u.Attempts) * 10 * time.Second)
		default:
			u.Status, u.Cause, u.DueAt = Failed, err.Error(), time.Time{}
		}
		if err := u.save(ctx, s.DB.NewUpdate(), "status", "cause", "due_at"); err != nil || u.Status != Done {
			return err
		}
		return s.deleteFile(ctx, u)
	})
	if errors.Is(err, lease.ErrTaken) || errors.Is(err, sql.ErrNoRows) {
		return nil // someone else has it, or it has ended
	}
	return err
}

func (s *Service) store(ctx context.Context, u *Upload) (err error) {
	defer fault.Recover(&err)
	if u.Attempts > maxAttempts {
		return fault.New(fault.Invalid, "it was cut off %d times, and the log shows why; upload the file again to store the rest", maxAttempts)
	}
	f, err := s.open(ctx, *u)
	if err != nil {
		return err
	}
	result, err := s.read(ctx, u.TenantID, f, u.Answers)
	if err = cmp.Or(err, Unsettled(result.Questions)); err != nil {
		return err
	}
	for piece := range pieces(result.Series, u.Stored()) {
		err := s.DB.InTx(ctx, func(tx *postgres.Tx) error {
			stored, err := s.Meters.Store(ctx, tx, u.TenantID, meter.FromFile, piece)
			if err != nil {
				return err
			}
			for _, one := range stored {
				u.Added, u.Corrected, u.Unchanged = u.Added+one.Added, u.Corrected+one.Corrected, u.Unchanged+one.Unchanged
			}
			u.Attempts = 1
			return u.save(ctx, tx.NewUpdate(), "added", "corrected", "unchanged", "attempts")
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// save writes some columns, unless a later turn has begun.
func (u *Upload) save(ctx context.Context, q *bun.UpdateQuery, columns ...string) error {
	return postgres.Touched(q.Model(u).Column(columns...).WherePK().Where("turn = ?", u.Turn).Exec(ctx))
}
