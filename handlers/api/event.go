package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Event is an entry of the event log.
type Event struct {
	ID      string          `json:"id" doc:"Pass the last one that you have dealt with as after"`
	Type    string          `json:"type"`
	Subject uuid.UUID       `json:"subject" doc:"The id of the record that it is about"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data"`
}

// Events registers the event feed.
func (a *API) Events(events *event.Log) {
	route(a, "Events", "GET /events", "List events", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Type    string `query:"type" example:"permission.status"`
		Subject string `query:"subject"`
	}) (List[Event], error) {
		page, err := events.List(ctx, t, event.Filter{Type: in.Type, Subject: web.ID(in.Subject)}, postgres.Paging(in.Paging))
		return list(page, func(e event.Event) Event { return Event{e.Cursor(), e.Type, e.Subject, e.Time, e.Data} }), err
	})
}
