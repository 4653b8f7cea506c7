package admin

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// textLines returns the lines of a textarea that are not empty.
func textLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// Suppliers registers the pages of the issuers of invoices.
func (s *Site) Suppliers(invoices *invoice.Service) {
	s.route(members, "GET /suppliers", func(r *request) error {
		all, err := invoices.Suppliers(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		return r.show(page.Suppliers(all))
	})

	detail := func(r *request) formPage {
		return func(form kit.Form) (_ templ.Component, err error) {
			v := page.SupplierView{Form: form}
			if v.Supplier, err = invoices.Supplier(r.ctx, r.tenant, r.id()); err != nil {
				return nil, err
			}
			if !form.Values.Has("name") {
				v.Merge, v.Form = form, kit.Form{Values: url.Values{
					"name": {v.Label()}, "vatId": {v.VATID}, "registrationId": {v.RegistrationID},
					"aliases": {strings.Join(v.Aliases, "\n")}, "patterns": {strings.Join(v.Patterns, "\n")},
				}}
			}
			v.All, err = invoices.Suppliers(r.ctx, r.tenant)
			return page.Supplier(v), err
		}
	}
	s.route(members, "GET /suppliers/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(admins, "POST /suppliers/:id", func(r *request) error {
		_, err := invoices.EditSupplier(r.ctx, r.tenant, invoice.Supplier{
			ID: r.id(), Name: r.FormValue("name"), VATID: r.FormValue("vatId"), RegistrationID: r.FormValue("registrationId"),
			Aliases: textLines(r.FormValue("aliases")), Patterns: textLines(r.FormValue("patterns")),
		})
		if err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/suppliers/"+r.id().String(), "The supplier is saved.")
	})
	s.route(admins, "POST /suppliers/:id/merge", func(r *request) error {
		into := web.ID(r.FormValue("into"))
		if err := invoices.MergeSuppliers(r.ctx, r.tenant, r.id(), into); err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/suppliers/"+into.String(), "The two suppliers are one.")
	})
}
