// Package customer serves the pages of final customers. They are open to anyone who holds a link's or a callback's token.
package customer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

type pages struct {
	tenants     *tenant.Service
	permissions *permission.Service
}

// Register adds the consent, callback and sharing pages, and the route for utilities' notifications, which has no token and so gets limit.
func Register(e *echo.Echo, tenants *tenant.Service, permissions *permission.Service, limit echo.MiddlewareFunc) {
	p := pages{tenants, permissions}
	e.Match([]string{http.MethodGet, http.MethodPost}, "/consent/:token", p.consent)
	e.GET("/sharing/:token", p.sharing)
	e.POST("/sharing/:token", func(c echo.Context) error {
		if err := permissions.Withdraw(c.Request().Context(), c.Param("token"), web.ID(c.FormValue("permission"))); err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, c.Request().URL.Path)
	})
	e.POST("/region-connectors/:region/notifications/:connection", p.notification, limit)
	e.GET("/region-connectors/:region/authorization-callback", p.callback)
	e.GET("/region-connectors/:region/permission-request/callback", p.callback)
}

func (p pages) consent(c echo.Context) error {
	ctx := c.Request().Context()
	proposal, closed := p.permissions.OpenLink(ctx, c.Param("token"))
	if fault.KindOf(closed) == fault.NotFound {
		return web.Render(c, http.StatusNotFound, page.ConsentClosed("", false))
	} else if closed != nil && web.Status(closed) == 0 {
		return closed
	}
	company, err := p.tenants.Get(ctx, proposal.Link.TenantID)
	switch {
	case err != nil:
		return err
	case errors.Is(closed, permission.ErrAnswered):
		return web.Render(c, http.StatusOK, page.ConsentClosed(company.Name, true))
	case closed != nil:
		return web.Render(c, web.Status(closed), page.ConsentClosed(company.Name, false))
	}

	view, status := page.ConsentView{Proposal: proposal, Company: company.Name, Action: c.Request().URL.Path}, http.StatusOK
	if len(proposal.Offers) == 1 {
		view.Form = kit.Form{Values: url.Values{"utility": {proposal.Offers[0].Connection.ID.String()}}}
	}
	if c.Request().Method == http.MethodPost {
		values := connection.Values{}
		for _, f := range view.Fields() {
			values[f.Name] = c.FormValue(f.Name)
		}
		destination, err := p.permissions.Choose(ctx, proposal, web.ID(c.FormValue("utility")), values)
		if err == nil {
			return c.Redirect(http.StatusSeeOther, destination.String())
		}
		if status = web.Status(err); status == 0 {
			return err
		}
		view.Form = web.Refused(c.Request().Form, err)
	}
	// Browsers hold every redirect after a form to form-action, and a utility may pass customers on to its sign-in host.
	web.SetPolicy(c, append(proposal.Destinations(), "https:")...)
	return web.Render(c, status, page.Consent(view))
}

func (p pages) callback(c echo.Context) error {
	ctx := c.Request().Context()
	answered, err := p.permissions.Callback(ctx, c.Param("region"), c.QueryParams())
	if fault.KindOf(err) == fault.NotFound {
		return web.Render(c, http.StatusOK, page.Callback(page.CallbackView{}))
	} else if err != nil {
		return err
	}
	first := answered[0]
	view := page.CallbackView{Permission: first}
	if view.Company, view.Shares, err = p.describe(ctx, first.TenantID, answered); err != nil {
		return err
	}
	if !first.AcceptedAt.IsZero() {
		if view.SharingLink, err = p.permissions.SharingLink(ctx, first.TenantID, first.Customer, answered...); err != nil {
			return err
		}
	}
	return web.Render(c, http.StatusOK, page.Callback(view))
}

// describe returns the tenant's name, and each permission with its need.
func (p pages) describe(ctx context.Context, t tenant.ID, permissions []permission.Permission) (string, []page.Share, error) {
	company, err := p.tenants.Get(ctx, t)
	shares := make([]page.Share, len(permissions))
	for i := 0; i < len(shares) && err == nil; i++ {
		shares[i].Permission = permissions[i]
		shares[i].Need, err = p.permissions.Need(ctx, t, permissions[i].NeedID)
	}
	return company.Name, shares, err
}

func (p pages) sharing(c echo.Context) error {
	ctx := c.Request().Context()
	t, permissions, err := p.permissions.Shared(ctx, c.Param("token"))
	if err != nil {
		return err
	}
	company, shares, err := p.describe(ctx, t, permissions)
	if err != nil {
		return err
	}
	return web.Render(c, http.StatusOK, page.Sharing(company, c.Request().URL.Path, shares))
}

// notification answers the same whether or not it names a permission.
func (p pages) notification(c echo.Context) error {
	body, err := io.ReadAll(c.Request().Body)
	if err == nil {
		err = p.permissions.Notify(c.Request().Context(), c.Param("region"), web.ID(c.Param("connection")), body)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}
