package admin

import (
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// permissionList loads one page of permissions with the names that it shows.
func permissionList(r *request, permissions *permission.Service, f permission.Filter, p postgres.Paging) (page.PermissionList, error) {
	found, err := permissions.List(r.ctx, r.tenant, f, p)
	if err != nil || len(found.Items) == 0 {
		return page.PermissionList{}, err
	}
	names, err := permissions.Names(r.ctx, r.tenant)
	return page.PermissionList{Items: found.Items, Names: names, Pager: r.pager(found.Next)}, err
}

// Permissions registers the pages of permissions and consent links.
func (s *Site) Permissions(permissions *permission.Service, connections *connection.Service, now func() time.Time) {
	s.route(members, "GET /permissions", func(r *request) (err error) {
		filter := permission.Filter{
			Search: strings.TrimSpace(r.QueryParam("q")), Status: permission.Status(r.QueryParam("status")),
			NeedID: web.ID(r.QueryParam("need")), Via: web.ID(r.QueryParam("utility")),
		}
		if filter.Status == page.Delayed {
			filter.Status, filter.Troubled = "", true
		}
		v := page.PermissionsView{Filter: r.form(nil), Filtered: filter != permission.Filter{}}
		if v.PermissionList, err = permissionList(r, permissions, filter, r.paging()); err != nil {
			return err
		}
		if v.Needs, err = permissions.Needs(r.ctx, r.tenant); err != nil {
			return err
		}
		all, err := connections.List(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		v.Utilities = connectionOptions(slices.DeleteFunc(all, func(c connection.Connection) bool {
			_, err := permissions.Region(c.ProviderID)
			return err != nil
		}))
		return r.show(page.Permissions(v))
	})

	s.route(members, "GET /permissions/:id", func(r *request) (err error) {
		v := page.PermissionView{Now: now()}
		if v.Permission, err = permissions.Get(r.ctx, r.tenant, r.id()); err != nil {
			return err
		}
		if v.Names, err = permissions.Names(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.History, err = permissions.History(r.ctx, v.Permission); err != nil {
			return err
		}
		if v.Meters, err = permissions.Meters(r.ctx, v.Permission); err != nil {
			return err
		}
		calls, err := connections.Calls(r.ctx, r.tenant, connection.CallFilter{Subject: v.ID}, postgres.Paging{Limit: 15})
		if err != nil {
			return err
		}
		v.Calls, v.MoreCalls = calls.Items, calls.Next != ""
		return r.show(page.Permission(v))
	})

	s.route(admins, "POST /permissions/:id/retry", func(r *request) error {
		p, err := permissions.Retry(r.ctx, r.tenant, r.id())
		return r.finish(err, "/permissions/"+p.ID.String(), "Busbar is asking the utility.")
	})

	linkPage := func(r *request, made permission.Link) formPage {
		return func(form kit.Form) (templ.Component, error) {
			needs, err := permissions.Needs(r.ctx, r.tenant)
			return page.NewLink(slices.DeleteFunc(needs, func(n permission.Need) bool { return !n.Enabled }), made, form), err
		}
	}
	s.route(admins, "GET /consent-links/new", func(r *request) error {
		return r.respond(linkPage(r, permission.Link{}), r.form(nil), nil)
	})
	s.route(admins, "POST /consent-links", func(r *request) error {
		link, err := permissions.CreateLink(r.ctx, r.tenant, strings.TrimSpace(r.FormValue("connectionId")), r.FormValue("dataNeedId"))
		return r.respond(linkPage(r, link), kit.Form{Values: map[string][]string{"dataNeedId": {r.FormValue("dataNeedId")}}}, err)
	})
}
