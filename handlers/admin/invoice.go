package admin

import (
	"log/slog"
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

type invoicePages struct {
	invoices    *invoice.Service
	meters      *meter.Service
	connections *connection.Service
	audits      *audit.Service
	decode      invoice.Decoder
	log         *slog.Logger
}

// Invoices registers the pages of invoices and of their inbox.
func (s *Site) Invoices(invoices *invoice.Service, meters *meter.Service, connections *connection.Service, audits *audit.Service, decode invoice.Decoder, log *slog.Logger) {
	p := invoicePages{invoices, meters, connections, audits, decode, log}
	s.route(members, "GET /invoices", p.list)
	s.route(members, "GET /invoices/export", func(r *request) error {
		filter, err := invoiceFilter(r)
		if err != nil {
			return err
		}
		return web.ExportInvoices(r, invoices, r.tenant, filter)
	})
	s.route(members, "GET /invoices/:id", func(r *request) error { return r.respond(p.detail(r, nil), kit.Form{}, nil) })
	s.route(admins, "GET /invoices/import", func(r *request) error { return r.show(page.ImportInvoices(kit.Form{}, nil)) })
	s.route(admins, "POST /invoices/import", p.upload)

	s.route(admins, "GET /invoices/new", p.open)
	s.route(admins, "GET /invoices/:id/edit", p.open)
	s.route(admins, "POST /invoices", p.submit)
	s.route(admins, "POST /invoices/:id", p.submit)
	s.route(admins, "POST /invoices/:id/delete", p.delete)

	s.route(members, "GET /inbox", p.inbox)
	s.route(admins, "GET /inbox/meters", p.suggest)
	s.route(admins, "POST /invoices/:id/assign", p.assign)
	s.route(admins, "POST /invoices/:id/meter", p.createMeter)
	s.route(admins, "POST /invoices/:id/rematch", func(r *request) error {
		o, err := invoices.Assign(r.ctx, r.tenant, r.id(), nil)
		return r.finish(err, invoiceAt(o.ID), "Its delivery points decide again.")
	})
	s.route(admins, "POST /invoices/:id/accept", func(r *request) error {
		o, err := invoices.Accept(r.ctx, r.tenant, r.id())
		return r.finish(err, invoiceAt(o.ID), "The invoice has these amounts now.")
	})

	s.route(members, "GET /attachments/:id", func(r *request) error {
		f, err := invoices.File(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		return web.SendAttachment(r, invoices, f)
	})
	s.route(admins, "POST /invoices/:id/attachments", func(r *request) error {
		files, err := web.Attachments(r)
		if err == nil {
			err = invoices.Attach(r.ctx, r.tenant, r.id(), files...)
		}
		if err != nil {
			return r.refuse(p.detail(r, nil), fileProblem(err))
		}
		return r.done(invoiceAt(r.id()), "The files are attached.")
	})
	s.route(admins, "POST /attachments/:id/delete", func(r *request) error {
		f, err := invoices.File(r.ctx, r.tenant, r.id())
		if err == nil {
			err = invoices.Detach(r.ctx, r.tenant, f.OwnerID, f.ID)
		}
		return r.finish(err, invoiceAt(f.OwnerID), "The file is deleted.")
	})
}

func invoiceAt(id uuid.UUID) string { return "/invoices/" + id.String() }

// fileProblem puts a fault beside the field for files.
func fileProblem(err error) error {
	if kind := fault.KindOf(err); kind != fault.Internal {
		return fault.OnField(kind, "file", "%v", err)
	}
	return err
}

func invoiceFilter(r *request) (invoice.Filter, error) {
	var query web.InvoiceQuery
	if err := new(echo.DefaultBinder).BindQueryParams(r, &query); err != nil {
		return invoice.Filter{}, err
	}
	return query.Filter()
}

func (p invoicePages) list(r *request) error {
	filter, err := invoiceFilter(r)
	v := page.InvoicesView{Filter: r.form(nil)}
	if err != nil { // such as a date that is half typed
		v.Filter, v.Problem = web.Refused(v.Filter.Values, err), page.Sentence(err.Error())
	} else {
		found, err := p.invoices.List(r.ctx, r.tenant, filter, r.paging())
		if err != nil {
			return err
		}
		v.Items, v.Pager = found.Items, r.pager(found.Next)
		if v.Pager != (page.Pager{}) && r.QueryParam("sums") == "" {
			v.Unsummed, err = p.invoices.SlowToSum(r.ctx, r.tenant, filter)
		}
		if err == nil && !v.Unsummed {
			v.Sums, err = p.invoices.Sums(r.ctx, r.tenant, filter)
		}
		if err != nil {
			return err
		}
	}
	if filter.MeterID != uuid.Nil {
		if v.Meter, err = p.meters.Get(r.ctx, r.tenant, filter.MeterID); err != nil {
			return err
		}
	}
	if v.Suppliers, err = p.invoices.Suppliers(r.ctx, r.tenant); err != nil {
		return err
	}
	return r.show(page.Invoices(v))
}

// detail builds an invoice's page. Candidates are the meters to choose from, after what was typed named no single one.
func (p invoicePages) detail(r *request, candidates []meter.Meter) formPage {
	return func(form kit.Form) (templ.Component, error) {
		inv, err := p.invoices.Get(r.ctx, r.tenant, r.id())
		if err != nil {
			return nil, err
		}
		v := page.InvoiceView{Invoice: &inv, Form: form, Candidates: candidates, Meters: page.Names{}}
		var ids []uuid.UUID
		for _, share := range inv.Shares {
			ids = append(ids, share.MeterID)
		}
		meters, err := p.meters.ByIDs(r.ctx, r.tenant, ids)
		if err != nil {
			return nil, err
		}
		for _, m := range meters {
			v.Meters[m.ID] = m.Name
		}
		if inv.ConnectionID != uuid.Nil {
			c, err := p.connections.Get(r.ctx, r.tenant, inv.ConnectionID)
			if v.Connection = c.Name; err != nil && fault.KindOf(err) != fault.NotFound {
				return nil, err
			}
		}
		if v.Audit, err = p.audits.Report(r.ctx, r.tenant, inv.ID); err != nil {
			return nil, err
		}
		related := invoice.Filter{RepeatOf: inv.ID}
		if inv.RepeatOf != uuid.Nil {
			related = invoice.Filter{IDs: []uuid.UUID{inv.RepeatOf}}
		}
		found, err := p.invoices.List(r.ctx, r.tenant, related, postgres.Paging{Limit: 10})
		v.Related = found.Items
		return page.Invoice(v), err
	}
}

func (p invoicePages) delete(r *request) error {
	inv, err := p.invoices.Get(r.ctx, r.tenant, r.id())
	if err == nil {
		err = p.invoices.Delete(r.ctx, r.tenant, inv.ID)
	}
	switch {
	case inv.RepeatOf != uuid.Nil:
		return r.finish(err, "/inbox", "The first invoice is kept.")
	case !inv.Status.Booked():
		return r.finish(err, "/inbox", "It is deleted.")
	}
	return r.finish(err, "/invoices", "The invoice is deleted.")
}

func (p invoicePages) upload(r *request) error {
	imported, err := web.ImportInvoices(r, p.invoices, r.tenant, invoice.ByUpload, p.decode)
	if err != nil {
		return r.refuse(plain(func(form kit.Form) templ.Component { return page.ImportInvoices(form, nil) }), fileProblem(err))
	}
	if len(imported) == 1 && imported[0].Result == invoice.Drafted {
		return r.done(invoiceAt(imported[0].ID)+"/edit", "This file holds no invoice data. It is attached: enter the figures by hand.")
	}
	results := make([]page.InvoiceResult, len(imported))
	for n, i := range imported {
		if results[n].Imported = i; i.Err != nil {
			results[n].Problem = web.Explain(r.ctx, p.log, i.Err).Message
		}
	}
	status := http.StatusOK
	if !slices.ContainsFunc(imported, func(i invoice.Imported) bool { return i.Err == nil }) {
		status = http.StatusUnprocessableEntity
	}
	return web.Render(r, status, page.ImportInvoices(kit.Form{}, results))
}
