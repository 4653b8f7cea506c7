package admin

import (
	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Loans registers the page on which the operator lends a connection.
func (s *Site) Loans(connections *connection.Service) {
	show := func(r *request, refusal error) error {
		return r.respond(func(form kit.Form) (_ templ.Component, err error) {
			v := page.LoansView{Form: form}
			if v.Lender, err = connections.Get(r.ctx, tenant.Installation, r.id()); err != nil {
				return nil, err
			}
			if v.Loans, err = connections.Loans(r.ctx, r.id()); err != nil {
				return nil, err
			}
			v.Tenants, err = s.tenants.List(r.ctx)
			return page.Loans(v), err
		}, kit.Form{}, refusal)
	}
	s.route(operators, "GET /connections/:id/loans", func(r *request) error { return show(r, nil) })
	s.route(operators, "POST /connections/:id/loans", func(r *request) error {
		do, message := connections.Lend, "The connection is lent."
		if r.FormValue("withdraw") == "true" {
			do, message = connections.WithdrawLoan, "The loan is withdrawn."
		}
		if _, err := do(r.ctx, r.id(), web.ID(r.FormValue("borrower"))); err != nil {
			return show(r, err)
		}
		return r.done(r.Request().URL.Path, message)
	})
}
