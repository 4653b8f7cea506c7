package api

import (
	"context"

	"github.com/busbar-energy/busbar/domain/tenant"
)

// Origins are the web sites that may embed the tenant's connect button.
type Origins struct {
	Origins []string `json:"origins" doc:"Such as https://www.example.com"`
}

// Origins registers the routes of the allowed origins.
func (a *API) Origins(tenants *tenant.Service) {
	const tag = "Connect button"
	a = a.only(tenantKeys)
	route(a, tag, "GET /origins", "Get the allowed origins", func(ctx context.Context, t tenant.ID, _ *struct{}) (Origins, error) {
		company, err := tenants.Get(ctx, t)
		return Origins{append([]string{}, company.Origins...)}, err
	})
	route(a, tag, "PUT /origins", "Replace the allowed origins", func(ctx context.Context, t tenant.ID, in *struct{ Body Origins }) (Origins, error) {
		origins, err := tenants.SetOrigins(ctx, t, in.Body.Origins)
		return Origins{origins}, err
	})
}
