package admin

import (
	"net/url"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Schedules registers the pages of schedules.
func (s *Site) Schedules(invocations *invocation.Service) {
	form := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			v, err := r.invocationForm(invocations, form)
			return page.ScheduleForm(v, r.id()), err
		}
	}
	save := func(r *request) (err error) {
		c := invocation.Schedule{
			ID: r.id(), Name: r.FormValue("name"), Cron: r.FormValue("cron"), TimeZone: r.FormValue("timeZone"),
			Range: invocation.Range(r.FormValue("range")), Enabled: r.FormValue("enabled") == "true",
		}
		if c.Request, err = invocationRequest(r.form(nil).Values); err == nil {
			c, err = invocations.SaveSchedule(r.ctx, r.tenant, c)
		}
		if err != nil {
			return r.refuse(form(r), err)
		}
		return r.done("/schedules/"+c.ID.String(), "The schedule is saved.")
	}
	s.route(editors, "POST /schedules", save)
	s.route(editors, "POST /schedules/:id", save)
	s.route(editors, "GET /schedules/new", func(r *request) error {
		defaults := url.Values{"enabled": {"true"}, "cron": {"0 6 * * *"}, "timeZone": {"UTC"}}
		if zone := kit.ShellOf(r.ctx).Zone; zone != nil {
			defaults.Set("timeZone", zone.String())
		}
		return r.respond(form(r), r.form(defaults), nil)
	})
	s.route(editors, "GET /schedules/:id/edit", func(r *request) error {
		c, err := invocations.Schedule(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		return r.respond(form(r), kit.Form{Values: page.ScheduleValues(c)}, nil)
	})
	s.route(editors, "POST /schedules/:id/delete", func(r *request) error {
		return r.finish(invocations.DeleteSchedule(r.ctx, r.tenant, r.id()), "/schedules", "The schedule is deleted.")
	})
	s.route(readers, "GET /schedules", func(r *request) error {
		list, err := invocations.Schedules(r.ctx, r.tenant, r.paging())
		if err != nil {
			return err
		}
		return r.show(page.Schedules(list.Items, r.pager(list.Next)))
	})
	s.route(readers, "GET /schedules/:id", func(r *request) error {
		c, err := invocations.Schedule(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		started, err := invocations.List(r.ctx, r.tenant, invocation.Filter{Schedule: c.ID}, postgres.Paging{After: r.paging().After, Limit: 20})
		if err != nil {
			return err
		}
		return r.show(page.Schedule(c, page.InvocationsView{Items: started.Items, Pager: r.pager(started.Next)}))
	})
}
