package admin

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Users registers the pages of a tenant's users.
func (s *Site) Users() {
	show := func(r *request, link string, refusal error) error {
		return r.respond(func(form kit.Form) (_ templ.Component, err error) {
			v := page.UsersView{Link: link, Form: form}
			if v.Members, err = s.tenants.Members(r.ctx, r.tenant); err == nil {
				v.Invitations, err = s.tenants.Invitations(r.ctx, r.tenant)
			}
			return page.Users(v), err
		}, kit.Form{Values: url.Values{"role": {string(tenant.Viewer)}}}, refusal)
	}
	s.route(admins, "GET /users", func(r *request) error { return show(r, "", nil) })
	s.route(admins, "POST /users", func(r *request) error {
		token, err := s.tenants.Invite(r.ctx, r.tenant, r.FormValue("email"), tenant.Role(r.FormValue("role")))
		if err != nil {
			return show(r, "", err)
		}
		r.note().Detail = strings.ToLower(strings.TrimSpace(r.FormValue("email")))
		return show(r, tenant.Invitation{Token: token}.URL(s.publicURL), nil)
	})
	// After a change to their own membership, an admin may no longer see the list.
	after := func(r *request) string {
		if r.id() == r.session.User.ID {
			return "/account"
		}
		return "/users"
	}
	s.route(admins, "POST /users/:id/role", func(r *request) error {
		m, err := s.tenants.SetRole(r.ctx, r.tenant, r.id(), tenant.Role(r.FormValue("role")))
		r.note().Detail = m.Email
		return r.finish(err, after(r), "The role is changed.")
	})
	s.route(admins, "POST /users/:id/remove", func(r *request) error {
		m, err := s.tenants.RemoveMember(r.ctx, r.tenant, r.id())
		r.note().Detail = m.Email
		return r.finish(err, after(r), "The user is removed.")
	})
	s.route(admins, "POST /users/invitations/:id/withdraw", func(r *request) error {
		inv, err := s.tenants.Withdraw(r.ctx, r.tenant, r.id())
		r.note().Detail = inv.Email
		return r.finish(err, "/users", "The invitation is withdrawn.")
	})
}

// Keys registers the pages of a tenant's API keys.
func (s *Site) Keys() {
	show := func(r *request, token string, refusal error) error {
		return r.respond(func(form kit.Form) (templ.Component, error) {
			keys, err := s.tenants.Keys(r.ctx, r.tenant)
			return page.Keys(page.KeysView{Keys: keys, Token: token, Form: form}), err
		}, kit.Form{Values: url.Values{"access": {string(tenant.ReadOnly)}}}, refusal)
	}
	s.route(editors, "GET /keys", func(r *request) error { return show(r, "", nil) })
	s.route(editors, "POST /keys", func(r *request) error {
		key, err := s.tenants.IssueKey(r.ctx, r.tenant, r.FormValue("name"), tenant.Access(r.FormValue("access")))
		r.note().Record, r.note().Detail = key.ID.String(), key.Label()
		return show(r, key.Token, err)
	})
	s.route(editors, "POST /keys/:id/revoke", func(r *request) error {
		key, err := s.tenants.RevokeKey(r.ctx, r.tenant, r.id())
		r.note().Detail = key.Label()
		return r.finish(err, "/keys", "The key is revoked.")
	})
}

// Tenants registers the operator's pages of tenants.
func (s *Site) Tenants() {
	show := func(r *request, refusal error) error {
		return r.refuse(func(form kit.Form) (templ.Component, error) {
			all, err := s.tenants.List(r.ctx)
			if err != nil {
				return nil, err
			}
			everyone, err := s.tenants.Users(r.ctx)
			return page.Tenants(all, everyone, form), err
		}, refusal)
	}
	s.route(operators, "GET /tenants", func(r *request) error { return show(r, nil) })
	s.route(operators, "POST /tenants", func(r *request) error {
		t, err := s.tenants.Create(r.ctx, r.FormValue("name"), r.session.User.ID)
		if err != nil {
			return show(r, err)
		}
		note := r.note()
		note.Tenants, note.Record, note.Detail = append(note.Tenants, t.ID), t.ID.String(), t.Name
		return r.finish(s.tenants.Switch(r.ctx, r.token(), t.ID), "/", "You are now working in the new tenant.")
	})
	s.route(operators, "POST /operators/:id", func(r *request) error {
		to := "/tenants"
		if r.id() == r.session.User.ID {
			to = "/account"
		}
		u, err := s.tenants.SetOperator(r.ctx, r.id(), r.FormValue("operator") == "true")
		r.note().Detail = u.Email
		return r.finish(err, to, "The role is changed.")
	})
}
