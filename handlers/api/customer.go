package api

import (
	"context"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// CustomerRequest names a customer. The name can be any text, so it is never part of a path.
type CustomerRequest struct {
	ConnectionID string `json:"connectionId" minLength:"1"`
}

// SharingLink is where a customer sees and withdraws what they share.
type SharingLink struct {
	URL string `json:"url"`
}

// Erasure is what an erasure did.
type Erasure struct {
	Permissions int `json:"permissions" doc:"How many the customer had"`
}

// Customers registers the routes about all that belongs to one customer.
func (a *API) Customers(permissions *permission.Service) {
	const tag = "Customers"
	a = a.only(tenantKeys)
	route(a, tag, "GET /customers/export", "Export a customer", func(ctx context.Context, t tenant.ID, in *struct {
		ConnectionID string `query:"connectionId" required:"true"`
	}) (permission.Export, error) {
		return permissions.Export(ctx, t, in.ConnectionID)
	})

	route(a, tag, "POST /customers/sharing-link", "Create a sharing link", func(ctx context.Context, t tenant.ID, in *struct{ Body CustomerRequest }) (SharingLink, error) {
		link, err := permissions.SharingLink(ctx, t, in.Body.ConnectionID)
		return SharingLink{link}, err
	})

	route(a, tag, "POST /customers/erase", "Erase a customer", func(ctx context.Context, t tenant.ID, in *struct{ Body CustomerRequest }) (Erasure, error) {
		n, err := permissions.Erase(ctx, t, in.Body.ConnectionID)
		return Erasure{n}, err
	})
}
