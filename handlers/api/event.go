package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Event is an entry of the event log.
type Event delivery.Envelope

// NewEvent is an event of one of the tenant's own types.
type NewEvent struct {
	Type    string            `json:"type"`
	Version int               `json:"version,omitempty" doc:"By default the newest"`
	Subject uuid.UUID         `json:"subject,omitzero" required:"false" doc:"The id of the record that it is about"`
	Key     string            `json:"key,omitempty" doc:"Events of one key stay in order"`
	Headers map[string]string `json:"headers,omitempty"`
	Data    json.RawMessage   `json:"data"`
}

func eventOf(e event.Event) Event { return Event(delivery.EnvelopeOf(e)) }

const eventsTag = "Events"

// Events registers the event feed, publishing and the registry.
func (a *API) Events(events *event.Log) {
	route(a, eventsTag, "GET /events", "List events", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Type    string `query:"type" example:"permission.status"`
		Subject string `query:"subject"`
		Key     string `query:"key"`
		From    string `query:"from"`
		To      string `query:"to"`
	}) (List[Event], error) {
		span, err := web.Range(in.From, in.To, time.UTC)
		if err != nil {
			return List[Event]{}, err
		}
		filter := event.Filter{Type: in.Type, Subject: web.ID(in.Subject), Key: in.Key}
		page, err := events.List(ctx, t, filter.Within(span), postgres.Paging(in.Paging))
		return list(page, eventOf), err
	})
	route(a, eventsTag, "GET /events/{id}", "Get an event", func(ctx context.Context, t tenant.ID, in *ByID) (Event, error) {
		e, err := events.Get(ctx, t, event.NumberOf(in.Text))
		return eventOf(e), err
	})
	route(a, eventsTag, "POST /events", "Publish an event", func(ctx context.Context, t tenant.ID, in *struct {
		IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat with this key gives the same event"`
		Body           NewEvent
	}) (Event, error) {
		b := in.Body
		e, err := events.Submit(ctx, t, event.Draft{Type: b.Type, Version: b.Version, Subject: b.Subject, Key: b.Key, Headers: b.Headers, Data: b.Data}, in.IdempotencyKey)
		return eventOf(e), err
	})
	route(a, eventsTag, "GET /events/retention", "Get the retention of events", func(ctx context.Context, t tenant.ID, _ *struct{}) (Retention, error) {
		days, err := events.Retention(ctx, t)
		return Retention{days}, err
	})
	route(a, eventsTag, "PUT /events/retention", "Set the retention of events", func(ctx context.Context, t tenant.ID, in *struct{ Body Retention }) (Retention, error) {
		return in.Body, events.SetRetention(ctx, t, in.Body.Days)
	})
	a.eventDefinitions(events)
}
