package eddie

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/static"
	"github.com/busbar-energy/busbar/views/page"
)

// elementModule is every region's ce.js. Each needs a class of its own, as a class can be registered under only one name.
const elementModule = `import { RegionElement } from "../../lib/eddie-region.js";
export default class extends RegionElement {}
`

// scripts serves the modules to any site, so that on one that is not listed the button shows, disabled.
func (p Public) scripts(e *echo.Echo, errs echo.MiddlewareFunc) {
	for _, name := range []string{"eddie-components.js", "eddie-region.js", "eddie-shared.js"} {
		e.GET("/lib/"+name, func(c echo.Context) error {
			c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
			req := c.Request().Clone(c.Request().Context())
			req.URL.Path = "/static/" + name
			static.Handler().ServeHTTP(c.Response(), req)
			return nil
		})
	}
	e.GET("/region-connectors/:region/ce.js", func(c echo.Context) error {
		if _, err := p.region(c); err != nil {
			return err
		}
		c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
		return c.Blob(http.StatusOK, "text/javascript; charset=utf-8", []byte(elementModule))
	}, errs)
}

// dialog renders the button's dialog, or says why the button cannot work.
func (p Public) dialog(c echo.Context) error {
	ctx := c.Request().Context()
	needs, err := p.lookUp(c, needIDs(c)...)
	if err != nil {
		return err
	}
	offers, err := p.Permissions.CommonOffers(ctx, needs)
	if err != nil {
		return err
	}
	if fixed := c.QueryParam("permission-administrator"); fixed != "" {
		if offers = slices.DeleteFunc(offers, func(o permission.Offer) bool { return !strings.EqualFold(o.CompanyID(), fixed) }); len(offers) == 0 {
			return fault.OnField(fault.Invalid, "permission-administrator", "must be the companyId of a utility that supports the data need")
		}
	}
	company, err := p.Tenants.Get(ctx, needs[0].TenantID)
	if err != nil {
		return err
	}
	return web.Render(c, http.StatusOK, page.ButtonDialog(page.DialogView{Company: page.BrandOf(company, p.PublicURL), Needs: needs, Offers: offers, Today: p.Permissions.Today()}))
}

// form renders the content of a region's element.
func (p Public) form(c echo.Context) error {
	region, err := p.Permissions.Region(c.Param("region"))
	if err != nil {
		return err
	}
	_, sends := region.(permission.Sender)
	return web.Render(c, http.StatusOK, page.RegionForm(region.Info(), sends))
}
