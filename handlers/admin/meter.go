package admin

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Meters registers the pages of meters.
func (s *Site) Meters(meters *meter.Service, permissions *permission.Service) {
	s.route(members, "GET /meters", func(r *request) error {
		filter := meter.Filter{Search: strings.TrimSpace(r.QueryParam("q")), EnergyType: meter.EnergyType(r.QueryParam("energyType"))}
		found, err := meters.List(r.ctx, r.tenant, filter, r.paging())
		if err != nil {
			return err
		}
		return r.show(page.Meters(page.MetersView{Items: found.Items, Pager: r.pager(found.Next), Filter: r.form(nil), Filtered: filter != meter.Filter{}}))
	})

	s.route(admins, "GET /meters/new", func(r *request) error {
		return r.show(page.NewMeter(r.form(url.Values{"timeZone": {kit.ShellOf(r.ctx).Zone.String()}})))
	})
	s.route(admins, "POST /meters", func(r *request) error {
		m, err := meters.Create(r.ctx, r.tenant, meter.Identity{
			Identifier: r.FormValue("identifier"), Name: r.FormValue("name"),
			EnergyType: meter.EnergyType(r.FormValue("energyType")), TimeZone: strings.TrimSpace(r.FormValue("timeZone")),
		})
		if err != nil {
			return r.refuse(plain(page.NewMeter), err)
		}
		return r.done("/meters/"+m.ID.String(), "The meter is added.")
	})

	detail := func(r *request) formPage {
		return func(form kit.Form) (_ templ.Component, err error) {
			v := page.MeterView{Form: form}
			if v.Meter, err = meters.Get(r.ctx, r.tenant, r.id()); err != nil {
				return nil, err
			}
			if !form.Values.Has("name") {
				v.Form.Values = url.Values{"name": {v.Name}, "identifier": form.Values["identifier"]}
			}
			if v.Series, err = meters.Summary(r.ctx, r.tenant, v.ID); err != nil {
				return nil, err
			}
			if v.Account, err = permissions.Account(r.ctx, v.Meter); err != nil {
				return nil, err
			}
			if v.Corrections, err = meters.Corrections(r.ctx, r.tenant, v.ID, 10); err != nil {
				return nil, err
			}
			v.Permissions, err = permissionList(r, permissions, permission.Filter{MeterID: v.ID}, postgres.Paging{After: r.QueryParam("after"), Limit: 10})
			return page.Meter(v), err
		}
	}
	s.route(members, "GET /meters/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(admins, "POST /meters/:id", func(r *request) error {
		if err := meters.Rename(r.ctx, r.tenant, r.id(), r.FormValue("name")); err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/meters/"+r.id().String(), "The meter is renamed.")
	})
	s.route(admins, "POST /meters/:id/identifiers", func(r *request) error {
		if err := meters.AddIdentifier(r.ctx, r.tenant, r.id(), r.FormValue("identifier")); err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/meters/"+r.id().String(), "The identifier is added.")
	})
	s.route(admins, "POST /meters/:id/identifiers/remove", func(r *request) error {
		return r.finish(meters.RemoveIdentifier(r.ctx, r.tenant, r.id(), r.FormValue("identifier")), "/meters/"+r.id().String(), "The identifier is removed.")
	})
	s.meterMerge(meters)
	s.meterList(meters)
	s.route(members, "GET /meters/:id/chart", func(r *request) error { return readingsChart(r, meters) })
}
