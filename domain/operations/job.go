package operations

import (
	"context"
	"fmt"
	"time"

	"github.com/uptrace/bun"
)

const shownJobs = 50

// Queue counts one queue's jobs.
type Queue struct {
	Name      string `json:"name"`
	Waiting   int    `json:"waiting"`
	Running   int    `json:"running"`
	Completed int    `json:"completed" doc:"In the last hour"`
	Failed    int    `json:"failed" doc:"In the last seven days"`
}

// Queues returns the queues that hold a job.
func (s *Service) Queues(ctx context.Context) ([]Queue, error) {
	queues := []Queue{}
	err := s.DB.NewRaw(`
		SELECT queue AS name, count(*) FILTER (WHERE state IN ('available', 'scheduled', 'pending')) AS waiting,
			count(*) FILTER (WHERE state = 'running') AS running, count(*) FILTER (WHERE state = 'completed') AS completed,
			count(*) FILTER (WHERE state IN ('retryable', 'discarded')) AS failed
		FROM river_job GROUP BY queue ORDER BY queue`).Scan(ctx, &queues)
	if err != nil {
		return nil, fmt.Errorf("count jobs: %w", err)
	}
	return queues, nil
}

// Job is one job that has been started.
type Job struct {
	ID        int64     `json:"id"`
	Kind      string    `json:"kind"`
	Queue     string    `json:"queue"`
	Tenant    string    `json:"tenant" doc:"Its name, if the job works for one"`
	Subject   string    `json:"subject" doc:"The id of the record that it works on"`
	StartedAt time.Time `json:"startedAt"`
	Error     string    `json:"error"`
}

// jobs returns the first jobs by a condition with its order.
func (s *Service) jobs(ctx context.Context, selection string) ([]Job, error) {
	jobs := []Job{}
	err := s.DB.NewRaw(`
		SELECT id, kind, queue, (SELECT name FROM tenants WHERE tenants.id = (args->>'tenant')::uuid) AS tenant, args->>'id' AS subject,
			attempted_at AS started_at, left(errors[cardinality(errors)]->>'error', 1000) AS error
		FROM river_job WHERE ? LIMIT ?`, bun.Safe(selection), shownJobs).Scan(ctx, &jobs)
	if err != nil {
		return nil, fmt.Errorf("list jobs: %w", err)
	}
	return jobs, nil
}
