package api

import (
	"context"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Connector is a connection to a provider.
type Connector struct {
	ID            uuid.UUID           `json:"id"`
	Provider      string              `json:"provider"`
	Category      connection.Category `json:"category"`
	Name          string              `json:"name"`
	Enabled       bool                `json:"enabled"`
	Settings      connection.Values   `json:"settings" doc:"The fields that are not secret"`
	Failure       string              `json:"failure,omitempty" doc:"Why its calls fail"`
	FailingSince  time.Time           `json:"failingSince,omitzero" required:"false"`
	Series        string              `json:"series,omitempty" doc:"The key of the price series that it fills"`
	LastRun       time.Time           `json:"lastRun,omitzero" required:"false" doc:"When a run last ended well"`
	NextRun       time.Time           `json:"nextRun,omitzero" required:"false"`
	SigningSecret string              `json:"signingSecret,omitempty" doc:"Only in the reply to the request that made it"`
	Lent          bool                `json:"lent,omitempty" doc:"The operator has lent it, and keeps its settings and credentials"`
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
	Provider string `json:"provider"`
	Category string `json:"category,omitempty" doc:"If given, it must be the provider's"`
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

// ConnectorVerdict is the outcome of a connection's test.
type ConnectorVerdict struct {
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

func toConnector(ctx context.Context, c connection.Connection, p connection.Provider) Connector {
	if keyOf(ctx).Access == tenant.ReadOnly {
		c.Settings = delivery.Concealed(p, c.Settings)
	}
	if c.Lent() {
		c.Settings = connection.Values{}
	}
	return Connector{c.ID, c.ProviderID, p.Category, c.Name, c.Enabled, c.Settings, c.Failure, c.FailingSince, price.KeyOf(p, c), c.RanAt, c.DueAt, c.NewSecret, c.Lent()}
}

// Connectors registers the routes of connections.
func (a *API) Connectors(connections *connection.Service, drivers connection.Drivers, events *event.Log) {
	const tag = "Connections"
	// one turns the result of a call to the service into the reply.
	one := func(ctx context.Context) func(connection.Connection, error) (Connector, error) {
		return func(c connection.Connection, err error) (Connector, error) {
			if err != nil {
				return Connector{}, err
			}
			p, err := connections.Provider(ctx, c.ProviderID)
			return toConnector(ctx, c, p), err
		}
	}
	// checkTypes leaves it to the service to refuse an unknown provider.
	checkTypes := func(ctx context.Context, t tenant.ID, provider string, edit connection.Edit) error {
		p, err := connections.Provider(ctx, provider)
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return err
		}
		return delivery.CheckTypes(ctx, events, t, p, edit.Values)
	}

	route(a, tag, "GET /external-connectors", "List connections", func(ctx context.Context, t tenant.ID, in *ByName) (List[Connector], error) {
		all, err := connections.Targets(ctx, t)
		if err != nil {
			return List[Connector]{}, err
		}
		all = named(all, in.Name, func(c *connection.Target) string { return c.Name })
		return slice(all, in.Paging, func(c *connection.Target) string { return c.ID.String() },
			func(c *connection.Target) Connector { return toConnector(ctx, c.Connection, c.Provider) })
	})

	route(a, tag, "POST /external-connectors", "Create a connection", func(ctx context.Context, t tenant.ID, in *struct{ Body ConnectorRequest }) (Connector, error) {
		edit := in.Body.edit()
		edit.Category = in.Body.Category
		if err := checkTypes(ctx, t, in.Body.Provider, edit); err != nil {
			return Connector{}, err
		}
		return one(ctx)(connections.Create(ctx, t, in.Body.Provider, edit))
	})

	route(a, tag, "GET /external-connectors/{id}", "Get a connection", func(ctx context.Context, t tenant.ID, in *ByID) (Connector, error) {
		return one(ctx)(connections.Get(ctx, t, in.id()))
	})

	route(a, tag, "PATCH /external-connectors/{id}", "Change a connection", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body ConnectorChange
	}) (Connector, error) {
		edit := in.Body.edit()
		c, err := connections.Get(ctx, t, in.id())
		if err == nil {
			err = checkTypes(ctx, t, c.ProviderID, edit)
		}
		if err != nil {
			return Connector{}, err
		}
		return one(ctx)(connections.Update(ctx, t, c.ID, edit))
	})

	route(a, tag, "DELETE /external-connectors/{id}", "Disable a connection", func(ctx context.Context, t tenant.ID, in *ByID) (Connector, error) {
		return one(ctx)(connections.Update(ctx, t, in.id(), connection.Edit{Enabled: new(false)}))
	})

	route(a, tag, "POST /external-connectors/{id}/run", "Run a connection now", func(ctx context.Context, t tenant.ID, in *ByID) (Connector, error) {
		return one(ctx)(connections.RunNow(ctx, t, in.id()))
	})

	route(a, tag, "POST /external-connectors/{id}/secret", "Rotate a signing secret", func(ctx context.Context, t tenant.ID, in *ByID) (Connector, error) {
		return one(ctx)(connections.RotateSecret(ctx, t, in.id()))
	})

	route(a, tag, "POST /external-connectors/{id}/test", "Test a connection", func(ctx context.Context, t tenant.ID, in *ByID) (ConnectorVerdict, error) {
		message, err := connections.Test(ctx, t, in.id(), drivers)
		if fault.KindOf(err) == fault.Unavailable {
			return ConnectorVerdict{false, err.Error()}, nil
		}
		return ConnectorVerdict{true, message}, err
	})
}
