// Package operations shows the operator the installation as a whole: its processes, its jobs and the work that waits.
package operations

import (
	"context"
	"time"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// Service reads across all tenants.
type Service struct {
	DB  *postgres.DB
	Now func() time.Time
}

// Workload is the state of the background work.
type Workload struct {
	Processes []Process `json:"processes"`
	Queues    []Queue   `json:"queues" doc:"Those that hold a job"`
	Backlogs  []Backlog `json:"backlogs"`
	Running   []Job     `json:"running" doc:"The 50 that have run longest"`
	Failed    []Job     `json:"failed" doc:"The newest 50"`
}

// Workload returns the state of the background work.
func (s *Service) Workload(ctx context.Context) (o Workload, err error) {
	if o.Processes, err = s.Processes(ctx); err != nil {
		return o, err
	}
	if o.Queues, err = s.Queues(ctx); err != nil {
		return o, err
	}
	if o.Backlogs, err = s.Backlogs(ctx); err != nil {
		return o, err
	}
	if o.Running, err = s.jobs(ctx, "state = 'running' ORDER BY attempted_at"); err != nil {
		return o, err
	}
	o.Failed, err = s.jobs(ctx, "state IN ('retryable', 'discarded') ORDER BY id DESC")
	return o, err
}

// Prune removes what killed processes have left behind.
func (s *Service) Prune(ctx context.Context) error {
	_, err := s.DB.ExecContext(ctx, `
		WITH gone AS (DELETE FROM processes WHERE seen_at < now() - interval '1 hour')
		DELETE FROM leases WHERE expires_at < now() - interval '1 hour'`)
	return err
}
