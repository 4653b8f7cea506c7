package api

import (
	"context"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Connector is a connection to a provider.
type Connector struct {
	ID           uuid.UUID           `json:"id"`
	Provider     string              `json:"provider"`
	Category     connection.Category `json:"category"`
	Name         string              `json:"name"`
	Enabled      bool                `json:"enabled"`
	Settings     connection.Values   `json:"settings" doc:"The fields that are not secret"`
	Failure      string              `json:"failure,omitempty" doc:"Why its calls fail"`
	FailingSince time.Time           `json:"failingSince,omitzero" required:"false"`
}

// ConnectorChange is a change to a connection. What is left out stays as it is.
type ConnectorChange struct {
	Name        *string           `json:"name,omitempty"`
	Enabled     *bool             `json:"enabled,omitempty"`
	Settings    connection.Values `json:"settings,omitempty" doc:"Values of the provider's fields"`
	Credentials connection.Values `json:"credentials,omitempty" writeOnly:"true" doc:"More values of the provider's fields. An empty secret keeps the stored one"`
}

// ConnectorRequest is a new connection.
type ConnectorRequest struct {
	Provider string              `json:"provider"`
	Category connection.Category `json:"category,omitempty" doc:"If given, it must be the provider's"`
	ConnectorChange
}

// edit takes a field from either map: the provider's definition, not the caller, says what is secret.
func (c ConnectorChange) edit() connection.Edit {
	edit := connection.Edit{Name: c.Name, Enabled: c.Enabled, Values: c.Settings}
	if edit.Values == nil {
		edit.Values = c.Credentials
	}
	maps.Copy(edit.Values, c.Credentials)
	return edit
}

// Call is one attempt to call a provider.
type Call struct {
	ID           uuid.UUID          `json:"id"`
	PermissionID uuid.UUID          `json:"permissionId,omitzero" required:"false"`
	Operation    string             `json:"operation"`
	Attempt      int                `json:"attempt"`
	Outcome      connection.Outcome `json:"outcome"`
	Cause        string             `json:"cause,omitempty"`
	Method       string             `json:"method"`
	URL          string             `json:"url"`
	Status       int                `json:"status,omitempty" doc:"The reply's HTTP status"`
	StartedAt    time.Time          `json:"startedAt"`
	DurationMs   int64              `json:"durationMs"`
	Request      string             `json:"request,omitempty" doc:"The body, redacted and cut short"`
	Reply        string             `json:"reply,omitempty" doc:"The body, redacted and cut short"`
	ReplySize    int64              `json:"replySize"`
}

func toCall(c connection.Call) Call {
	return Call{
		ID: c.ID, PermissionID: c.Subject, Operation: c.Operation, Attempt: c.Attempt, Outcome: c.Outcome, Cause: c.Cause,
		Method: c.Method, URL: c.URL, Status: c.Status, StartedAt: c.StartedAt, DurationMs: c.Duration.Milliseconds(),
		Request: c.Request, Reply: c.Reply, ReplySize: c.ReplySize,
	}
}

// Connectors registers the routes of connections and their calls.
func (a *API) Connectors(connections *connection.Service) {
	const tag = "Connections"
	toConnector := func(c connection.Connection) Connector {
		p, _ := connections.Provider(c.ProviderID)
		return Connector{c.ID, c.ProviderID, p.Category, c.Name, c.Enabled, c.Settings, c.Failure, c.FailingSince}
	}

	route(a, tag, "GET /external-connectors", "List connections", func(ctx context.Context, t tenant.ID, in *Paging) (List[Connector], error) {
		all, err := connections.List(ctx, t)
		if err != nil {
			return List[Connector]{}, err
		}
		return slice(all, *in, func(c connection.Connection) string { return c.ID.String() }, toConnector)
	})

	route(a, tag, "POST /external-connectors", "Create a connection", func(ctx context.Context, t tenant.ID, in *struct{ Body ConnectorRequest }) (Connector, error) {
		if p, err := connections.Provider(in.Body.Provider); err == nil && in.Body.Category != "" && in.Body.Category != p.Category {
			return Connector{}, fault.OnField(fault.Invalid, "category", "the category of %s is %s", p.ID, p.Category)
		}
		c, err := connections.Create(ctx, t, in.Body.Provider, in.Body.edit())
		return toConnector(c), err
	})

	route(a, tag, "GET /external-connectors/{id}", "Get a connection", func(ctx context.Context, t tenant.ID, in *ByID) (Connector, error) {
		c, err := connections.Get(ctx, t, in.id())
		return toConnector(c), err
	})

	route(a, tag, "PATCH /external-connectors/{id}", "Change a connection", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body ConnectorChange
	}) (Connector, error) {
		c, err := connections.Update(ctx, t, in.id(), in.Body.edit())
		return toConnector(c), err
	})

	route(a, tag, "DELETE /external-connectors/{id}", "Disable a connection", func(ctx context.Context, t tenant.ID, in *ByID) (Connector, error) {
		c, err := connections.Update(ctx, t, in.id(), connection.Edit{Enabled: new(false)})
		return toConnector(c), err
	})

	route(a, tag, "GET /external-connectors/{id}/logs", "List the calls of a connection", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Paging
		Outcome      connection.Outcome `query:"outcome" enum:"succeeded,retried,failed,skipped"`
		PermissionID string             `query:"permissionId"`
	}) (List[Call], error) {
		c, err := connections.Get(ctx, t, in.id())
		if err != nil {
			return List[Call]{}, err
		}
		filter := connection.CallFilter{Connection: c.ID, Outcome: in.Outcome, Subject: web.ID(in.PermissionID)}
		page, err := connections.Calls(ctx, t, filter, postgres.Paging(in.Paging))
		return list(page, toCall), err
	})
}
