// Package jobs runs the River workers and schedules, each a few lines around a domain call.
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	// jobTimeout leaves room for three attempts at a slow provider and a token refresh.
	jobTimeout = 5 * time.Minute
	// drainTime is how long running jobs may go on once a shutdown has begun.
	drainTime = 10 * time.Second
)

// Work is what the jobs call.
type Work struct {
	Permissions  *permission.Service
	Connections  *connection.Service
	Deliveries   *delivery.Service
	Files        *file.Store
	Invocations  *invocation.Service
	ReadingFiles *readingfile.Service
	Audits       *audit.Service
	Attention    *attention.Service
	// Run takes one step of a connection's run.
	Run connection.Stepper
	// Sweeps queue what has fallen due. Prunes remove what has expired.
	Sweeps, Prunes []func(context.Context) error
}

// Runner works jobs.
type Runner struct {
	client *river.Client[pgx.Tx]
	db     *postgres.DB
	work   Work
	log    *slog.Logger
}

// New returns a Runner.
func New(db *postgres.DB, work Work, log *slog.Logger) (*Runner, error) {
	workers, fair := river.NewWorkers(), &shares{running: map[party]int{}}
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[permission.StepArgs]) error {
		return fair.run(job.JobRow, job.Args.Step, func() error { return work.Permissions.Step(ctx, job.Args.ID) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[permission.RetransmitArgs]) error {
		return fair.run(job.JobRow, job.Args.Step, func() error { return work.Permissions.Retransmit(ctx, job.Args.ID) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[connection.StepArgs]) error {
		return fair.run(job.JobRow, job.Args.Step, func() error { return work.Connections.Step(ctx, job.Args.ID, log, work.Run) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[delivery.StepArgs]) error {
		return fair.run(job.JobRow, job.Args.Step, func() error { return work.Deliveries.Step(ctx, job.Args.ID) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[file.IngestArgs]) error {
		return work.Files.Ingest(ctx, job.Args.ID)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[readingfile.StepArgs]) error {
		return work.ReadingFiles.Step(ctx, job.Args.ID)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[audit.StepArgs]) error {
		return work.Audits.Step(ctx, job.Args.ID)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[pruneArgs]) error {
		return callAll(ctx, work.Prunes)
	}))
	addAttentionWorkers(workers, work.Attention)
	river.AddWorker(workers, &invocationWorker{invocations: work.Invocations, fair: fair})
	client, err := river.NewClient(riverpgxv5.New(db.Pool), &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			river.QueueDefault:       {MaxWorkers: 2},
			permission.ConsentQueue:  {MaxWorkers: queueWorkers},
			permission.DataQueue:     {MaxWorkers: queueWorkers},
			permission.BackfillQueue: {MaxWorkers: queueWorkers},
			file.Queue:               {MaxWorkers: 2}, // each holds a whole file in memory
			audit.Queue:              {MaxWorkers: 2},
			attention.Queue:          {MaxWorkers: 2},
			delivery.Queue:           {MaxWorkers: queueWorkers},
			invocation.Queue:         {MaxWorkers: queueWorkers},
			connection.RunQueue:      {MaxWorkers: queueWorkers},
			connection.HistoryQueue:  {MaxWorkers: queueWorkers},
		},
		PeriodicJobs:                []*river.PeriodicJob{pruneSchedule, surveySchedule},
		FetchCooldown:               5 * time.Millisecond,
		FetchPollInterval:           250 * time.Millisecond,
		JobTimeout:                  jobTimeout,
		RescueStuckJobsAfter:        jobTimeout + time.Minute,
		CompletedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(warningsOnly{log.Handler()}),
	})
	return &Runner{client: client, db: db, work: work, log: log}, err
}

// Run works jobs until ctx ends, and then gives running ones time to finish.
func (r *Runner) Run(ctx context.Context) error {
	lasting := context.WithoutCancel(ctx)
	if err := r.client.Start(lasting); err != nil {
		return err
	}
	r.sweepUntil(ctx)
	draining, cancel := context.WithTimeout(lasting, drainTime)
	defer cancel()
	if r.client.Stop(draining) == nil {
		return nil
	}
	return r.client.StopAndCancel(lasting)
}

func callAll(ctx context.Context, calls []func(context.Context) error) (err error) {
	for _, call := range calls {
		err = errors.Join(err, call(ctx))
	}
	return err
}

// warningsOnly drops River's periodic statistics.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
