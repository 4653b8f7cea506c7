package admin

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

type tariffPages struct {
	costs  *cost.Service
	meters *meter.Service
	prices *price.Service
}

// Tariffs registers the pages of tariffs and their assignment.
func (s *Site) Tariffs(costs *cost.Service, meters *meter.Service, prices *price.Service) {
	p := tariffPages{costs, meters, prices}
	s.route(members, "GET /tariffs", p.list)
	s.route(admins, "GET /tariffs/new", func(r *request) error { return r.respond(p.form(r), kit.Form{}, nil) })
	s.route(members, "GET /tariffs/:id", func(r *request) error { return r.respond(p.form(r), kit.Form{}, nil) })
	s.route(admins, "POST /tariffs", p.save)
	s.route(admins, "POST /tariffs/:id", p.save)
	s.route(admins, "POST /tariffs/:id/delete", func(r *request) error {
		return r.finish(costs.DeleteTariff(r.ctx, r.tenant, r.id()), "/tariffs", "The tariff is deleted.")
	})
	s.route(admins, "GET /tariffs/assign", func(r *request) error {
		return r.respond(p.assignment(r), r.form(url.Values{"energyType": {string(meter.Electricity)}}), nil)
	})
	s.route(admins, "POST /tariffs/assign", p.assignAll)
	s.route(admins, "GET /tariffs/import", func(r *request) error { return r.show(page.ImportTerms(kit.Form{})) })
	s.route(admins, "POST /tariffs/import", func(r *request) error {
		read, err := web.ImportTerms(r.ctx, r.Request(), costs, r.tenant)
		if err != nil {
			return r.refuse(plain(page.ImportTerms), err)
		}
		return r.done("/tariffs", strings.TrimSpace(fmt.Sprintf("The file is applied. Assignments: %d. Meters with values: %d. %s",
			read.Assignments, read.Values, page.Sentence(strings.Join(read.Warnings[:min(len(read.Warnings), 3)], "; ")))))
	})
	s.route(members, "GET /meters/:id/tariffs", func(r *request) error { return r.respond(p.terms(r), kit.Form{}, nil) })
	s.route(admins, "POST /meters/:id/tariffs", func(r *request) error {
		a := typedAssignment(r)
		a.MeterID, a.TariffID = r.id(), web.ID(r.FormValue("tariffId"))
		return p.termsChanged(r, costs.Apply(r.ctx, r.tenant, nil, []cost.Assignment{a}), "The tariff is assigned.")
	})
	s.route(admins, "POST /meters/:id/tariffs/end", func(r *request) error {
		err := costs.Unassign(r.ctx, r.tenant, web.ID(r.FormValue("assignment")), calendar.Date(r.FormValue("lastDay")))
		if fault.KindOf(err) == fault.Invalid {
			err = fault.New(fault.Invalid, "the last day must be a date that is not before the first")
		}
		return p.termsChanged(r, err, "The meter's tariffs are changed.")
	})
	s.route(admins, "POST /meters/:id/values", p.saveValues)
}

func (p tariffPages) list(r *request) error {
	all, err := p.costs.Tariffs(r.ctx, r.tenant)
	if err != nil {
		return err
	}
	holders, err := p.costs.Holders(r.ctx, r.tenant)
	if err != nil {
		return err
	}
	return r.show(page.Tariffs(all, holders))
}

func (p tariffPages) form(r *request) formPage {
	return func(form kit.Form) (_ templ.Component, err error) {
		v := page.TariffView{Form: form}
		if r.id() != uuid.Nil {
			if v.Tariff, err = p.costs.Tariff(r.ctx, r.tenant, r.id()); err != nil {
				return nil, err
			}
		}
		if form.Values == nil {
			v.Form.Values = tariffValues(v.Tariff.Spec)
		}
		v.Windows = closeUpWindows(v.Form.Values)
		v.Series, err = p.prices.List(r.ctx, r.tenant)
		return page.Tariff(v), err
	}
}

func (p tariffPages) save(r *request) error {
	form := r.form(nil)
	if form.Values.Has("more") {
		web.UnchangedIf(r.ctx, true)
		return r.respond(p.form(r), form, nil)
	}
	spec, err := typedTariff(form.Values)
	if err == nil {
		var saved cost.Tariff
		saved, err = p.costs.SaveTariff(r.ctx, r.tenant, r.id(), spec)
		r.note().Record = saved.ID.String()
	}
	if err != nil {
		return r.refuse(p.form(r), err)
	}
	return r.done("/tariffs", "The tariff is saved.")
}

func (p tariffPages) assignment(r *request) formPage {
	return func(form kit.Form) (templ.Component, error) {
		all, err := p.costs.Tariffs(r.ctx, r.tenant)
		return page.AssignTariff(all, form), err
	}
}

func (p tariffPages) assignAll(r *request) error {
	a := typedAssignment(r)
	a.TariffID = web.ID(r.FormValue("tariffId"))
	filter := meter.Filter{Search: r.FormValue("q"), Prefix: fault.Storable(r.FormValue("prefix")), EnergyType: meter.EnergyType(r.FormValue("energyType"))}
	n, err := p.costs.AssignAll(r.ctx, r.tenant, filter, a)
	if err != nil {
		return r.refuse(p.assignment(r), err)
	}
	return r.done("/tariffs", fmt.Sprintf("The tariff is assigned. Meters that matched: %d.", n))
}

func (p tariffPages) terms(r *request) formPage {
	return func(form kit.Form) (_ templ.Component, err error) {
		v := page.TermsView{Form: form}
		if v.Meter, err = p.meters.Get(r.ctx, r.tenant, r.id()); err != nil {
			return nil, err
		}
		var own cost.Values
		if own, v.Assignments, err = p.costs.TermsOf(r.ctx, r.tenant, r.id()); err != nil {
			return nil, err
		}
		if form.Values == nil {
			v.Form.Values = url.Values{}
		}
		if !form.Values.Has("kw") {
			ownFields(&own).show(v.Form.Values)
		}
		v.Tariffs, err = p.costs.Tariffs(r.ctx, r.tenant)
		return page.MeterTerms(v), err
	}
}

func (p tariffPages) saveValues(r *request) error {
	var checks fault.Checks
	own := cost.Values{MeterID: r.id()}
	ownFields(&own).read(r.form(nil).Values, &checks)
	err := checks.Err()
	if err == nil {
		err = p.costs.Apply(r.ctx, r.tenant, []cost.Values{own}, nil)
	}
	return p.termsChanged(r, err, "The values are saved.")
}

func (p tariffPages) termsChanged(r *request, err error, message string) error {
	if err != nil {
		return r.refuse(p.terms(r), err)
	}
	return r.done("/meters/"+r.id().String()+"/tariffs", message)
}
