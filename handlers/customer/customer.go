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
	"github.com/busbar-energy/busbar/views/lang"
	"github.com/busbar-energy/busbar/views/page"
)

type pages struct {
	tenants     *tenant.Service
	permissions *permission.Service
}

// Register adds the consent, callback and sharing pages, and the route for utilities' notifications, which has no token and so gets limit.
func Register(e *echo.Echo, tenants *tenant.Service, permissions *permission.Service, limit echo.MiddlewareFunc) {
	p := pages{tenants, permissions}
	e.Match([]string{http.MethodGet, http.MethodPost}, "/consent/:token", p.consent, web.Translated)
	e.GET("/sharing/:token", p.sharing, web.Translated)
	e.POST("/sharing/:token", func(c echo.Context) error {
		if err := permissions.Withdraw(c.Request().Context(), c.Param("token"), web.ID(c.FormValue("permission"))); err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, c.Request().URL.Path)
	}, web.Translated)
	e.GET("/logos/:token", p.logo)
	e.POST("/region-connectors/:region/notifications/:connection", p.notification, limit)
	e.Match([]string{http.MethodGet, http.MethodPost}, "/region-connectors/:region/authorization-callback", p.callback, web.Translated)
	e.GET("/region-connectors/:region/permission-request/callback", p.callback, web.Translated)
}

func (p pages) consent(c echo.Context) error {
	ctx := c.Request().Context()
	proposal, closed := p.permissions.OpenLink(ctx, c.Param("token"))
	if fault.KindOf(closed) == fault.NotFound {
		return web.Render(c, http.StatusNotFound, page.ConsentClosed(kit.Brand{}, false))
	} else if closed != nil && web.Status(closed) == 0 {
		return closed
	}
	if closed != nil {
		company, err := p.brand(ctx, proposal.Link.TenantID)
		if err != nil {
			return err
		}
		if errors.Is(closed, permission.ErrAnswered) {
			return web.Render(c, http.StatusOK, page.ConsentClosed(company, true))
		}
		return web.Render(c, web.Status(closed), page.ConsentClosed(company, false))
	}

	view, status := page.ConsentView{Proposal: proposal, Action: c.Request().URL.Path}, http.StatusOK
	if len(proposal.Offers) == 1 {
		view.Form = kit.Form{Values: url.Values{"utility": {proposal.Offers[0].Connection.ID.String()}}}
	}
	if c.Request().Method == http.MethodPost {
		view.Form = kit.Form{Values: url.Values{"utility": {c.FormValue("utility")}}}
	}
	offer, chosen := view.Chosen()
	if ownStepNext := chosen && page.HasOwnStep(offer) && c.FormValue("choosing") != ""; c.Request().Method == http.MethodPost && !ownStepNext {
		values := connection.Values{}
		for _, f := range offer.Region.Fields {
			if values[f.Name] = c.FormValue(f.Name); !f.Secret() {
				view.Form.Values.Set(f.Name, values[f.Name])
			}
		}
		destination, err := p.permissions.Choose(ctx, proposal, web.ID(c.FormValue("utility")), values)
		if err == nil {
			return c.Redirect(http.StatusSeeOther, destination.String())
		}
		if status = web.Status(err); status == 0 {
			return err
		}
		view.Form = refused(ctx, view.Form.Values, err)
	}
	var err error
	if view.Company, err = p.brand(ctx, proposal.Link.TenantID); err != nil {
		return err
	}
	// Browsers hold every redirect after a form to form-action, and a utility may pass customers on to its sign-in host.
	web.SetPolicy(c, append(proposal.Destinations(), "https:")...)
	return web.Render(c, status, page.Consent(view))
}

// refused is web.Refused in the customer's language.
func refused(ctx context.Context, values url.Values, err error) kit.Form {
	form := web.Refused(values, err)
	form.Error = lang.T(ctx, form.Error)
	for name, message := range form.Errors {
		form.Errors[name] = lang.T(ctx, message)
	}
	return form
}

func (p pages) brand(ctx context.Context, t tenant.ID) (kit.Brand, error) {
	company, err := p.tenants.Get(ctx, t)
	return page.BrandOf(company, ""), err
}

func (p pages) logo(c echo.Context) error {
	picture, err := p.tenants.Logo(c.Request().Context(), web.ID(c.Param("token")))
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "public, max-age=86400")
	return c.Blob(http.StatusOK, "image/png", picture)
}

// undecided reports whether the customer still has to accept.
func undecided(p permission.Permission) bool { return p.Status.Waiting() && !p.Held() }

// answers returns the permissions of a callback. The waiting page's own looks only read, so that an open tab uses up no quota.
func (p pages) answers(c echo.Context, looking bool) ([]permission.Permission, error) {
	if looking {
		return p.permissions.Standing(c.Request().Context(), c.Param("region"), c.QueryParam("state"))
	}
	return p.permissions.Callback(c.Request().Context(), c.Param("region"), c.QueryParams())
}

func (p pages) callback(c echo.Context) error {
	ctx := c.Request().Context()
	var info permission.RegionInfo
	if region, err := p.permissions.Region(c.Param("region")); err == nil {
		info = region.Info()
	}
	looking := info.Unprompted && c.Request().Header.Get("HX-Request") != ""
	answered, err := p.answers(c, looking)
	if fault.KindOf(err) == fault.NotFound {
		return web.Render(c, http.StatusOK, page.Callback(page.CallbackView{}))
	} else if err != nil {
		return err
	}
	first := answered[0]
	view := page.CallbackView{Permission: first}
	if info.Unprompted && undecided(first) {
		if looking {
			return c.NoContent(http.StatusNoContent)
		}
		view.Wait = &page.Wait{Guidance: info.Guidance, Self: c.Request().URL.RequestURI(), Pressed: c.Request().Method == http.MethodPost}
		if portal, err := p.permissions.Portal(ctx, first); err != nil {
			return err
		} else if portal != nil {
			view.Wait.Portal = portal.String()
		}
	}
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

// describe returns the tenant's name and logo, and each permission with its need.
func (p pages) describe(ctx context.Context, t tenant.ID, permissions []permission.Permission) (kit.Brand, []page.Share, error) {
	company, err := p.brand(ctx, t)
	shares := make([]page.Share, len(permissions))
	for i := 0; i < len(shares) && err == nil; i++ {
		shares[i].Permission = permissions[i]
		shares[i].Need, err = p.permissions.Need(ctx, t, permissions[i].NeedID)
	}
	return company, shares, err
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
