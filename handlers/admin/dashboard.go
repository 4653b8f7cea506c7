package admin

import (
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/page"
)

// Dashboard registers the first page.
func (s *Site) Dashboard(
	permissions *permission.Service, connections *connection.Service, meters *meter.Service, prices *price.Service, invoices *invoice.Service, deliveries *delivery.Service,
	pushes *push.Service, audits *audit.Service,
) {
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
		if v.Ending, err = permissionList(r, permissions, permission.Filter{EndingSoon: true}, postgres.Paging{Limit: 5}); err != nil {
			return err
		}
		v.Ending.Pager, v.Ending.Renewable = page.Pager{}, true
		v.Recent.Pager = page.Pager{}
		if v.Counts, err = permissions.Counts(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Meters, err = meters.Count(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Inbox, err = invoices.Inbox(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Destinations, err = deliveries.States(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Pushes, err = pushes.Overview(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Approvals, err = permissions.CountApprovals(r.ctx, r.reviewer()); err != nil {
			return err
		}
		if v.Findings, err = (findingPages{audits, invoices, meters}).find(r, audit.Filter{Status: audit.Open}, postgres.Paging{Limit: 5}); err != nil {
			return err
		}
		if r.session.User.Operator {
			if v.AllApprovals, err = permissions.CountApprovals(r.ctx, permission.Reviewer{Tenant: tenant.Installation}); err != nil {
				return err
			}
			if v.Shared, err = connections.List(r.ctx, tenant.Installation); err != nil {
				return err
			}
		}
		if v.Prices, err = currentPrices(r, prices); err != nil {
			return err
		}
		if len(v.Recent.Items) == 0 {
			needs, err := permissions.Needs(r.ctx, r.tenant)
			if err != nil {
				return err
			}
			v.Needs = len(needs)
		}
		return r.show(page.Dashboard(v))
	})
}

// currentPrices returns one row of tiles.
func currentPrices(r *request, prices *price.Service) (tiles []page.CurrentPrice, err error) {
	all, err := prices.List(r.ctx, r.tenant)
	for _, series := range all {
		if err == nil && len(tiles) < 4 && !series.IsRate() && !series.FromFiles {
			tile := page.CurrentPrice{Series: series}
			if tile.Price, tile.Known, err = prices.Current(r.ctx, series); tile.Known || series.Shared() {
				tiles = append(tiles, tile)
			}
		}
	}
	return tiles, err
}
