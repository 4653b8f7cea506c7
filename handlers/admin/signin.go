package admin

import (
	"regexp"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// ownPath matches what no browser takes for another site.
var ownPath = regexp.MustCompile(`^/[a-z][[:graph:]]*$`)

// enter ends the session that the browser had, if any, and goes on with a new one.
func (s *Site) enter(r *request, token, to, message string) error {
	if err := s.tenants.SignOut(r.ctx, r.token()); err != nil {
		return err
	}
	r.cookie.Values[tokenKey] = token
	return r.done(to, message)
}

// SignIn registers the ways in and out.
func (s *Site) SignIn() {
	s.route(anyone, "GET /sign-in", func(r *request) error { return r.show(page.SignIn(r.form(nil))) })
	s.route(anyone, "POST /sign-in", func(r *request) error {
		token, err := s.tenants.SignIn(r.ctx, r.FormValue("email"), r.FormValue("password"), r.RealIP())
		if err != nil {
			return r.refuse(plain(page.SignIn), err)
		}
		next := r.FormValue("next")
		if !ownPath.MatchString(next) {
			next = "/"
		}
		return s.enter(r, token, next, "")
	})
	s.route(users, "POST /sign-out", func(r *request) error {
		r.cookie.Options.MaxAge = -1
		return s.enter(r, "", "/sign-in", "")
	})
	s.route(users, "POST /switch-tenant", func(r *request) error {
		return r.finish(s.tenants.Switch(r.ctx, r.token(), web.ID(r.FormValue("to"))), "/", "")
	})

	setUp := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			return page.SetUp(r.Request().URL.Path, form), s.tenants.CheckSetupToken(r.ctx, r.Param("token"))
		}
	}
	s.route(anyone, "GET /setup/:token", func(r *request) error { return r.respond(setUp(r), kit.Form{}, nil) })
	s.route(anyone, "POST /setup/:token", func(r *request) error {
		token, err := s.tenants.SetUp(r.ctx, r.Param("token"), r.FormValue("name"), r.FormValue("email"), r.FormValue("password"))
		if err != nil {
			return r.refuse(setUp(r), err)
		}
		return s.enter(r, token, "/", "Busbar is set up.")
	})

	invitation := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			inv, err := s.tenants.Invitation(r.ctx, r.Param("token"))
			return page.Invitation(r.Request().URL.Path, inv, form), err
		}
	}
	s.route(anyone, "GET /invitations/:token", func(r *request) error { return r.respond(invitation(r), kit.Form{}, nil) })
	s.route(anyone, "POST /invitations/:token", func(r *request) error {
		token, err := s.tenants.Accept(r.ctx, r.Param("token"), r.FormValue("password"), r.RealIP())
		if err != nil {
			return r.refuse(invitation(r), err)
		}
		return s.enter(r, token, "/", "Welcome.")
	})

	s.route(users, "GET /account", func(r *request) error { return r.show(page.Account(r.session, kit.Form{})) })
	s.route(users, "POST /account", func(r *request) error {
		token, err := s.tenants.ChangePassword(r.ctx, r.session, r.FormValue("current"), r.FormValue("password"), r.RealIP())
		if err != nil {
			return r.refuse(plain(func(form kit.Form) templ.Component { return page.Account(r.session, form) }), err)
		}
		return s.enter(r, token, "/account", "Your password is changed.")
	})
}
