package api

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// SupplierChange is all that can change in a supplier. What is left out stays.
type SupplierChange struct {
	ID             uuid.UUID `json:"id,omitzero" readOnly:"true"`
	Name           *string   `json:"name,omitempty"`
	VATID          *string   `json:"vatId,omitempty"`
	RegistrationID *string   `json:"registrationId,omitempty"`
	Aliases        *[]string `json:"aliases,omitempty"`
	Patterns       *[]string `json:"patterns,omitempty" doc:"They also apply to the invoices that it has"`
}

// SupplierMerge names the supplier that stays.
type SupplierMerge struct {
	Into uuid.UUID `json:"into"`
}

func toSupplier(s invoice.Supplier) invoice.Supplier {
	s.Aliases, s.Patterns = each(s.Aliases, same), each(s.Patterns, same)
	return s
}

func sentOr[T any](sent *T, stored T) T {
	if sent != nil {
		return *sent
	}
	return stored
}

// Suppliers registers the routes of the issuers of invoices.
func (a *API) Suppliers(invoices *invoice.Service) {
	const tag = "Suppliers"
	a = a.only(tenantKeys)
	route(a, tag, "GET /suppliers", "List suppliers", func(ctx context.Context, t tenant.ID, in *Paging) (List[invoice.Supplier], error) {
		all, err := invoices.Suppliers(ctx, t)
		if err != nil {
			return List[invoice.Supplier]{}, err
		}
		return slice(all, *in, func(s invoice.Supplier) string { return s.ID.String() }, toSupplier)
	})
	route(a, tag, "GET /suppliers/{id}", "Get a supplier", func(ctx context.Context, t tenant.ID, in *ByID) (invoice.Supplier, error) {
		s, err := invoices.Supplier(ctx, t, in.id())
		return toSupplier(s), err
	})
	route(a, tag, "PATCH /suppliers/{id}", "Change a supplier", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body SupplierChange
	}) (invoice.Supplier, error) {
		s, err := invoices.Supplier(ctx, t, in.id())
		if err != nil {
			return s, err
		}
		s.Name, s.VATID, s.RegistrationID = sentOr(in.Body.Name, s.Label()), sentOr(in.Body.VATID, s.VATID), sentOr(in.Body.RegistrationID, s.RegistrationID)
		s.Aliases, s.Patterns = sentOr(in.Body.Aliases, s.Aliases), sentOr(in.Body.Patterns, s.Patterns)
		s, err = invoices.EditSupplier(ctx, t, s)
		return toSupplier(s), err
	})
	route(a, tag, "POST /suppliers/{id}/merge", "Merge a supplier into another", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body SupplierMerge
	}) (invoice.Supplier, error) {
		if err := invoices.MergeSuppliers(ctx, t, in.id(), in.Body.Into); err != nil {
			return invoice.Supplier{}, err
		}
		s, err := invoices.Supplier(ctx, t, in.Body.Into)
		return toSupplier(s), err
	})
}
