package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Attention registers the list of what needs attention in all of a user's tenants, and the choice of its digest.
func (s *Site) Attention(service *attention.Service) {
	s.route(users, "GET /attention", func(r *request) error {
		reports, err := service.Across(r.ctx, r.session.Memberships)
		if err != nil {
			return err
		}
		return r.show(page.Attention(reports))
	})
	// A link in an e-mail has to be a GET. That changes no data, and a form in another tab notices the switch.
	s.route(users, "GET /attention/open", func(r *request) error {
		in, to := web.ID(r.QueryParam("in")), r.QueryParam("to")
		i := slices.IndexFunc(r.session.Memberships, func(m tenant.Membership) bool { return m.TenantID == in })
		switch {
		case i < 0:
			return fault.New(fault.NotFound, "tenant not found")
		case !ownPath.MatchString(to):
			return fault.New(fault.NotFound, "page not found")
		case in == r.tenant:
			return web.Redirect(r, to)
		}
		return r.finish(s.tenants.Switch(r.ctx, r.token(), in), to, "You are now working in "+r.session.Memberships[i].TenantName+".")
	})
	s.route(members, "GET /attention/silent-meters", func(r *request) error {
		found, err := service.Silent(r.ctx, r.tenant, r.paging())
		if err != nil {
			return err
		}
		return r.show(page.SilentMeters(found.Items, r.pager(found.Next)))
	})

	digest := func(r *request, problem string) formPage {
		return func(form kit.Form) (templ.Component, error) {
			d, err := service.Digest(r.ctx, r.session.User.ID)
			if !form.Values.Has("frequency") {
				form.Values = url.Values{"frequency": {string(d.Frequency)}, "timeZone": {cmp.Or(d.Zone, kit.ShellOf(r.ctx).Zone.String())}}
			}
			d.Problem = cmp.Or(problem, d.Problem)
			return page.Digest(page.DigestView{Digest: d, Form: form, CanSend: service.Mailer != nil, Operator: r.session.User.Operator}), err
		}
	}
	s.route(users, "GET /account/digest", func(r *request) error { return r.respond(digest(r, ""), kit.Form{}, nil) })
	s.route(users, "POST /account/digest", func(r *request) error {
		if err := service.Choose(r.ctx, r.session.User.ID, attention.Frequency(r.FormValue("frequency")), strings.TrimSpace(r.FormValue("timeZone"))); err != nil {
			return r.refuse(digest(r, ""), err)
		}
		return r.done("/account/digest", "Your choice is saved.")
	})
	s.route(users, "POST /account/digest/send", func(r *request) error {
		problem, err := service.SendNow(r.ctx, r.session, calendar.ZoneOrUTC(kit.ShellOf(r.ctx).Zone.String()))
		if err != nil || problem != "" {
			return r.respond(digest(r, problem), kit.Form{}, err)
		}
		return r.done("/account/digest", "The mail server has taken a message for "+r.session.User.Email+".")
	})
}
