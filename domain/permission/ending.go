package permission

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
)

func (s *Service) endingSoon(q *bun.SelectQuery) *bun.SelectQuery {
	return q.Where("status = ? AND last_day BETWEEN ? AND ?", Accepted, s.Today(), s.Today().AddDays(30)).Where("NOT EXISTS ("+renewals+")", Accepted)
}

// EndingFirst returns the permissions that end first among those of Filter.EndingSoon.
func (s *Service) EndingFirst(ctx context.Context, t tenant.ID, limit int) (first []Permission, err error) {
	err = s.deps.DB.NewSelect().Model(&first).Where("tenant_id = ?", t).Apply(s.endingSoon).Order("last_day").Limit(int64(limit)).Scan(ctx)
	return first, err
}
