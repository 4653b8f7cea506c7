package admin

import (
	"slices"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/page"
)

// meterMerge registers the two steps of a merge: choosing the other meter, and confirming.
func (s *Site) meterMerge(meters *meter.Service) {
	s.route(admins, "GET /meters/:id/merge", func(r *request) error {
		into, err := meters.Get(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		if r.QueryParam("fromMeterId") == "" {
			found, err := meters.List(r.ctx, r.tenant, meter.Filter{Search: r.QueryParam("q"), EnergyType: into.EnergyType}, postgres.Paging{After: r.QueryParam("after"), Limit: 20})
			if err != nil {
				return err
			}
			others := slices.DeleteFunc(found.Items, func(m meter.Meter) bool { return m.ID == into.ID })
			return r.show(page.ChooseMerge(into, page.MetersView{Items: others, Pager: r.pager(found.Next), Filter: r.form(nil)}))
		}
		from, err := meters.Get(r.ctx, r.tenant, web.ID(r.QueryParam("fromMeterId")))
		if err != nil {
			return err
		}
		if err := meter.CheckMerge(from, into); err != nil {
			return err
		}
		return r.show(page.ConfirmMerge(from, into))
	})
	s.route(admins, "POST /meters/:id/merge", func(r *request) error {
		return r.finish(meters.Merge(r.ctx, r.tenant, web.ID(r.FormValue("fromMeterId")), r.id()), "/meters/"+r.id().String(), "The meters are merged.")
	})
}
