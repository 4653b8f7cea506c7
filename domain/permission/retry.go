package permission

import (
	"context"
	"database/sql"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Retry makes the next step of an accepted or failing permission due now.
func (s *Service) Retry(ctx context.Context, t tenant.ID, id uuid.UUID) (Permission, error) {
	return s.updateOwn(ctx, t, id, func(c *change) error {
		if !c.CanRetry() {
			return fault.New(fault.Conflict, "a permission that is %s has nothing to fetch or to try again", c.Status)
		}
		c.DueAt = c.now
		return nil
	})
}

// CanRetry reports whether Retry has anything to do.
func (p *Permission) CanRetry() bool { return p.Status == Accepted || p.Failures > 0 }

// updateOwn is update for a tenant. Another tenant's permission is NotFound.
func (s *Service) updateOwn(ctx context.Context, t tenant.ID, id uuid.UUID, fn func(*change) error) (Permission, error) {
	return s.update(ctx, id, func(c *change) error {
		if c.TenantID != t {
			return postgres.Found(sql.ErrNoRows, "permission")
		}
		return fn(c)
	})
}

// resume ends the back-off of the permissions behind a connection that was just edited: that may have been the fix.
func (s *Service) resume(ctx context.Context, tx *postgres.Tx, _ event.Event, changed connection.Notice) error {
	if !changed.Enabled {
		return nil
	}
	_, err := tx.ExecContext(ctx, "UPDATE permissions SET due_at = ?0 WHERE via = ?1 AND due_at > ?0 AND problem <> ''", s.now(), changed.ID)
	return err
}

// RetryCall takes up again the work that a call was made for: its permission's next step, or else its connection's run.
func (s *Service) RetryCall(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	call, err := s.deps.Connections.Call(ctx, t, id)
	switch {
	case err != nil:
	case call.Subject != uuid.Nil:
		_, err = s.Retry(ctx, t, call.Subject)
	default:
		_, err = s.deps.Connections.RunNow(ctx, t, call.ConnectionID)
	}
	return err
}

// RetryFailures makes all of the tenant's failed work due now, runs and permissions alike, and returns how much that is.
func (s *Service) RetryFailures(ctx context.Context, t tenant.ID) (int, error) {
	runs, err := s.deps.Connections.RunFailed(ctx, t)
	if err != nil {
		return 0, err
	}
	res, err := s.deps.DB.ExecContext(ctx, "UPDATE permissions SET due_at = least(due_at, ?) WHERE tenant_id = ? AND problem <> ''", s.now(), t)
	if err != nil {
		return 0, err
	}
	permissions, err := res.RowsAffected()
	return runs + int(permissions), err
}
