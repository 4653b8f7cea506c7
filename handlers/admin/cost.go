package admin

import (
	"cmp"
	"net/url"
	"time"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

type costPages struct {
	costs  *cost.Service
	meters *meter.Service
	now    func() time.Time
}

// Costs registers the cost dashboard, its report and its exports.
func (s *Site) Costs(costs *cost.Service, meters *meter.Service, now func() time.Time) {
	p := costPages{costs, meters, now}
	s.route(members, "GET /costs", p.dashboard)
	s.route(members, "GET /costs/report", p.report)
	s.route(members, "GET /costs/chart", p.chart)
	s.route(members, "GET /costs/export", p.export)
}

// view reads what a request asks for: by default all meters, and the 30 days before today.
func (p costPages) view(r *request) (v page.CostView, err error) {
	v.Zone = cmp.Or(kit.ShellOf(r.ctx).Zone, time.UTC)
	if id := r.QueryParam("meterId"); id != "" {
		if v.Meter, err = p.meters.Get(r.ctx, r.tenant, web.ID(id)); err != nil {
			return v, err
		}
		v.Zone = v.Meter.Location()
	}
	v.Today = calendar.DateOf(p.now().In(v.Zone))
	v.First, v.Last = cmp.Or(calendar.Date(r.QueryParam("first")), v.Today.AddDays(-30)), cmp.Or(calendar.Date(r.QueryParam("last")), v.Today.AddDays(-1))
	v.Query = url.Values{}
	for _, name := range []string{"meterId", "currency", "tariffId"} {
		if value := r.QueryParam(name); value != "" {
			v.Query.Set(name, value)
		}
	}
	return v, nil
}

func costQuery(v page.CostView) cost.Query {
	return cost.Query{MeterID: v.Meter.ID, From: cost.Bound{Day: v.First}, To: cost.Bound{Day: v.Last.AddDays(1)}, Currency: v.Query.Get("currency")}
}

func (p costPages) calculate(r *request, v page.CostView) (cost.Cost, error) {
	if !v.First.Valid() || !v.Last.Valid() || v.Last < v.First {
		return cost.Cost{}, fault.New(fault.Invalid, "the first and the last day must be dates such as 2026-01-31, in that order")
	}
	return p.costs.Calculate(r.ctx, r.tenant, costQuery(v))
}

// fill adds to a view its cost and, if it names a tariff to compare with, the cost under that.
func (p costPages) fill(r *request, v *page.CostView) (err error) {
	if v.Cost, err = p.calculate(r, *v); err != nil || !v.Query.Has("tariffId") {
		return err
	}
	if v.Compared, err = p.costs.Tariff(r.ctx, r.tenant, web.ID(v.Query.Get("tariffId"))); err != nil {
		return err
	}
	q := costQuery(*v)
	q.Instead, q.Currency = v.Compared.ID, v.Cost.Currency
	v.Other, err = p.costs.Calculate(r.ctx, r.tenant, q)
	return err
}

func (p costPages) dashboard(r *request) error {
	v, err := p.view(r)
	if err != nil {
		return err
	}
	if v.Tariffs, err = p.costs.Tariffs(r.ctx, r.tenant); err != nil {
		return err
	}
	if err = p.fill(r, &v); fault.KindOf(err) == fault.Invalid {
		v.Problem = page.Sentence(err.Error())
		return web.Render(r, web.Status(err), page.Costs(v))
	} else if err != nil {
		return err
	}
	return r.show(page.Costs(v))
}

func (p costPages) report(r *request) error {
	v, err := p.view(r)
	if err != nil {
		return err
	}
	lastMonth := v.Today.Add(calendar.Period{Months: -1})[:7]
	if v.First = cmp.Or(calendar.Date(r.QueryParam("month")), lastMonth) + "-01"; !v.First.Valid() {
		return fault.New(fault.Invalid, "the month must be written like 2026-01")
	}
	v.Last = v.First.Add(calendar.Period{Months: 1}).AddDays(-1)
	if err := p.fill(r, &v); err != nil {
		return err
	}
	return r.show(page.CostReport(v))
}
