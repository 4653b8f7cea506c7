package operations

import (
	"context"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// Backlog is work of one kind that is due or under way. It waits in its own table, and only a part of it is queued as jobs.
type Backlog struct {
	Name  string    `json:"name"`
	Size  int       `json:"size"`
	Since time.Time `json:"since,omitzero" required:"false" doc:"When the oldest of it fell due"`
}

// Backlogs returns every kind of backlog, also the empty ones.
func (s *Service) Backlogs(ctx context.Context) (backlogs []Backlog, err error) {
	err = s.DB.NewRaw(`
		SELECT 'permissions' AS name, coalesce(sum(size), 0)::bigint AS size, min(since) AS since FROM connections c, (VALUES (true), (false)) AS kind (backfill), LATERAL (
			SELECT count(*) AS size, min(due_at) AS since FROM permissions WHERE via = c.id AND (progress->'cursor' IS NOT NULL) = backfill AND due_at <= ?0) AS due
		UNION ALL SELECT 'connection_runs', count(*), min(due_at) FROM connections WHERE due_at <= ?0
		UNION ALL SELECT 'invocations', count(*), min(due_at) FROM invocations WHERE due_at <= ?0
		UNION ALL SELECT 'files', count(*), min(due_at) FROM file_entries WHERE due_at <= ?0
		UNION ALL SELECT 'reading_uploads', count(*), min(due_at) FROM reading_uploads WHERE due_at <= ?0
		UNION ALL SELECT 'invoice_audits', count(*), min(due_at) FROM invoice_audits WHERE due_at <= ?0
		UNION ALL SELECT 'pushed_values', coalesce(sum(total), 0)::bigint, min(received_at) FROM push_inbox
		UNION ALL SELECT 'parked_values', coalesce(sum(total), 0)::bigint, min(first_seen_at) FROM push_parked_totals
		UNION ALL SELECT 'values_to_forward', coalesce(sum(backlog), 0)::bigint, NULL FROM push_forwarding WHERE due_at IS NOT NULL
		UNION ALL SELECT 'unnumbered_events', count(*), min(time) FROM pending_events
		UNION ALL SELECT 'destinations_behind', count(*), min(time) FROM consumers c,
			LATERAL (SELECT time FROM events WHERE tenant_id = c.tenant_id AND number > c.position ORDER BY number LIMIT 1) AS next WHERE enabled AND follows
		UNION ALL SELECT 'dead_letters', coalesce(sum(count), 0)::bigint, min((SELECT created_at FROM dead_letters WHERE tenant_id = totals.tenant_id AND state = 'open' ORDER BY id LIMIT 1))
			FROM totals WHERE name = 'dead letters'
		ORDER BY name`, s.Now()).Scan(ctx, &backlogs)
	if err != nil {
		return nil, fmt.Errorf("measure the backlogs: %w", err)
	}
	return backlogs, nil
}

// FailingConnections counts, for each provider with an enabled connection, those that are failing.
func (s *Service) FailingConnections(ctx context.Context) (map[string]int, error) {
	return postgres.Pairs[string, int](ctx, s.DB.NewRaw("SELECT provider_id, count(failing_since) FROM connections WHERE enabled GROUP BY provider_id"))
}
