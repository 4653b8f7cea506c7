package permission

import (
	"context"
	"time"
)

// leftoversFor is how long links and stray commands stay once they have no use.
const leftoversFor = 90 * 24 * time.Hour

// Prune removes old consent links, commands that named no known permission, and sharing links.
// A sharing link is a customer's way to withdraw, so it stays as long as it shows an accepted permission.
func (s *Service) Prune(ctx context.Context) error {
	_, err := s.deps.DB.ExecContext(ctx, `
		WITH links AS (DELETE FROM consent_links WHERE expires_at < ?0),
		commands AS (DELETE FROM permission_commands WHERE permission_id IS NULL AND created_at < ?0)
		DELETE FROM sharing_links l WHERE created_at < ?0 AND NOT EXISTS (
			SELECT FROM permissions p WHERE p.tenant_id = l.tenant_id AND p.customer = l.customer
			AND (l.permissions IS NULL OR p.id = ANY(l.permissions)) AND (p.status = ?1 OR p.updated_at >= ?0))`, s.now().Add(-leftoversFor), Accepted)
	return err
}
