package eddie

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// What one client address may send to the public routes in a minute.
const (
	RequestsPerMinute  = 3000
	CreationsPerMinute = 600
)

// Public serves the routes that customers' browsers call, from the tenants' own web sites. They use no cookie.
type Public struct {
	DB          *postgres.DB
	Tenants     *tenant.Service
	Permissions *permission.Service
	Events      *event.Log
	// TokenKey signs the tokens that open a status stream.
	TokenKey  []byte
	PublicURL string
	Log       *slog.Logger
	Now       func() time.Time
}

// Register adds the routes.
func (p Public) Register(e *echo.Echo) {
	errs, limit := answerErrors(p.Log), web.RateLimit(p.DB, p.Now, "requests", RequestsPerMinute)
	guards := []echo.MiddlewareFunc{errs, p.shareWithListed, limit}
	route := func(method, path string, handle echo.HandlerFunc, more ...echo.MiddlewareFunc) {
		e.Add(method, path, handle, slices.Concat(guards, more)...)
		e.OPTIONS(path, preflight(method), guards...)
	}
	route(http.MethodPost, "/region-connectors/:region/permission-request", p.create, web.RateLimit(p.DB, p.Now, "permission requests", CreationsPerMinute))
	route(http.MethodPatch, "/region-connectors/:region/permission-request/:id/accepted", p.answer(p.Permissions.Prompt))
	route(http.MethodPatch, "/region-connectors/:region/permission-request/:id/rejected", p.answer(p.Permissions.Decline))
	route(http.MethodGet, statusPath, p.statuses, limitStreams(streamsPerAddress))
	for path, handle := range map[string]echo.HandlerFunc{
		"/data-needs/api/":                                  p.someNeeds,
		"/data-needs/api/:id":                               p.oneNeed,
		"/api/region-connectors/data-needs":                 p.supportingRegions,
		"/api/region-connectors/data-needs/:id":             p.calculateEverywhere,
		"/api/region-connectors/:region/data-needs":         p.calculateSeveral,
		"/api/region-connectors/:region/data-needs/:id":     p.calculateOne,
		"/api/region-connectors/:region/data-need-rule-set": p.ruleSet,
		"/api/region-connectors/data-need-rule-sets":        p.ruleSets,

		"/api/region-connectors-metadata":                               p.metadata,
		"/api/application-information":                                  p.application,
		"/european-masterdata/api/permission-administrators":            masterData(p, toPermissionAdministrator),
		"/european-masterdata/api/permission-administrators/:company":   masterData(p, toPermissionAdministrator),
		"/european-masterdata/api/metered-data-administrators":          masterData(p, toDataAdministrator),
		"/european-masterdata/api/metered-data-administrators/:company": masterData(p, toDataAdministrator),

		"/lib/dialog":                     web.Translated(p.dialog),
		"/region-connectors/:region/form": web.Translated(p.form),
	} {
		route(http.MethodGet, path, handle)
	}
	for _, path := range []string{"/actuator/health", "/actuator/health/:group"} {
		e.GET(path, p.health, append([]echo.MiddlewareFunc{p.whileDatabaseAnswers}, guards...)...)
	}
	e.GET("/data-needs/api", p.needNames, errs, api.Authenticate(p.Tenants))
	p.scripts(e, errs)
}

// foreignOrigin returns the site whose page sent the request; it is empty for our own pages and for programs.
func (p Public) foreignOrigin(c echo.Context) string {
	header := c.Request().Header
	if origin := header.Get(echo.HeaderOrigin); origin != p.PublicURL && header.Get("Sec-Fetch-Site") != "same-origin" {
		return origin
	}
	return ""
}

func refuseOrigin(c echo.Context) error {
	c.Response().Header().Del(echo.HeaderAccessControlAllowOrigin)
	return fault.New(fault.Forbidden, "The origin %.300s is not among those that may use the connect button.", c.Request().Header.Get(echo.HeaderOrigin))
}

// shareWithListed refuses an origin that no tenant lists. A preflight names no data need, so the check for the right tenant is left to admit.
func (p Public) shareWithListed(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Add(echo.HeaderVary, echo.HeaderOrigin)
		if origin := p.foreignOrigin(c); origin != "" {
			if listed, err := p.Tenants.OriginListed(c.Request().Context(), origin); err != nil {
				return err
			} else if !listed {
				return refuseOrigin(c)
			}
		}
		if origin := c.Request().Header.Get(echo.HeaderOrigin); origin != "" {
			header.Set(echo.HeaderAccessControlAllowOrigin, origin)
			header.Set(echo.HeaderAccessControlExposeHeaders, "Location, Retry-After")
		}
		return next(c)
	}
}

func preflight(method string) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderAccessControlAllowMethods, method)
		header.Set(echo.HeaderAccessControlAllowHeaders, "Content-Type, Authorization, Last-Event-ID")
		header.Set(echo.HeaderAccessControlMaxAge, "600")
		return c.NoContent(http.StatusNoContent)
	}
}

// admit refuses a page of a site that this tenant does not list.
func (p Public) admit(c echo.Context, t tenant.ID) error {
	origin := p.foreignOrigin(c)
	if origin == "" {
		return nil
	}
	owner, err := p.Tenants.Get(c.Request().Context(), t)
	if err == nil && !slices.Contains(owner.Origins, origin) {
		return refuseOrigin(c)
	}
	return err
}

// needs is permission.Service.PublicNeeds for a caller whom their tenant admits. Every public route reaches data needs through it.
func (p Public) needs(c echo.Context, ids []string) ([]permission.Need, error) {
	needs, unknown := p.Permissions.PublicNeeds(c.Request().Context(), ids)
	if len(needs) > 0 {
		if err := p.admit(c, needs[0].TenantID); err != nil {
			return nil, err
		}
	}
	return needs, unknown
}

// knownNeeds returns the needs that the query names, less the unknown ones.
func (p Public) knownNeeds(c echo.Context) ([]permission.Need, error) {
	needs, err := p.needs(c, needIDs(c))
	if fault.KindOf(err) == fault.Unsupported {
		err = nil
	}
	return needs, err
}

// lookUp is needs for a route on which an unknown one is "not found".
func (p Public) lookUp(c echo.Context, ids ...string) ([]permission.Need, error) {
	needs, err := p.needs(c, ids)
	if fault.KindOf(err) == fault.Unsupported {
		err = fault.New(fault.NotFound, "%s", err)
	}
	return needs, err
}

func needIDs(c echo.Context) []string { return listParameter(c, "data-need-id") }

// listParameter reads a query parameter that may repeat and may hold commas.
func listParameter(c echo.Context, name string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(c.QueryParams()[name], ","), ",", " "))
}

func (p Public) region(c echo.Context) (permission.RegionInfo, error) {
	region, err := p.Permissions.Region(c.Param("region"))
	if err != nil {
		return permission.RegionInfo{}, err
	}
	return permission.InfoOf(region), nil
}

// byRegion returns what describe says of each region, by id.
func byRegion[T any](p Public, describe func(permission.RegionInfo) T) map[string]T {
	all := map[string]T{}
	for _, region := range p.Permissions.Regions() {
		all[region.Info().ID] = describe(permission.InfoOf(region))
	}
	return all
}
