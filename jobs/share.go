package jobs

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/busbar-energy/busbar/internal/queue"
)

// Of one queue's workers in one process, how many may wait on the same party. The rest stay free for others.
const (
	queueWorkers  = 200
	providerShare = 48
	tenantShare   = 24
	laneShare     = 8 // one tenant at one host
)

// shares counts the running jobs of each party. Workers belong to a process, so the counts do too.
type shares struct {
	mu      sync.Mutex
	running map[party]int
}

type party struct {
	queue.Step
	limit int
}

// run calls work, or snoozes the job if one of its parties has used up its share.
func (s *shares) run(job *rivertype.JobRow, step queue.Step, work func() error) error {
	parties := []party{
		{queue.Step{Queue: job.Queue, Provider: step.Provider}, providerShare},
		{queue.Step{Queue: job.Queue, Tenant: step.Tenant}, tenantShare},
		{queue.Step{Queue: job.Queue, Provider: step.Provider, Tenant: step.Tenant, Lane: step.Lane}, laneShare},
	}
	if !s.add(parties, 1) {
		// The longer a job has waited, the less often it asks.
		patience := min(max(time.Since(job.CreatedAt)/2, 100*time.Millisecond), 4*time.Second)
		return river.JobSnooze(patience/2 + rand.N(patience/2)) //nolint:gosec // jitter
	}
	defer s.add(parties, -1)
	return work()
}

func (s *shares) add(parties []party, n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range parties {
		if s.running[p]+n > p.limit {
			return false
		}
	}
	for _, p := range parties {
		if s.running[p] += n; s.running[p] == 0 {
			delete(s.running, p)
		}
	}
	return true
}
