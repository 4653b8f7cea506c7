package admin

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Customers registers the pages about one customer. Their name can be any text, so it is in the query.
func (s *Site) Customers(permissions *permission.Service) {
	name := func(r *request) string { return r.QueryParam("connectionId") }
	detail := func(r *request, sharingLink string) formPage {
		return func(form kit.Form) (_ templ.Component, err error) {
			v := page.CustomerView{Name: name(r), SharingLink: sharingLink, Form: form}
			if v.Items, err = permissions.OfCustomer(r.ctx, r.tenant, v.Name); err != nil {
				return nil, err
			}
			v.Names, err = permissions.Names(r.ctx, r.tenant)
			return page.Customer(v), err
		}
	}
	s.route(members, "GET /customers", func(r *request) error { return r.respond(detail(r, ""), kit.Form{}, nil) })

	s.route(admins, "POST /customers/sharing-link", func(r *request) error {
		link, err := permissions.SharingLink(r.ctx, r.tenant, name(r))
		return r.respond(detail(r, link), kit.Form{}, err)
	})

	s.route(members, "GET /customers/export", func(r *request) error {
		export, err := permissions.Export(r.ctx, r.tenant, name(r))
		if err != nil {
			return err
		}
		r.Response().Header().Set("Content-Disposition", `attachment; filename="customer.json"`)
		return r.JSON(http.StatusOK, export)
	})

	s.route(admins, "POST /customers/erase", func(r *request) error {
		if r.FormValue("confirmed") != "true" {
			return r.refuse(detail(r, ""), fault.OnField(fault.Invalid, "confirmed", "tick this to erase the customer"))
		}
		_, err := permissions.Erase(r.ctx, r.tenant, name(r))
		return r.finish(err, "/permissions", "The customer is erased.")
	})
}
