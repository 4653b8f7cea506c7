package admin

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

type findingPages struct {
	audits   *audit.Service
	invoices *invoice.Service
	meters   *meter.Service
}

// Findings registers the pages of the bill audit.
func (s *Site) Findings(audits *audit.Service, invoices *invoice.Service, meters *meter.Service) {
	p := findingPages{audits, invoices, meters}
	s.route(members, "GET /findings", func(r *request) error { return r.respond(p.list(r), kit.Form{}, nil) })
	s.route(members, "GET /findings/:id", func(r *request) error { return r.respond(p.detail(r), kit.Form{}, nil) })
	s.route(admins, "POST /findings", p.settleTicked)
	s.route(admins, "POST /findings/:id", func(r *request) error {
		f, err := audits.SettleOne(r.ctx, r.tenant, r.id(), audit.Status(r.FormValue("to")), r.FormValue("note"))
		if err != nil {
			return r.refuse(p.detail(r), err)
		}
		return r.done("/findings/"+f.ID.String(), "The finding is "+string(f.Status)+".")
	})
	s.route(members, "GET /findings/tolerances", func(r *request) error {
		t, err := audits.Tolerances(r.ctx, r.tenant)
		values := url.Values{"graceDays": {strconv.Itoa(t.GraceDays)}}
		for _, f := range toleranceFields(&t) {
			values.Set(f.name, *f.value)
		}
		if err != nil {
			return err
		}
		return r.show(page.Tolerances(kit.Form{Values: values}))
	})
	s.route(admins, "POST /findings/tolerances", p.setTolerances)
}

func toleranceFields(t *audit.Tolerances) []typedField {
	return []typedField{
		amountField("energyPercent", &t.EnergyPercent), amountField("energyKWh", &t.EnergyKWh), amountField("amountPercent", &t.AmountPercent),
		amountField("amount", &t.Amount), amountField("coveragePercent", &t.CoveragePercent),
	}
}

func (p findingPages) setTolerances(r *request) error {
	var t audit.Tolerances
	var checks fault.Checks
	var err error
	for _, f := range toleranceFields(&t) {
		*f.value, err = f.read(r.FormValue(f.name))
		checks.Require(err == nil, f.name, "%v", err)
	}
	t.GraceDays, err = strconv.Atoi(strings.TrimSpace(r.FormValue("graceDays")))
	checks.Require(err == nil, "graceDays", "must be a whole number")
	if err = checks.Err(); err == nil {
		err = p.audits.SetTolerances(r.ctx, r.tenant, t)
	}
	if err != nil {
		return r.refuse(plain(page.Tolerances), err)
	}
	return r.done("/findings", "The tolerances are saved, and all invoices are being checked again.")
}

// named adds the invoices and meters that some findings are about.
func (p findingPages) named(r *request, findings ...audit.Finding) (page.FindingList, error) {
	l := page.FindingList{Items: findings, Invoices: map[uuid.UUID]*invoice.Invoice{}, Meters: page.Names{}}
	if len(findings) == 0 {
		return l, nil
	}
	var invoiceIDs, meterIDs []uuid.UUID
	for _, f := range findings {
		invoiceIDs, meterIDs = append(invoiceIDs, f.InvoiceID, f.OtherID), append(meterIDs, f.MeterID)
	}
	invoices, err := p.invoices.List(r.ctx, r.tenant, invoice.Filter{IDs: invoiceIDs}, postgres.Paging{Limit: len(invoiceIDs)})
	if err != nil {
		return l, err
	}
	for _, inv := range invoices.Items {
		l.Invoices[inv.ID] = inv
	}
	meters, err := p.meters.ByIDs(r.ctx, r.tenant, meterIDs)
	for _, m := range meters {
		l.Meters[m.ID] = m.Name
	}
	return l, err
}

// find returns a page of findings, with the money at stake in all that are open.
func (p findingPages) find(r *request, filter audit.Filter, paging postgres.Paging) (l page.FindingList, err error) {
	found, err := p.audits.Findings(r.ctx, r.tenant, filter, paging)
	if err == nil {
		l, err = p.named(r, found.Items...)
	}
	if err == nil {
		l.Pager = r.pager(found.Next)
		l.Stakes, err = p.audits.Stakes(r.ctx, r.tenant)
	}
	return l, err
}

func (p findingPages) list(r *request) formPage {
	return func(form kit.Form) (templ.Component, error) {
		query := r.Request().URL.Query()
		if !query.Has("status") {
			query.Set("status", string(audit.Open))
		}
		l, err := p.find(r, audit.Filter{
			Status: audit.Status(query.Get("status")), Check: audit.Check(query.Get("check")), InvoiceID: web.ID(query.Get("invoiceId")), MeterID: web.ID(query.Get("meterId")),
		}, r.paging())
		return page.Findings(l, kit.Form{Values: query}, form), err
	}
}

func (p findingPages) detail(r *request) formPage {
	return func(form kit.Form) (templ.Component, error) {
		f, err := p.audits.Finding(r.ctx, r.tenant, r.id())
		if err != nil {
			return nil, err
		}
		if form.Values == nil {
			form.Values = url.Values{"note": {f.Note}}
		}
		l, err := p.named(r, f)
		return page.Finding(l, f, form), err
	}
}

func (p findingPages) settleTicked(r *request) error {
	var ids []uuid.UUID
	for _, text := range r.form(nil).Values["ids"] {
		ids = append(ids, web.ID(text))
	}
	if len(ids) == 0 {
		return r.refuse(p.list(r), fault.New(fault.Invalid, "tick at least one finding"))
	}
	status := audit.Status(r.FormValue("to"))
	settled, err := p.audits.Settle(r.ctx, r.tenant, ids, status, r.FormValue("note"))
	if err != nil {
		return r.refuse(p.list(r), err)
	}
	web.UnchangedIf(r.ctx, len(settled) == 0)
	return r.done("/findings?"+r.Request().URL.Query().Encode(), fmt.Sprintf("Marked %d of %d as %s.", len(settled), len(ids), status))
}
