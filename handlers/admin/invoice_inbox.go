package admin

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/page"
)

var fewMeters = postgres.Paging{Limit: 10}

func (p invoicePages) inbox(r *request) error {
	filter, err := invoiceFilter(r)
	if err != nil {
		return err
	}
	filter.Inbox = true
	found, err := p.invoices.List(r.ctx, r.tenant, filter, r.paging())
	if err != nil {
		return err
	}
	counts, err := p.invoices.Inbox(r.ctx, r.tenant)
	if err != nil {
		return err
	}
	return r.show(page.Inbox(page.InboxView{Items: found.Items, Pager: r.pager(found.Next), Counts: counts, Status: filter.Status}))
}

// suggest lists a few meters for what is being typed.
func (p invoicePages) suggest(r *request) error {
	found, err := p.meters.List(r.ctx, r.tenant, meter.Filter{Search: r.QueryParam("meter")}, fewMeters)
	if err != nil {
		return err
	}
	return r.show(page.MeterSuggestions(found.Items))
}

// findMeter returns the one meter that has this identifier or name. Otherwise it returns a fault, with the meters that come close.
func (p invoicePages) findMeter(r *request, typed string) ([]meter.Meter, error) {
	if typed = strings.TrimSpace(fault.Storable(typed)); typed == "" {
		return nil, fault.OnField(fault.Invalid, "meter", "type a meter's name or identifier")
	}
	found, err := p.meters.List(r.ctx, r.tenant, meter.Filter{Identifier: typed}, fewMeters)
	if err != nil || len(found.Items) == 1 {
		return found.Items, err
	}
	if found, err = p.meters.List(r.ctx, r.tenant, meter.Filter{Search: typed}, fewMeters); err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(found.Items), func(m meter.Meter) bool { return !strings.EqualFold(m.Name, typed) })
	switch {
	case len(named) == 1 && found.Next == "":
		return named, nil
	case len(found.Items) == 0:
		return nil, fault.OnField(fault.Invalid, "meter", "no meter has this name or identifier")
	}
	return found.Items, fault.OnField(fault.Invalid, "meter", "choose one of the meters below, or type more")
}

func (p invoicePages) assign(r *request) error {
	typed := r.FormValue("chosen")
	if typed == "" {
		typed = r.FormValue("meter")
	}
	found, err := p.findMeter(r, typed)
	if err != nil {
		return r.refuse(p.detail(r, found), err)
	}
	var o invoice.Outcome
	if chosen := []uuid.UUID{found[0].ID}; r.FormValue("remember") == "true" {
		o, err = p.invoices.AssignAndRemember(r.ctx, r.tenant, r.id(), chosen, p.meters)
	} else {
		o, err = p.invoices.Assign(r.ctx, r.tenant, r.id(), chosen)
	}
	if kind := fault.KindOf(err); err != nil && kind != fault.Internal {
		return r.refuse(p.detail(r, nil), fault.OnField(kind, "meter", "%v", err))
	}
	to := invoiceAt(o.ID)
	if r.FormValue("from") == "inbox" && o.Result == invoice.Added {
		to = "/inbox"
	}
	return r.finish(err, to, outcomeMessage(o, "The invoice is assigned."))
}

func (p invoicePages) createMeter(r *request) error {
	inv, err := p.invoices.Get(r.ctx, r.tenant, r.id())
	if err != nil {
		return err
	}
	if inv.Status != invoice.Unmatched {
		return fault.New(fault.Conflict, "this invoice no longer waits for a meter")
	}
	m, err := p.meters.Create(r.ctx, r.tenant, meter.Identity{
		Identifier: r.FormValue("identifier"), Name: r.FormValue("name"),
		EnergyType: meter.EnergyType(r.FormValue("energyType")), TimeZone: strings.TrimSpace(r.FormValue("timeZone")),
	})
	if err != nil {
		return r.refuse(p.detail(r, nil), err)
	}
	chosen := []uuid.UUID{m.ID}
	if slices.ContainsFunc(inv.DeliveryPoints, func(point string) bool { return meter.Key(point) == meter.Key(m.Identifier) }) {
		chosen = nil // its other delivery points keep their part of the total
	}
	o, err := p.invoices.Assign(r.ctx, r.tenant, inv.ID, chosen)
	if fault.KindOf(err) == fault.NotFound { // the new meter has matched it already, as a repeat
		return r.done("/invoices?meterId="+m.ID.String(), "The meter is added.")
	}
	return r.finish(err, invoiceAt(o.ID), outcomeMessage(o, "The meter is added, and the invoice is assigned to it."))
}

func outcomeMessage(o invoice.Outcome, stored string) string {
	switch o.Result {
	case invoice.Repeated:
		return "This invoice was here already, so it is not stored twice."
	case invoice.Differs:
		return "This number came before with other amounts. Nothing was overwritten."
	default:
		return stored
	}
}
