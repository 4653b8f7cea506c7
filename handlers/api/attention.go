package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// AttentionGroup is what needs attention for one reason.
type AttentionGroup struct {
	Kind  attention.Kind  `json:"kind" enum:"failing_connection,stuck_destination,dead_letters,delayed_permission,silent_meter,ending_consent"`
	Items []AttentionItem `json:"items" doc:"At most 100"`
	More  bool            `json:"more" doc:"There are further ones"`
}

// AttentionItem is one record that needs attention.
type AttentionItem struct {
	ID     uuid.UUID `json:"id" doc:"Of the connection, destination, permission or meter"`
	Name   string    `json:"name"`
	Detail string    `json:"detail"`
	Since  time.Time `json:"since,omitzero" required:"false"`
	URL    string    `json:"url" doc:"Its page, for a signed-in user"`
}

// SilentMeter is a meter whose readings have stopped coming.
type SilentMeter struct {
	ID         uuid.UUID `json:"id"`
	Identifier string    `json:"identifier"`
	Name       string    `json:"name"`
	Since      time.Time `json:"since" doc:"The end of its last reading"`
}

// Attention registers the attention list.
func (a *API) Attention(service *attention.Service) {
	route(a, "Attention", "GET /attention", "List what needs attention", func(ctx context.Context, t tenant.ID, _ *struct{}) (List[AttentionGroup], error) {
		groups, err := service.In(ctx, t)
		return List[AttentionGroup]{Items: each(groups, func(g attention.Group) AttentionGroup {
			return AttentionGroup{g.Kind, each(g.Items, func(i attention.Item) AttentionItem {
				return AttentionItem{i.ID, i.Name, i.Detail, i.Since.UTC(), service.PublicURL + attention.Link(t, i.Path)}
			}), g.More}
		})}, err
	})
	route(a.only(tenantKeys), "Attention", "GET /attention/silent-meters", "List silent meters", func(ctx context.Context, t tenant.ID, in *Paging) (List[SilentMeter], error) {
		found, err := service.Silent(ctx, t, postgres.Paging(*in))
		return list(found, func(m attention.Silence) SilentMeter { return SilentMeter{m.ID, m.Identifier, m.Name, m.Since.UTC()} }), err
	})
}
