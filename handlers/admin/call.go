package admin

import (
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/page"
)

// Calls registers the pages of the call log.
func (s *Site) Calls(connections *connection.Service, permissions *permission.Service) {
	s.route(editors, "POST /calls/:id/retry", func(r *request) error {
		return r.finish(permissions.RetryCall(r.ctx, r.tenant, r.id()), "/calls", "Busbar is trying again.")
	})
	s.route(editors, "POST /calls/retry", func(r *request) error {
		count, err := permissions.RetryFailures(r.ctx, r.tenant)
		web.UnchangedIf(r.ctx, count == 0)
		return r.finish(err, "/calls", map[bool]string{true: "Nothing is waiting for another try.", false: "Busbar is trying all failed work again."}[count == 0])
	})
	s.route(editors, "POST /calls/retention", func(r *request) error {
		days, _ := strconv.Atoi(strings.TrimSpace(r.FormValue("days"))) // 0 is refused
		return r.finish(connections.SetRetention(r.ctx, r.tenant, days), "/calls", "The retention is changed.")
	})

	s.route(readers, "GET /calls", func(r *request) error {
		all, err := connections.List(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		calls, err := connections.Calls(r.ctx, r.tenant, connection.CallFilter{
			Connection: web.ID(r.QueryParam("connection")), Outcome: connection.Outcome(r.QueryParam("outcome")),
			Subject: web.ID(strings.TrimSpace(r.QueryParam("permission"))), TraceID: strings.TrimSpace(r.QueryParam("trace")),
		}, r.paging())
		if err != nil {
			return err
		}
		v := page.CallsView{Filter: r.form(nil), Connections: connectionOptions(all),
			CallList: page.CallList{Items: calls.Items, Names: page.Names{}, Pager: r.pager(calls.Next)}}
		for _, c := range all {
			v.Names[c.ID] = c.Name
		}
		if v.RetentionDays, err = connections.Retention(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.Pager.First == "" {
			v.Live = r.Request().URL.RequestURI()
		}
		return r.show(page.Calls(v))
	})

	s.route(readers, "GET /calls/:id", func(r *request) error {
		call, err := connections.Call(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		c, err := connections.Get(r.ctx, r.tenant, call.ConnectionID)
		if err != nil {
			return err
		}
		provider, err := connections.Provider(r.ctx, c.ProviderID)
		if err != nil {
			return err
		}
		_, noRegion := permissions.Region(c.ProviderID)
		return r.show(page.Call(call, c.Name, call.Outcome != connection.Succeeded && c.Enabled && call.TraceID == "" && ((noRegion != nil && provider.CanRun()) || call.Subject != uuid.Nil)))
	})
}
