package admin

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/page"
)

// edited returns the invoice that a form is about, which is blank for a new one.
func (p invoicePages) edited(r *request, id uuid.UUID) (invoice.Invoice, error) {
	if id == uuid.Nil {
		return invoice.Invoice{}, nil
	}
	return p.invoices.Get(r.ctx, r.tenant, id)
}

// open shows the form for a new invoice, a draft or a correction.
func (p invoicePages) open(r *request) error {
	inv, err := p.edited(r, r.id())
	if err != nil {
		return err
	}
	typed := toType(inv.Document)
	if inv.Number == "" {
		latest, err := p.invoices.List(r.ctx, r.tenant, invoice.Filter{}, postgres.Paging{Limit: 1})
		if err != nil {
			return err
		}
		if typed.Lines = make([]invoice.Line, 1); len(latest.Items) > 0 {
			typed.Currency = latest.Items[0].Currency
		}
	}
	if id := web.ID(r.QueryParam("meterId")); id != uuid.Nil {
		m, err := p.meters.Get(r.ctx, r.tenant, id)
		if err != nil {
			return err
		}
		typed.DeliveryPoints = append(typed.DeliveryPoints, m.Identifier)
	}
	return p.showForm(r, inv, typed, nil)
}

// submit saves the form, or shows it again: with a row more or less, or with what is wrong.
func (p invoicePages) submit(r *request) error {
	inv, err := p.edited(r, r.id())
	if err != nil {
		return err
	}
	files, err := web.Attachments(r)
	if err != nil && !errors.Is(err, web.ErrNoFile) {
		return err
	}
	var refusal error
	files = slices.DeleteFunc(files, func(a invoice.Attachment) bool {
		err := a.Check()
		refusal = cmp.Or(refusal, err)
		return err != nil
	})
	typed := toType(inv.Document)
	typed.take(r.form(nil).Values)
	if command := r.FormValue("rows"); command != "" {
		web.UnchangedIf(r.ctx, len(files) == 0)
		typed.editRows(command)
	} else if refusal == nil {
		var o invoice.Outcome
		if o, refusal = p.save(r, typed, files); refusal == nil {
			return r.done(invoiceAt(o.ID), outcomeMessage(o, "The invoice is saved."))
		}
	}
	if refusal != nil && web.Status(refusal) == 0 {
		return refusal
	}
	// A browser does not send a file a second time.
	id, err := p.keep(r, files)
	if err != nil {
		id, refusal = inv.ID, fileProblem(err)
	}
	if inv, err = p.edited(r, id); err != nil {
		return err
	}
	return p.showForm(r, inv, typed, refusal)
}

func (p invoicePages) save(r *request, typed *typedInvoice, files []invoice.Attachment) (invoice.Outcome, error) {
	d, err := typed.document()
	if err != nil {
		return invoice.Outcome{}, err
	}
	if d.Attachments = files; r.id() != uuid.Nil {
		return p.invoices.Correct(r.ctx, r.tenant, r.id(), d)
	}
	o := p.invoices.Ingest(r.ctx, r.tenant, invoice.Source{Channel: invoice.ByHand}, d)[0]
	if o.Result == invoice.Differs && o.Status != invoice.Conflict {
		return o, fault.OnField(fault.Conflict, "number", "these amounts were flagged before, and the first invoice was kept; correct that one instead")
	}
	return o, o.Err
}

// keep stores the files of a form that is not saved yet, and returns the record that has them.
func (p invoicePages) keep(r *request, files []invoice.Attachment) (uuid.UUID, error) {
	switch {
	case len(files) == 0:
		return r.id(), nil
	case r.id() == uuid.Nil:
		return p.invoices.Begin(r.ctx, r.tenant, files...)
	}
	return r.id(), p.invoices.Attach(r.ctx, r.tenant, r.id(), files...)
}

func (p invoicePages) showForm(r *request, inv invoice.Invoice, typed *typedInvoice, refusal error) (err error) {
	v := page.InvoiceFormView{Stored: &inv, Lines: len(typed.Lines), Parts: len(typed.Parts), HideLines: typed.hideLines, HideParts: typed.hideParts}
	v.Form.Values = typed.values()
	status := http.StatusOK
	if refusal != nil {
		if status = web.Status(refusal); status == 0 {
			return refusal
		}
		v.Form = web.Refused(v.Form.Values, refusal)
		for name, message := range v.Form.Errors {
			if !v.Form.Values.Has(name) && name != "file" {
				v.Form.Error = page.Sentence(name + ": " + message)
			}
		}
	}
	if v.Suppliers, err = p.invoices.Suppliers(r.ctx, r.tenant); err != nil {
		return err
	}
	return web.Render(r, status, page.InvoiceForm(v))
}
