package admin

import (
	"regexp"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// ownPath matches what no browser takes for another site.
var ownPath = regexp.MustCompile(`^/[a-z][[:graph:]]*$`)

// nextPage returns where a sign-in form asks to go on to.
func nextPage(r *request) string {
	if next := r.FormValue("next"); len(next) <= 1000 && ownPath.MatchString(next) {
		return next
	}
	return "/"
}

func (s *Site) signInPage(form kit.Form) (templ.Component, error) {
	return page.SignIn(s.tenants.Ways, form), nil
}

// enterAs is enter for someone who was not signed in. The action goes into the activity log.
func (s *Site) enterAs(r *request, token, action, to, message string) error {
	if err := s.noteEntry(r, token, action); err != nil {
		return err
	}
	return s.enter(r, token, to, message)
}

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
	s.route(anyone, "GET /sign-in", func(r *request) error { return r.respond(s.signInPage, r.form(nil), nil) })
	s.route(anyone, "POST /sign-in", func(r *request) error {
		token, err := s.tenants.SignIn(r.ctx, r.FormValue("email"), r.FormValue("password"), r.RealIP())
		// Attempts past the limits are not recorded, so that they cannot flood the log.
		if fault.KindOf(err) == fault.Invalid {
			if err := s.noteRefusal(r, r.FormValue("email"), err); err != nil {
				return err
			}
		}
		if err != nil {
			return r.refuse(s.signInPage, err)
		}
		return s.enterAs(r, token, "Sign in", nextPage(r), "")
	})
	s.route(anyone, "POST /sign-in/oidc", s.beginSignOn)
	s.route(anyone, "GET "+SignOnCallback, s.finishSignOn)
	s.route(users, "POST /sign-out", func(r *request) error {
		r.cookie.Options.MaxAge = -1
		return s.enter(r, "", "/sign-in", "")
	})
	s.route(users, "POST /switch-tenant", func(r *request) error {
		return r.finish(s.tenants.Switch(r.ctx, r.token(), web.ID(r.FormValue("to"))), "/", "")
	})

	setUp := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			return page.SetUp(r.Request().URL.Path, s.tenants.Ways, form), s.tenants.CheckSetupToken(r.ctx, r.Param("token"))
		}
	}
	s.route(anyone, "GET /setup/:token", func(r *request) error { return r.respond(setUp(r), kit.Form{}, nil) })
	s.route(anyone, "POST /setup/:token", func(r *request) error {
		token, err := s.tenants.SetUp(r.ctx, r.Param("token"), r.FormValue("name"), r.FormValue("email"), r.FormValue("password"))
		if err != nil {
			return r.refuse(setUp(r), err)
		}
		if token == "" { // an existing user, who goes on by single sign-on
			note := r.note()
			note.Tenants, note.Action, note.ActorKind, note.Actor = []tenant.ID{tenant.Installation}, "Set Busbar up", activity.ByUser, r.FormValue("email")
			return r.done("/sign-in", "")
		}
		return s.enterAs(r, token, "Set Busbar up", "/", "Busbar is set up.")
	})

	invitation := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			inv, err := s.tenants.Invitation(r.ctx, r.Param("token"))
			return page.Invitation(r.Param("token"), inv, s.tenants.Ways, form), err
		}
	}
	s.route(anyone, "GET /invitations/:token", func(r *request) error { return r.respond(invitation(r), kit.Form{}, nil) })
	s.route(anyone, "POST /invitations/:token", func(r *request) error {
		token, err := s.tenants.Accept(r.ctx, r.Param("token"), r.FormValue("password"), r.RealIP())
		if fault.KindOf(err) == fault.Invalid && fault.FieldsOf(err) == nil { // the wrong password of an existing user
			if inv, gone := s.tenants.Invitation(r.ctx, r.Param("token")); gone == nil {
				if err := s.noteRefusal(r, inv.Email, err); err != nil {
					return err
				}
			}
		}
		if err != nil {
			return r.refuse(invitation(r), err)
		}
		return s.enterAs(r, token, "Accept an invitation", "/", "Welcome.")
	})

	s.route(users, "GET /account", func(r *request) error { return r.show(page.Account(r.session, s.tenants.Ways, kit.Form{})) })
	s.route(users, "POST /account", func(r *request) error {
		token, err := s.tenants.ChangePassword(r.ctx, r.session, r.FormValue("current"), r.FormValue("password"), r.RealIP())
		if err != nil {
			return r.refuse(plain(func(form kit.Form) templ.Component { return page.Account(r.session, s.tenants.Ways, form) }), err)
		}
		return s.enter(r, token, "/account", "Your password is changed.")
	})
}
