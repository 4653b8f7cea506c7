package api

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const pushTag = "Pushed readings"

// Gateway is a data source.
type Gateway struct {
	ID         uuid.UUID       `json:"id"`
	Key        string          `json:"key"`
	MAC        string          `json:"mac"`
	TimeZone   string          `json:"timeZone"`
	HasToken   bool            `json:"hasToken"`
	CreatedAt  time.Time       `json:"createdAt"`
	LastSeenAt time.Time       `json:"lastSeenAt,omitzero"`
	LastDay    int             `json:"valuesLastDay" doc:"Stored in this hour and the 23 before"`
	Parked     int             `json:"parked" doc:"Values from before its registration that are yet to be stored"`
	Rejected   int             `json:"rejected" doc:"Values, in the last week"`
	Forwarding push.Forwarding `json:"forwarding"`
}

// DataSourceChange is all that can change in a data source. What is left out stays.
type DataSourceChange struct {
	MAC      *string `json:"mac,omitempty" nullable:"true" doc:"What the readings service calls it. If it is empty, nothing is forwarded, and what waits is dropped"`
	TimeZone *string `json:"timeZone,omitempty" doc:"Of the meters that it creates; UTC by default"`
	Token    *string `json:"token,omitempty" writeOnly:"true" doc:"For the readings service. If it is empty, the connection's default is used"`
}

// NewDataSource registers a gateway.
type NewDataSource struct {
	Key string `json:"key" doc:"What its trends give as source"`
	DataSourceChange
}

// ParkedKey names a source that is not registered.
type ParkedKey struct {
	Key string `json:"key"`
}

func toGateway(s push.Status) Gateway {
	return Gateway{s.ID, s.Key, s.MAC, s.TimeZone, s.HasToken, s.CreatedAt, s.LastSeenAt, s.LastDay, s.Parked, s.Rejected, s.Forwarding}
}

// DataSources registers the routes of gateways, and describes those that they push to.
func (a *API) DataSources(pushes *push.Service) {
	a = a.only(tenantKeys)
	a.describeTrends()
	get := func(ctx context.Context, t tenant.ID, id uuid.UUID, err error) (Gateway, error) {
		var found push.Status
		if err == nil {
			found, err = pushes.Source(ctx, t, id)
		}
		return toGateway(found), err
	}
	route(a, pushTag, "POST /data-sources", "Register a data source", func(ctx context.Context, t tenant.ID, in *struct{ Body NewDataSource }) (Gateway, error) {
		made, err := pushes.Register(ctx, t, push.Source{
			Key: in.Body.Key, MAC: sentOr(in.Body.MAC, ""), TimeZone: sentOr(in.Body.TimeZone, ""), Token: sentOr(in.Body.Token, ""),
		})
		return get(ctx, t, made.ID, err)
	})
	route(a, pushTag, "GET /data-sources", "List data sources", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Search  string `query:"q" doc:"A part of the key or the MAC"`
		Failing bool   `query:"failing" doc:"Only those whose forwarding has a problem"`
	}) (List[Gateway], error) {
		found, err := pushes.Sources(ctx, t, push.Filter{Search: in.Search, Failing: in.Failing}, postgres.Paging(in.Paging))
		return list(found, toGateway), err
	})
	route(a, pushTag, "GET /data-sources/{id}", "Get a data source", func(ctx context.Context, t tenant.ID, in *ByID) (Gateway, error) {
		return get(ctx, t, in.id(), nil)
	})
	route(a, pushTag, "PATCH /data-sources/{id}", "Change a data source", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body DataSourceChange
	}) (Gateway, error) {
		return get(ctx, t, in.id(), pushes.Update(ctx, t, in.id(), push.Edit(in.Body)))
	})
	route(a, pushTag, "DELETE /data-sources/{id}", "Delete a data source", func(ctx context.Context, t tenant.ID, in *ByID) (Gateway, error) {
		found, err := get(ctx, t, in.id(), nil)
		if err == nil {
			err = pushes.Delete(ctx, t, in.id())
		}
		return found, err
	})
	route(a, pushTag, "GET /data-sources/{id}/rejects", "List the rejects of a data source", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Paging
	}) (List[push.Reject], error) {
		if _, err := pushes.Source(ctx, t, in.id()); err != nil {
			return List[push.Reject]{}, err
		}
		found, err := pushes.Rejects(ctx, t, in.id(), postgres.Paging(in.Paging))
		return list(found, same), err
	})
	route(a, pushTag, "GET /parked-sources", "List parked sources", func(ctx context.Context, t tenant.ID, in *Paging) (List[push.Parked], error) {
		all, err := pushes.Parked(ctx, t)
		if err != nil {
			return List[push.Parked]{}, err
		}
		return slice(all, *in, func(p push.Parked) string { return p.Key }, same)
	})
	route(a, pushTag, "POST /parked-sources/discard", "Discard the values of a parked source", func(ctx context.Context, t tenant.ID, in *struct{ Body ParkedKey }) (ParkedKey, error) {
		return in.Body, pushes.Discard(ctx, t, in.Body.Key)
	})
}

// describeTrends adds the routes of Trends to the OpenAPI document.
func (a *API) describeTrends() {
	type TrendValue struct {
		_  struct{}  `additionalProperties:"true"`
		TS time.Time `json:"ts" doc:"The start of the interval, or when the counter was read"`
		V  *float64  `json:"v" nullable:"true" doc:"Read as an exact decimal, also from a string. null is skipped"`
	}
	type Trend struct {
		_          struct{}     `additionalProperties:"true"`
		Source     string       `json:"source" example:"gateway-7" doc:"A data source's key"`
		Device     string       `json:"device" example:"main" doc:"The meter's identifier is source/device"`
		Quantity   string       `json:"quantity" example:"active_energy"`
		Unit       string       `json:"unit" example:"kWh"`
		Kind       string       `json:"kind" enum:"interval,counter"`
		Resolution string       `json:"resolution,omitempty" example:"PT15M" doc:"Needed for intervals"`
		Values     []TrendValue `json:"values"`
	}
	type AcceptedTrends struct {
		ID     string `json:"id" doc:"Of the receipt"`
		Trends int    `json:"trends"`
		Values int    `json:"values"`
	}
	spec := a.OpenAPI()
	content := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType: {Schema: spec.Components.Schemas.Schema(t, true, "")}}
	}
	problem := func(description string) *huma.Response {
		return &huma.Response{Description: description, Content: content("application/problem+json", reflect.TypeFor[huma.ErrorModel]())}
	}
	spec.AddOperation(&huma.Operation{
		OperationID: "push-readings", Method: http.MethodPost, Path: TrendsPath, Summary: "Push readings", Tags: []string{pushTag},
		Description: "Takes a read-write or push-only key, and Content-Encoding: gzip. Sending again is harmless.",
		RequestBody: &huma.RequestBody{Required: true, Content: content("application/json", reflect.TypeFor[[]Trend]())},
		Responses: map[string]*huma.Response{
			"202": {Description: "Committed, and stored in the background", Content: content("application/json", reflect.TypeFor[AcceptedTrends]())},
			"413": problem("Too many bytes or values"), "422": problem("An element is invalid, and nothing is stored"),
			"429": problem("The backlog is full; send it again after Retry-After"), "default": problem("Error"),
		},
	})
	spec.AddOperation(&huma.Operation{
		OperationID: "get-a-receipt", Method: http.MethodGet, Path: TrendsPath + "/{id}", Summary: "See what became of pushed readings", Tags: []string{pushTag},
		Parameters: []*huma.Param{{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}},
		Responses: map[string]*huma.Response{
			"200": {Description: "The receipt, which is kept for a week", Content: content("application/json", reflect.TypeFor[push.Receipt]())}, "default": problem("Error"),
		},
	})
}
