package api

import (
	"context"
	"net/http"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const invoiceTag = "Invoices"

// Assignment names the meters that an invoice is for.
type Assignment struct {
	MeterIDs []uuid.UUID `json:"meterIds" maxItems:"5000" doc:"With none, its delivery points decide again"`
	Remember *bool       `json:"remember,omitempty" doc:"Unless false, an unmatched invoice's only delivery point becomes an identifier of the one meter chosen"`
}

// DeletedRecord names what is gone.
type DeletedRecord struct {
	ID uuid.UUID `json:"id"`
}

type invoiceRoutes struct{ *invoice.Service }

type storedInvoice struct {
	Status   int
	Location string `header:"Location"`
	Body     Invoice
}

// Invoices registers the routes of invoices and their attachments.
func (a *API) Invoices(invoices *invoice.Service, meters *meter.Service, decode invoice.Decoder) {
	a = a.only(tenantKeys)
	s := invoiceRoutes{invoices}
	s.lists(a)
	s.attachments(a)
	s.imports(a, decode)

	register(a, operation(invoiceTag, "POST /invoices", "Create an invoice"), s.create)
	route(a, invoiceTag, "GET /invoices/{id}", "Get an invoice", func(ctx context.Context, t tenant.ID, in *ByID) (Invoice, error) {
		return s.after(ctx, t, in.id(), nil)
	})
	route(a, invoiceTag, "PUT /invoices/{id}", "Correct an invoice", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body Invoice
	}) (Invoice, error) {
		d, err := in.Body.document()
		if err != nil {
			return Invoice{}, err
		}
		o, err := s.Correct(ctx, t, in.id(), d)
		return s.after(ctx, t, o.ID, err)
	})
	route(a, invoiceTag, "DELETE /invoices/{id}", "Delete an invoice", func(ctx context.Context, t tenant.ID, in *ByID) (DeletedRecord, error) {
		return DeletedRecord{in.id()}, s.Delete(ctx, t, in.id())
	})
	route(a, invoiceTag, "POST /invoices/{id}/assign", "Assign an invoice to meters", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body Assignment
	}) (_ Invoice, err error) {
		var o invoice.Outcome
		if in.Body.Remember == nil || *in.Body.Remember {
			o, err = s.AssignAndRemember(ctx, t, in.id(), in.Body.MeterIDs, meters)
		} else {
			o, err = s.Assign(ctx, t, in.id(), in.Body.MeterIDs)
		}
		return s.after(ctx, t, o.ID, err)
	})
	route(a, invoiceTag, "POST /invoices/{id}/accept", "Use the amounts of a conflict", func(ctx context.Context, t tenant.ID, in *ByID) (Invoice, error) {
		o, err := s.Accept(ctx, t, in.id())
		return s.after(ctx, t, o.ID, err)
	})
}

// after returns an invoice, unless the change to it failed.
func (s invoiceRoutes) after(ctx context.Context, t tenant.ID, id uuid.UUID, err error) (Invoice, error) {
	if err != nil {
		return Invoice{}, err
	}
	inv, err := s.Get(ctx, t, id)
	return toInvoice(&inv), err
}

func (s invoiceRoutes) create(ctx context.Context, t tenant.ID, in *struct{ Body Invoice }) (*storedInvoice, error) {
	d, err := in.Body.document()
	if err != nil {
		return nil, err
	}
	o := s.Ingest(ctx, t, invoice.Source{Channel: invoice.ByAPI}, d)[0]
	out := &storedInvoice{Status: http.StatusCreated, Location: Prefix + "/invoices/" + o.ID.String()}
	switch {
	case o.Result == invoice.Differs && o.Status == invoice.Conflict:
		return nil, fault.OnField(fault.Conflict, "number", "this number came before with other amounts, which stay; the repeat is flagged as %s", out.Location)
	case o.Result == invoice.Differs:
		return nil, fault.OnField(fault.Conflict, "number", "these amounts were flagged before, and those of %s were kept", out.Location)
	case o.Result == invoice.Repeated:
		out.Status = http.StatusOK
	}
	out.Body, err = s.after(ctx, t, o.ID, o.Err)
	return out, err
}

func (s invoiceRoutes) lists(a *API) {
	route(a, invoiceTag, "GET /invoices", "List invoices", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		web.InvoiceQuery
	}) (List[Invoice], error) {
		f, err := in.Filter()
		if err != nil {
			return List[Invoice]{}, err
		}
		page, err := s.List(ctx, t, f, postgres.Paging(in.Paging))
		return list(page, toInvoice), err
	})
	route(a, invoiceTag, "GET /invoices/sums", "Sum invoices by currency", func(ctx context.Context, t tenant.ID, in *web.InvoiceQuery) (List[invoice.Sum], error) {
		f, err := in.Filter()
		if err != nil {
			return List[invoice.Sum]{}, err
		}
		sums, err := s.Sums(ctx, t, f)
		return List[invoice.Sum]{Items: each(sums, same)}, err
	})
	download(a, invoiceTag, "GET /invoices/export", "Export invoices as CSV", "text/csv", func(c echo.Context, t tenant.ID, in *web.InvoiceQuery) error {
		f, err := in.Filter()
		if err != nil {
			return err
		}
		return web.ExportInvoices(c, s.Service, t, f)
	})
}

func (s invoiceRoutes) attachments(a *API) {
	upload(a, invoiceTag, "POST /invoices/{id}/attachments", "Add attachments", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Raw
	}) (Invoice, error) {
		if _, err := s.Get(ctx, t, in.id()); err != nil {
			return Invoice{}, err
		}
		files, err := web.Attachments(in.context)
		if err == nil {
			err = s.Attach(ctx, t, in.id(), files...)
		}
		return s.after(ctx, t, in.id(), err)
	})
	download(a, invoiceTag, "GET /attachments/{id}", "Download an attachment", echo.MIMEOctetStream, func(c echo.Context, t tenant.ID, in *ByID) error {
		f, err := s.File(c.Request().Context(), t, in.id())
		if err != nil {
			return err
		}
		return web.SendAttachment(c, s.Service, f)
	})
	route(a, invoiceTag, "DELETE /attachments/{id}", "Delete an attachment", func(ctx context.Context, t tenant.ID, in *ByID) (DeletedRecord, error) {
		f, err := s.File(ctx, t, in.id())
		if err == nil {
			err = s.Detach(ctx, t, f.OwnerID, f.ID)
		}
		return DeletedRecord{f.ID}, err
	})
}
