package admin

import (
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Button registers the page of the connect button.
func (s *Site) Button(permissions *permission.Service) {
	show := func(r *request, refusal error) error {
		company, err := s.tenants.Get(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		needs, err := permissions.Needs(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		v := page.ButtonView{PublicURL: s.publicURL, Origins: company.Origins}
		if v.Needs = slices.DeleteFunc(needs, func(n permission.Need) bool { return !n.Enabled }); len(v.Needs) > 0 {
			v.Need = v.Needs[max(0, slices.IndexFunc(v.Needs, func(n permission.Need) bool { return n.ID == web.ID(r.QueryParam("need")) }))]
			if _, err := permissions.CommonOffers(r.ctx, []permission.Need{v.Need}); fault.KindOf(err) == fault.Unsupported {
				v.Problem = page.Sentence(err.Error())
			} else if err != nil {
				return err
			}
		}
		return r.respond(plain(func(form kit.Form) templ.Component {
			v.Form = form
			return page.Button(v)
		}), kit.Form{Values: url.Values{"origins": {strings.Join(company.Origins, "\n")}, "need": {v.Need.ID.String()}}}, refusal)
	}
	s.route(members, "GET /button", func(r *request) error { return show(r, nil) })
	s.route(admins, "POST /button", func(r *request) error {
		if _, err := s.tenants.SetOrigins(r.ctx, r.tenant, strings.Fields(strings.ReplaceAll(r.FormValue("origins"), ",", " "))); err != nil {
			return show(r, err)
		}
		return r.done("/button", "The allowed sites are saved.")
	})
}
