package permission

import (
	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// MessageFilter picks permissions by what the header of their messages says. Zero fields match everything.
type MessageFilter struct {
	Customer, RegionID, Country string
	NeedID                      uuid.UUID
}

// Subjects returns the event.Filter's Among for the permissions that match, also those that are made later.
func (s *Service) Subjects(t tenant.ID, f MessageFilter) *bun.SelectQuery {
	if f == (MessageFilter{}) {
		return nil
	}
	q := s.deps.DB.NewSelect().TableExpr("permissions AS p").ColumnExpr("p.id").Where("p.tenant_id = ?", t)
	postgres.WhereSet(q, "p.customer = ?", f.Customer)
	postgres.WhereSet(q, "p.region_id = ?", f.RegionID)
	postgres.WhereSet(q, "p.country = ?", f.Country)
	postgres.WhereSet(q, "p.need_id = ?", f.NeedID)
	return q
}
