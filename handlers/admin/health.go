package admin

import (
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/views/page"
)

// Health registers the page on how regions and their utilities are doing.
func (s *Site) Health(permissions *permission.Service) {
	s.route(members, "GET /health", func(r *request) error {
		regions, err := permissions.HealthByRegion(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		return r.show(page.Health(regions))
	})
}
