package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// EventDefinition is a type of event.
type EventDefinition struct {
	Name        string         `json:"name" doc:"Its id"`
	Topic       string         `json:"topic" doc:"The alias"`
	Description string         `json:"description"`
	BuiltIn     bool           `json:"builtIn"`
	Version     int            `json:"version" doc:"The newest"`
	Versions    []EventVersion `json:"versions,omitempty" doc:"Newest first; not in a list"`
}

// EventVersion is one schema of a type.
type EventVersion struct {
	Version   int             `json:"version"`
	Schema    json.RawMessage `json:"schema"`
	CreatedAt time.Time       `json:"createdAt,omitzero" required:"false"`
}

// NewEventVersion is a type's next schema.
type NewEventVersion struct {
	Schema json.RawMessage `json:"schema" doc:"A JSON Schema"`
}

// NewEventDefinition is a type of the tenant's own.
type NewEventDefinition struct {
	Name        string `json:"name" example:"site.visited"`
	Topic       string `json:"topic,omitempty" doc:"The alias; by default the name"`
	Description string `json:"description,omitempty"`
	NewEventVersion
}

func definitionOf(d event.Definition) EventDefinition {
	return EventDefinition{d.Name, d.Topic, d.Description, d.BuiltIn, d.Version, each(d.Versions, func(v event.Version) EventVersion { return EventVersion(v) })}
}

func (a *API) eventDefinitions(events *event.Log) {
	route(a, eventsTag, "GET /event-definitions", "List types of event", func(ctx context.Context, t tenant.ID, in *Paging) (List[EventDefinition], error) {
		all, err := events.Definitions(ctx, t)
		if err != nil {
			return List[EventDefinition]{}, err
		}
		return slice(all, *in, func(d event.Definition) string { return d.Name }, definitionOf)
	})
	route(a, eventsTag, "GET /event-definitions/{id}", "Get a type of event", func(ctx context.Context, t tenant.ID, in *ByID) (EventDefinition, error) {
		d, err := events.Definition(ctx, t, in.Text)
		return definitionOf(d), err
	})
	route(a, eventsTag, "POST /event-definitions", "Define a type of event", func(ctx context.Context, t tenant.ID, in *struct{ Body NewEventDefinition }) (EventDefinition, error) {
		d, err := events.AddDefinition(ctx, t, event.Definition{Name: in.Body.Name, Topic: in.Body.Topic, Description: in.Body.Description}, in.Body.Schema)
		return definitionOf(d), err
	})
	addVersion := operation(eventsTag, "POST /event-definitions/{id}/versions", "Add a version to a type of event")
	addVersion.DefaultStatus = http.StatusCreated
	register(a, addVersion, func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body NewEventVersion
	}) (*reply[EventDefinition], error) {
		d, err := events.AddVersion(ctx, t, in.Text, in.Body.Schema)
		return &reply[EventDefinition]{definitionOf(d)}, err
	})
}
