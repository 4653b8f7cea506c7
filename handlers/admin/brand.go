package admin

import (
	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Brand registers the page of the tenant's logo.
func (s *Site) Brand() {
	show := func(r *request, refusal error) error {
		return r.respond(func(form kit.Form) (templ.Component, error) {
			company, err := s.tenants.Get(r.ctx, r.tenant)
			return page.Brand(company, form), err
		}, kit.Form{}, refusal)
	}
	s.route(admins, "GET /brand", func(r *request) error { return show(r, nil) })
	s.route(admins, "POST /brand", func(r *request) error {
		file, err := web.OneFile(r.Request(), tenant.MaxLogoSize)
		if err == nil {
			err = s.tenants.SetLogo(r.ctx, r.tenant, file)
		}
		if err != nil {
			return show(r, err)
		}
		return r.done("/brand", "The logo is saved.")
	})
	s.route(admins, "POST /brand/remove", func(r *request) error {
		return r.finish(s.tenants.RemoveLogo(r.ctx, r.tenant), "/brand", "The logo is removed.")
	})
}
