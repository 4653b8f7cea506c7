// Package admin serves the pages of signed-in users. Each route is registered together with who may use it.
package admin

import (
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Site registers pages.
type Site struct {
	echo       *echo.Echo
	tenants    *tenant.Service
	cookies    *sessions.CookieStore
	cookieName string
	publicURL  string
}

// New returns a Site. The cookie holds only a session's token and a flash message; the session itself is in the database.
func New(e *echo.Echo, tenants *tenant.Service, key *secret.Key, publicURL string) *Site {
	cookies := sessions.NewCookieStore(key.Derive("cookie signing"), key.Derive("cookie encryption"))
	cookies.Options = &sessions.Options{Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(publicURL, "https:")}
	cookies.MaxAge(int(tenant.SessionLifetime.Seconds()))
	// Cookies ignore the port, so two installations on one host need different names.
	name := "busbar_" + hex.EncodeToString(key.Derive("cookie name")[:4])
	return &Site{echo: e, tenants: tenants, cookies: cookies, cookieName: name, publicURL: publicURL}
}

// audience is who may use a route.
type audience int

const (
	anyone  audience = iota
	users            // signed in
	readers          // of the session's tenant, or the operator working on the installation
	editors          // likewise, and allowed to change things
	members          // of a real tenant
	admins           // of a real tenant
	operators
)

func (a audience) admits(s tenant.Session) bool {
	switch a {
	case readers:
		return s.Role != ""
	case editors:
		return s.Role == tenant.Admin
	case members:
		return readers.admits(s) && s.TenantID != tenant.Installation
	case admins:
		return editors.admits(s) && s.TenantID != tenant.Installation
	case operators:
		return s.User.Operator
	}
	return true
}

// route registers a page, given as "METHOD /path".
func (s *Site) route(who audience, pattern string, handle func(*request) error) {
	method, path, _ := strings.Cut(pattern, " ")
	s.echo.Add(method, path, func(c echo.Context) error {
		cookie, _ := s.cookies.Get(c.Request(), s.cookieName) // one that cannot be read counts as none
		r := &request{Context: c, ctx: c.Request().Context(), cookie: cookie}
		if who != anyone {
			if admitted, err := s.admit(r, who); !admitted {
				return err
			}
		}
		if method == http.MethodPost {
			if err := web.ParseForm(c); err != nil {
				return err
			}
			if from := r.FormValue("tenant"); from != "" && who >= readers && who <= admins && from != r.tenant.String() {
				return fault.New(fault.Conflict, "you have switched tenant since this page was opened, so nothing was changed")
			}
			r.noteForm(who)
		}
		return handle(r)
	})
}

// admit loads the session. If it returns false, it has answered the request or returns the error to answer it with.
func (s *Site) admit(r *request, who audience) (bool, error) {
	var err error
	r.session, err = s.tenants.Session(r.ctx, r.token())
	if fault.KindOf(err) == fault.Unauthenticated {
		to := "/sign-in"
		if req := r.Request(); req.Method == http.MethodGet && req.RequestURI != "/" {
			to += "?next=" + url.QueryEscape(req.RequestURI)
		}
		return false, web.Redirect(r, to)
	} else if err != nil {
		return false, err
	}
	r.tenant = r.session.TenantID
	if err := r.dress(); err != nil {
		return false, err
	}
	switch {
	case who.admits(r.session):
		return true, nil
	case who == members && r.tenant == tenant.Installation:
		return false, web.Redirect(r, "/connections")
	case who == members, who == readers:
		return false, web.Redirect(r, "/account")
	}
	return false, fault.New(fault.Forbidden, "your role does not allow this")
}
