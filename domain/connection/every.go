package connection

import (
	"context"
	"errors"
)

// OpenEnabled returns the targets of a provider's enabled connections, of all tenants. One that cannot be opened is left out, and is in the error.
func (s *Service) OpenEnabled(ctx context.Context, providerID string) (targets []*Target, err error) {
	var all []Connection
	if err := s.db.NewSelect().Model(&all).Column("id", "tenant_id").Where("provider_id = ? AND enabled", providerID).Scan(ctx); err != nil {
		return nil, err
	}
	for _, c := range all {
		if target, failed := s.Open(ctx, c.TenantID, c.ID); failed != nil {
			err = errors.Join(err, failed)
		} else {
			targets = append(targets, target)
		}
	}
	return targets, err
}
