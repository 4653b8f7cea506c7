package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"
)

const sweepInterval = 2 * time.Second

// Sweep queues all work that is due by the domain's clock.
func (r *Runner) Sweep(ctx context.Context) error {
	return errors.Join(r.releaseTwins(ctx), callAll(ctx, r.work.Sweeps))
}

// sweepUntil sweeps in every process. As a periodic job it would stop after a
// crash until River had elected a new leader; unique keys make the repeats harmless.
func (r *Runner) sweepUntil(ctx context.Context) {
	for {
		if err := r.Sweep(ctx); err != nil && ctx.Err() == nil {
			r.log.ErrorContext(ctx, "sweep failed and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepInterval):
		}
	}
}

type pruneArgs struct{}

func (pruneArgs) Kind() string { return "prune" }

var pruneSchedule = river.NewPeriodicJob(river.PeriodicInterval(time.Hour), func() (river.JobArgs, *river.InsertOpts) {
	return pruneArgs{}, &river.InsertOpts{MaxAttempts: 3}
}, &river.PeriodicJobOpts{RunOnStart: true})
