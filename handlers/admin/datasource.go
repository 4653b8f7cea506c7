package admin

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// DataSources registers the pages of gateways that push readings.
func (s *Site) DataSources(pushes *push.Service, meters *meter.Service) {
	s.route(members, "GET /data-sources", func(r *request) error {
		filter := push.Filter{Search: strings.TrimSpace(r.QueryParam("q")), Failing: r.QueryParam("state") == page.FailingSources}
		found, err := pushes.Sources(r.ctx, r.tenant, filter, r.paging())
		if err != nil {
			return err
		}
		v := page.DataSourcesView{Items: found.Items, Pager: r.pager(found.Next), Filter: r.form(nil), Filtered: filter != push.Filter{}}
		if v.Overview, err = pushes.Overview(r.ctx, r.tenant); err != nil {
			return err
		}
		return r.show(page.DataSources(v))
	})
	s.route(admins, "GET /data-sources/new", func(r *request) error {
		return r.show(page.NewDataSource(r.form(url.Values{"timeZone": {kit.ShellOf(r.ctx).Zone.String()}})))
	})
	s.route(admins, "POST /data-sources", func(r *request) error {
		made, err := pushes.Register(r.ctx, r.tenant, push.Source{Key: r.FormValue("key"), MAC: r.FormValue("mac"), TimeZone: r.FormValue("timeZone"), Token: r.FormValue("token")})
		if err != nil {
			return r.refuse(plain(page.NewDataSource), err)
		}
		return r.done("/data-sources/"+made.ID.String(), "The data source is registered.")
	})
	s.route(admins, "POST /data-sources/discard", func(r *request) error {
		return r.finish(pushes.Discard(r.ctx, r.tenant, r.FormValue("key")), "/data-sources", "The parked values are discarded.")
	})

	detail := func(r *request) formPage {
		return func(form kit.Form) (_ templ.Component, err error) {
			v := page.DataSourceView{Form: form, PublicURL: s.publicURL}
			if v.Status, err = pushes.Source(r.ctx, r.tenant, r.id()); err != nil {
				return nil, err
			}
			if form.Values == nil {
				v.Form.Values = url.Values{"mac": {v.MAC}, "timeZone": {v.TimeZone}}
			}
			if v.All, err = pushes.Overview(r.ctx, r.tenant); err != nil {
				return nil, err
			}
			if v.Meters, err = meters.List(r.ctx, r.tenant, meter.Filter{Prefix: v.Key + "/"}, postgres.Paging{Limit: 20}); err != nil {
				return nil, err
			}
			rejects, err := pushes.Rejects(r.ctx, r.tenant, v.ID, postgres.Paging{After: r.QueryParam("after"), Limit: 10})
			v.Rejects, v.Pager = rejects.Items, r.pager(rejects.Next)
			return page.DataSource(v), err
		}
	}
	s.route(members, "GET /data-sources/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(admins, "POST /data-sources/:id", func(r *request) error {
		edit := push.Edit{MAC: new(r.FormValue("mac")), TimeZone: new(r.FormValue("timeZone"))}
		if token := strings.TrimSpace(r.FormValue("token")); token != "" || r.FormValue("removeToken") == "true" {
			edit.Token = &token
		}
		if err := pushes.Update(r.ctx, r.tenant, r.id(), edit); err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/data-sources/"+r.id().String(), "The data source is saved.")
	})
	s.route(admins, "POST /data-sources/:id/delete", func(r *request) error {
		return r.finish(pushes.Delete(r.ctx, r.tenant, r.id()), "/data-sources", "The data source is deleted. Its meters stay.")
	})
}
