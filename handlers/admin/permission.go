package admin

import (
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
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

// Permissions registers the pages of permissions.
func (s *Site) Permissions(permissions *permission.Service, connections *connection.Service, now func() time.Time) {
	s.route(members, "GET /permissions", func(r *request) (err error) {
		filter := permission.Filter{
			Search: strings.TrimSpace(r.QueryParam("q")), Status: permission.Status(r.QueryParam("status")),
			NeedID: web.ID(r.QueryParam("need")), Via: web.ID(r.QueryParam("utility")),
		}
		switch status := filter.Status; {
		case status == page.Delayed:
			filter.Status, filter.Troubled = "", true
		case status == page.EndingSoon:
			filter.Status, filter.EndingSoon = "", true
		case status == page.Undecided:
			filter.Status, filter.Waiting = "", true
		case slices.Contains(permission.Endings, status):
			filter.Status, filter.Ending = "", status
		}
		v := page.PermissionsView{Filter: r.form(nil), Filtered: filter != permission.Filter{}}
		if v.PermissionList, err = permissionList(r, permissions, filter, r.paging()); err != nil {
			return err
		}
		v.Renewable, v.Tickable = filter.EndingSoon, admins.admits(r.session)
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

	detail := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			v, err := permissionView(r, permissions, connections)
			v.Form, v.Now = form, now()
			return page.Permission(v), err
		}
	}
	s.route(members, "GET /permissions/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })

	s.route(admins, "POST /permissions/:id/commands", func(r *request) error {
		p, err := permissions.Get(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		commands, err := permissions.SubmitAll(r.ctx, r.tenant, enteredOrder(r), []string{p.ID.String()})
		if err != nil {
			return err
		}
		if commands[0].Refused() {
			return r.refuse(detail(r), fault.New(fault.Invalid, "the %s was refused: %s", commands[0].Kind, commands[0].Reason))
		}
		return r.done("/permissions/"+p.ID.String(), map[permission.CommandKind]string{
			permission.Termination: "The permission is terminated.", permission.Retransmission: "The retransmission has started.",
		}[commands[0].Kind])
	})

	s.route(admins, "POST /permissions/:id/retry", func(r *request) error {
		p, err := permissions.Retry(r.ctx, r.tenant, r.id())
		return r.finish(err, "/permissions/"+p.ID.String(), "Busbar is asking the utility.")
	})
}

func permissionView(r *request, permissions *permission.Service, connections *connection.Service) (v page.PermissionView, err error) {
	if v.Permission, err = permissions.Get(r.ctx, r.tenant, r.id()); err != nil {
		return v, err
	}
	if v.Deadline = permissions.Deadline(v.Permission); v.Held() {
		v.Deadline = v.DueAt
	}
	if v.BackfillEnd, err = permissions.BackfillEnd(r.ctx, v.Permission); err != nil {
		return v, err
	}
	if v.Names, err = permissions.Names(r.ctx, r.tenant); err != nil {
		return v, err
	}
	if v.History, err = permissions.History(r.ctx, v.Permission); err != nil {
		return v, err
	}
	if v.Meters, err = permissions.Meters(r.ctx, v.Permission); err != nil {
		return v, err
	}
	commands, err := permissions.Commands(r.ctx, r.tenant, v.ID, postgres.Paging{Limit: 5})
	if err != nil {
		return v, err
	}
	calls, err := connections.Calls(r.ctx, r.tenant, connection.CallFilter{Subject: v.ID}, postgres.Paging{Limit: 15})
	v.Commands.Items, v.Calls, v.MoreCalls = commands.Items, calls.Items, calls.Next != ""
	return v, err
}
