package api

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Loan is a tenant's use of one of the installation's grid connections.
type Loan struct {
	Tenant    string    `json:"tenant" doc:"Its name"`
	Connector uuid.UUID `json:"connectorId" doc:"The id by which the tenant knows the connection"`
	Withdrawn bool      `json:"withdrawn"`
}

// LoanRequest names a borrower.
type LoanRequest struct {
	Tenant string `json:"tenant" doc:"Its name"`
}

// Loans registers the routes by which the operator lends connections.
func (a *API) Loans(connections *connection.Service, tenants *tenant.Service) {
	const tag = "Connections"
	a = a.only(operatorKeys)
	route(a, tag, "GET /external-connectors/{id}/loans", "List the loans of a connection", func(ctx context.Context, _ tenant.ID, in *struct {
		ByID
		Paging
	}) (List[Loan], error) {
		lent, err := connections.Loans(ctx, in.id())
		loans := make([]Loan, len(lent))
		for i := 0; i < len(lent) && err == nil; i++ {
			var borrower tenant.Tenant
			borrower, err = tenants.Get(ctx, lent[i].TenantID)
			loans[i] = Loan{borrower.Name, lent[i].ID, lent[i].Withdrawn}
		}
		if err != nil {
			return List[Loan]{}, err
		}
		return slice(loans, in.Paging, func(l Loan) string { return l.Connector.String() }, func(l Loan) Loan { return l })
	})
	change := func(pattern, summary string, do func(context.Context, uuid.UUID, tenant.ID) (connection.Connection, error)) {
		route(a, tag, pattern, summary, func(ctx context.Context, _ tenant.ID, in *struct {
			ByID
			Body LoanRequest
		}) (Loan, error) {
			borrower, err := tenants.ByName(ctx, in.Body.Tenant)
			if fault.KindOf(err) == fault.NotFound {
				return Loan{}, fault.OnField(fault.Invalid, "tenant", "%v", err)
			} else if err != nil {
				return Loan{}, err
			}
			loan, err := do(ctx, in.id(), borrower.ID)
			return Loan{borrower.Name, loan.ID, loan.Withdrawn}, err
		})
	}
	change("POST /external-connectors/{id}/lend", "Lend a connection", connections.Lend)
	change("POST /external-connectors/{id}/withdraw", "Withdraw a loan", connections.WithdrawLoan)
}
