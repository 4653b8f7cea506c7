package admin

import (
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/page"
)

// Dashboard registers the first page.
func (s *Site) Dashboard(permissions *permission.Service, connections *connection.Service, meters *meter.Service) {
	s.route(members, "GET /", func(r *request) (err error) {
		var v page.DashboardView
		if v.Connections, err = connections.List(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Troubled, err = permissionList(r, permissions, permission.Filter{Troubled: true}, postgres.Paging{Limit: 5}); err != nil {
			return err
		}
		if v.Recent, err = permissionList(r, permissions, permission.Filter{}, postgres.Paging{Limit: 8}); err != nil {
			return err
		}
		v.Recent.Pager = page.Pager{}
		if v.Counts, err = permissions.Counts(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Meters, err = meters.Count(r.ctx, r.tenant); err != nil {
			return err
		}
		return r.show(page.Dashboard(v))
	})
}
