package api

import (
	"context"
	"slices"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// RetransmissionDays are the days to send again.
type RetransmissionDays struct {
	From calendar.Date `json:"from,omitempty" doc:"The first day; the permission's if left out"`
	To   calendar.Date `json:"to,omitempty" doc:"The last day, included; the latest that is over if left out"`
}

// CommandsRequest asks the same for many permissions.
type CommandsRequest struct {
	Kind          permission.CommandKind `json:"kind" enum:"termination,retransmission"`
	PermissionIDs []string               `json:"permissionIds" doc:"At most 1,000. The reply has a command for each, in this order"`
	RetransmissionDays
}

// Commands registers the routes of terminations and retransmissions.
func (a *API) Commands(permissions *permission.Service) {
	const tag = "Commands"
	a = a.only(tenantKeys)
	submit := func(ctx context.Context, t tenant.ID, in ByID, o permission.Order) (permission.Command, error) {
		if _, err := permissions.Get(ctx, t, in.id()); err != nil {
			return permission.Command{}, err
		}
		o.PermissionID = in.Text
		cmd, err := permissions.Submit(ctx, t, o)
		web.UnchangedIf(ctx, cmd.Refused())
		return cmd, err
	}
	route(a, tag, "POST /permissions/{id}/terminate", "Terminate a permission", func(ctx context.Context, t tenant.ID, in *ByID) (permission.Command, error) {
		return submit(ctx, t, *in, permission.Order{Kind: permission.Termination})
	})

	route(a, tag, "POST /permissions/{id}/retransmit", "Send readings again", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Wait bool `query:"wait" doc:"Answer once it has ended, or after 30 seconds"`
		Body *RetransmissionDays
	}) (permission.Command, error) {
		order := permission.Order{Kind: permission.Retransmission}
		if in.Body != nil {
			order.From, order.To = in.Body.From, in.Body.To
		}
		cmd, err := submit(ctx, t, in.ByID, order)
		if err != nil || !in.Wait {
			return cmd, err
		}
		return permissions.AwaitCommand(ctx, cmd)
	})

	route(a, tag, "POST /commands", "Terminate or retransmit in bulk", func(ctx context.Context, t tenant.ID, in *struct{ Body CommandsRequest }) (List[permission.Command], error) {
		commands, err := permissions.SubmitAll(ctx, t, permission.Order{Kind: in.Body.Kind, From: in.Body.From, To: in.Body.To}, in.Body.PermissionIDs)
		web.UnchangedIf(ctx, !slices.ContainsFunc(commands, func(c permission.Command) bool { return !c.Refused() }))
		return List[permission.Command]{Items: commands}, err
	})

	route(a, tag, "GET /commands", "List commands", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		PermissionID string `query:"permissionId"`
	}) (List[permission.Command], error) {
		page, err := permissions.Commands(ctx, t, web.ID(in.PermissionID), postgres.Paging(in.Paging))
		return list(page, same), err
	})

	route(a, tag, "GET /commands/{id}", "Get a command", func(ctx context.Context, t tenant.ID, in *ByID) (permission.Command, error) {
		return permissions.Command(ctx, t, in.id())
	})
}
