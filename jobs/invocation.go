package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/domain/invocation"
)

type invocationWorker struct {
	river.WorkerDefaults[invocation.StepArgs]

	invocations *invocation.Service
	fair        *shares
}

// Timeout leaves room for three attempts at a large reply.
func (*invocationWorker) Timeout(*river.Job[invocation.StepArgs]) time.Duration {
	return 100 * time.Minute
}

func (w *invocationWorker) Work(ctx context.Context, job *river.Job[invocation.StepArgs]) error {
	return w.fair.run(job.JobRow, job.Args.Step, func() error { return w.invocations.Step(ctx, job.Args.ID) })
}
