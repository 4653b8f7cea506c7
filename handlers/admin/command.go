package admin

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/page"
)

func enteredOrder(r *request) permission.Order {
	return permission.Order{Kind: permission.CommandKind(r.FormValue("kind")), From: calendar.Date(r.FormValue("from")), To: calendar.Date(r.FormValue("to"))}
}

// Commands registers the list of terminations and retransmissions, and asking for them in bulk.
func (s *Site) Commands(permissions *permission.Service) {
	s.route(members, "GET /commands", func(r *request) error {
		found, err := permissions.Commands(r.ctx, r.tenant, web.ID(r.QueryParam("permission")), r.paging())
		if err != nil {
			return err
		}
		ids := make([]uuid.UUID, len(found.Items))
		for i, cmd := range found.Items {
			ids[i] = cmd.PermissionID
		}
		customers, err := permissions.Customers(r.ctx, r.tenant, ids)
		if err != nil {
			return err
		}
		return r.show(page.Commands(page.CommandList{Items: found.Items, Customers: customers, Pager: r.pager(found.Next)}, r.Request().URL.RequestURI()))
	})

	s.route(admins, "POST /commands", func(r *request) error {
		ids := r.form(nil).Values["permissionIds"]
		if len(ids) == 0 {
			return fault.New(fault.Invalid, "no permission was ticked, so nothing was done")
		}
		commands, err := permissions.SubmitAll(r.ctx, r.tenant, enteredOrder(r), ids)
		taken := slices.DeleteFunc(commands, func(c permission.Command) bool { return c.Refused() })
		web.UnchangedIf(r.ctx, len(taken) == 0)
		return r.finish(err, "/commands", fmt.Sprintf("%d of %d went ahead. Each result is listed below.", len(taken), len(ids)))
	})
}
