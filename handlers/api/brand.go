package api

import (
	"context"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
)

// Brand is how the tenant appears to its customers.
type Brand struct {
	Name string `json:"name"`
	Logo string `json:"logo,omitempty" doc:"The path of its logo, which needs no key"`
}

// Brand registers the routes of the tenant's logo.
func (a *API) Brand(tenants *tenant.Service) {
	const tag = "Connect button"
	a = a.only(tenantKeys)
	get := func(ctx context.Context, t tenant.ID, _ *struct{}) (Brand, error) {
		company, err := tenants.Get(ctx, t)
		return Brand{company.Name, company.LogoPath()}, err
	}
	route(a, tag, "GET /brand", "Get the name and logo", get)
	upload(a, tag, "POST /brand/logo", "Upload the logo", func(ctx context.Context, t tenant.ID, in *struct{ Raw }) (Brand, error) {
		file, err := web.OneFile(in.context.Request(), tenant.MaxLogoSize)
		if err == nil {
			err = tenants.SetLogo(ctx, t, file)
		}
		if err != nil {
			return Brand{}, err
		}
		return get(ctx, t, nil)
	})
	route(a, tag, "DELETE /brand/logo", "Remove the logo", func(ctx context.Context, t tenant.ID, _ *struct{}) (Brand, error) {
		if err := tenants.RemoveLogo(ctx, t); err != nil {
			return Brand{}, err
		}
		return get(ctx, t, nil)
	})
}
