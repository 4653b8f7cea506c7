package admin

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Providers registers the operator's pages of the catalogue. market and supplier are the definitions that a new one starts from.
func (s *Site) Providers(connections *connection.Service, prices *price.Service, bills *billing.Service, market, supplier string) {
	editor := func(v page.ProviderView) formPage {
		return plain(func(form kit.Form) templ.Component {
			v.Form = form
			return page.Provider(v)
		})
	}
	// submit tries or saves the form's definition.
	submit := func(r *request, v page.ProviderView, save func(source string) (connection.Provider, error)) error {
		if r.FormValue("try") == "" {
			saved, err := save(r.FormValue("definition"))
			if err != nil {
				return r.refuse(editor(v), err)
			}
			return r.done("/providers/"+saved.ID, "The provider is saved.")
		}
		web.UnchangedIf(r.ctx, true)
		p, err := connections.Parse(r.FormValue("definition"))
		if reply := r.FormValue("reply"); err == nil && strings.TrimSpace(reply) != "" {
			if p.Invoices != nil {
				v.Records, err = bills.Try(r.ctx, p, []byte(reply))
			} else {
				v.Preview, err = prices.Try(r.ctx, p, []byte(reply))
			}
		}
		v.Tried = err == nil
		return r.respond(editor(v), r.form(nil), err)
	}

	s.route(anyone, "GET /provider.schema.json", func(r *request) error { return r.Blob(http.StatusOK, "application/schema+json", connection.Schema) })
	s.route(operators, "GET /providers", func(r *request) error {
		all, err := connections.Providers(r.ctx)
		if err != nil {
			return err
		}
		return r.show(page.Providers(all))
	})
	s.route(operators, "GET /providers/new", func(r *request) error {
		example := market
		if connection.Billing.Is(r.QueryParam("category")) {
			example = supplier
		}
		return r.respond(editor(page.ProviderView{}), kit.Form{Values: url.Values{"definition": {example}}}, nil)
	})
	s.route(operators, "POST /providers", func(r *request) error {
		return submit(r, page.ProviderView{}, func(source string) (connection.Provider, error) { return connections.AddProvider(r.ctx, source) })
	})
	s.route(operators, "GET /providers/:id", func(r *request) error {
		p, err := connections.Provider(r.ctx, r.Param("id"))
		return r.respond(editor(page.ProviderView{Provider: p}), kit.Form{Values: url.Values{"definition": {p.Source}}}, err)
	})
	s.route(operators, "POST /providers/:id", func(r *request) error {
		p, err := connections.Provider(r.ctx, r.Param("id"))
		if err != nil {
			return err
		}
		return submit(r, page.ProviderView{Provider: p}, func(source string) (connection.Provider, error) {
			return connections.EditProvider(r.ctx, p.ID, source)
		})
	})
	s.route(operators, "POST /providers/:id/retired", func(r *request) error {
		p, err := connections.RetireProvider(r.ctx, r.Param("id"), r.FormValue("retired") == "true")
		return r.finish(err, "/providers/"+p.ID, "")
	})
}
