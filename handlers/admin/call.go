package admin

import (
	"strings"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/page"
)

// Calls registers the pages of the call log.
func (s *Site) Calls(connections *connection.Service) {
	s.route(members, "GET /calls", func(r *request) error {
		all, err := connections.List(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		calls, err := connections.Calls(r.ctx, r.tenant, connection.CallFilter{
			Connection: web.ID(r.QueryParam("connection")), Outcome: connection.Outcome(r.QueryParam("outcome")),
			Subject: web.ID(strings.TrimSpace(r.QueryParam("permission"))),
		}, r.paging())
		if err != nil {
			return err
		}
		v := page.CallsView{Filter: r.form(nil), Connections: connectionOptions(all)}
		v.CallList = page.CallList{Items: calls.Items, Names: page.Names{}, Pager: r.pager(calls.Next)}
		for _, c := range all {
			v.Names[c.ID] = c.Name
		}
		if v.Pager.First == "" {
			v.Live = r.Request().URL.RequestURI()
		}
		return r.show(page.Calls(v))
	})

	s.route(members, "GET /calls/:id", func(r *request) error {
		call, err := connections.Call(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		c, err := connections.Get(r.ctx, r.tenant, call.ConnectionID)
		if err != nil {
			return err
		}
		return r.show(page.Call(call, c.Name))
	})
}
