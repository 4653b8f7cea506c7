package operations

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// heartbeat is how often a process says that it lives. One that misses three counts as gone.
const heartbeat = 15 * time.Second

// Process is a running Busbar.
type Process struct {
	Host      string    `json:"host"`
	PID       int       `json:"pid" bun:"pid"`
	Role      string    `json:"role" enum:"all,web,worker"`
	StartedAt time.Time `json:"startedAt"`
}

// Processes returns the live processes, the oldest first.
func (s *Service) Processes(ctx context.Context) ([]Process, error) {
	processes := []Process{}
	err := s.DB.NewRaw("SELECT host, pid, role, started_at FROM processes WHERE seen_at > now() - ? * interval '1 second' ORDER BY id",
		3*heartbeat.Seconds()).Scan(ctx, &processes)
	if err != nil {
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	return processes, nil
}

// Announce keeps this process among the live ones until ctx ends.
func (s *Service) Announce(ctx context.Context, role string, log *slog.Logger) {
	id, started := postgres.NewID(), s.Now()
	host, _ := os.Hostname() // it is only a label
	for ctx.Err() == nil {
		_, err := s.DB.ExecContext(ctx, "INSERT INTO processes VALUES (?, ?, ?, ?, ?, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()",
			id, host, os.Getpid(), role, started)
		if err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "the heartbeat failed and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(heartbeat):
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = s.DB.ExecContext(leaving, "DELETE FROM processes WHERE id = ?", id) // if this fails the row goes stale
}
