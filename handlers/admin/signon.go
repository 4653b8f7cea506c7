package admin

import (
	"encoding/json"

	"github.com/gorilla/sessions"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/page"
)

// SignOnCallback is where the identity provider sends users back to.
const SignOnCallback = "/sign-in/oidc/callback"

// pendingSignOn is what the browser keeps while its user is at the identity provider.
type pendingSignOn struct {
	tenant.Attempt
	Next string
}

const pendingKey = "pending"

func (s *Site) signOnCookie(r *request) *sessions.Session {
	cookie, _ := s.cookies.Get(r.Request(), s.cookieName+"_oidc") // one that cannot be read counts as none
	cookie.Options.Path, cookie.Options.MaxAge = SignOnCallback, int(tenant.AttemptLifetime.Seconds())
	return cookie
}

// beginSignOn answers with a page that moves on by itself. After a redirect, the content policy's form-action
// would have to name the provider and every host that it passes the user on to.
func (s *Site) beginSignOn(r *request) error {
	attempt, address, err := s.tenants.BeginSignOn(r.ctx, r.FormValue("invitation"))
	if err != nil {
		return r.refuse(s.signInPage, err)
	}
	pending, err := json.Marshal(pendingSignOn{attempt, nextPage(r)})
	if err != nil {
		return err
	}
	cookie := s.signOnCookie(r)
	cookie.Values[pendingKey] = pending
	if err := cookie.Save(r.Request(), r.Response()); err != nil {
		return err
	}
	r.Response().Header().Set("Refresh", "0; url="+address)
	return r.show(page.ToIdentityProvider(address))
}

func (s *Site) finishSignOn(r *request) error {
	cookie := s.signOnCookie(r)
	var pending pendingSignOn
	text, _ := cookie.Values[pendingKey].([]byte)
	_ = json.Unmarshal(text, &pending) // without it, the attempt counts as expired
	if pending.State == r.QueryParam("state") {
		cookie.Values, cookie.Options.MaxAge = nil, -1
		if err := cookie.Save(r.Request(), r.Response()); err != nil {
			return err
		}
	}
	signedOn, err := s.tenants.FinishSignOn(r.ctx, pending.Attempt, r.QueryParam("state"), r.QueryParam("code"), r.RealIP())
	if fault.KindOf(err) == fault.Forbidden {
		if err := s.noteRefusal(r, signedOn.Email, err); err != nil {
			return err
		}
	}
	if err != nil {
		return r.refuse(s.signInPage, err)
	}
	action, message := "Sign in by single sign-on", ""
	if pending.Invitation != "" {
		action, message = "Accept an invitation", "Welcome."
	}
	if signedOn.PasswordGone {
		message += " From now on you sign in by single sign-on: your password has ended."
	}
	return s.enterAs(r, signedOn.Token, action, pending.Next, message)
}
