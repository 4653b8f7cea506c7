package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/google/uuid"
	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// request is one request for a page.
type request struct {
	echo.Context
	ctx     context.Context
	cookie  *sessions.Session
	session tenant.Session // zero on the routes for anyone
	tenant  tenant.ID
}

const tokenKey = "token"

func (r *request) token() string {
	token, _ := r.cookie.Values[tokenKey].(string)
	return token
}

func (r *request) id() uuid.UUID { return web.ID(r.Param("id")) }

// form returns what was posted or, for a GET, the query laid over the given defaults.
func (r *request) form(defaults url.Values) kit.Form {
	values, _ := r.FormParams() // route has checked a POST
	for name, value := range defaults {
		if !values.Has(name) {
			values[name] = value
		}
	}
	return kit.Form{Values: values}
}

func (r *request) show(component templ.Component) error {
	return web.Render(r, http.StatusOK, component)
}

// done redirects after a change, with a message for the next page.
func (r *request) done(to, message string) error {
	r.noteCreated(to)
	if message != "" {
		r.cookie.AddFlash(message)
	}
	if err := r.cookie.Save(r.Request(), r.Response()); err != nil {
		return err
	}
	return web.Redirect(r, to)
}

// finish is done if err is nil.
func (r *request) finish(err error, to, message string) error {
	if err != nil {
		return err
	}
	return r.done(to, message)
}

// formPage builds a page around a form.
type formPage func(kit.Form) (templ.Component, error)

// plain adapts a page that needs nothing but its form.
func plain(build func(kit.Form) templ.Component) formPage {
	return func(form kit.Form) (templ.Component, error) { return build(form), nil }
}

// respond shows a form's page: as it was sent, with the reason, if err is something that the user can put right.
func (r *request) respond(build formPage, form kit.Form, err error) error {
	status := http.StatusOK
	if err != nil {
		if status = web.Status(err); status == 0 || fault.KindOf(err) == fault.NotFound {
			return err
		}
		form = web.Refused(r.form(nil).Values, err)
	}
	component, err := build(form)
	if err != nil {
		return err
	}
	return web.Render(r, status, component)
}

// refuse is respond for a form that was not accepted.
func (r *request) refuse(build formPage, err error) error { return r.respond(build, kit.Form{}, err) }

func (r *request) paging() postgres.Paging { return postgres.Paging{After: r.QueryParam("after")} }

// pager returns the links to other pages of a list, keeping its filters.
func (r *request) pager(next string) (pager page.Pager) {
	query := r.Request().URL.Query()
	link := func() string { return r.Request().URL.Path + "?" + query.Encode() }
	if query.Has("after") {
		query.Del("after")
		pager.First = link()
	}
	if next != "" {
		query.Set("after", next)
		pager.Next = link()
	}
	return pager
}
