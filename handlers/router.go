// Package handlers builds the router that all routes share, with the guards that apply to every request.
package handlers

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/eddie"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/static"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// NewRouter returns a router with the static files and the health checks. ready says whether the database answers.
func NewRouter(log *slog.Logger, ready func(context.Context) error) *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = errorHandler(log)
	e.Use(observe(log), secure, limitPace(time.Now, requestsPerMinute, badKeysPerMinute), web.LimitBody)

	e.GET("/static/*", echo.WrapHandler(static.Handler()))
	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET("/readyz", func(c echo.Context) error {
		if ready(c.Request().Context()) != nil {
			return c.String(http.StatusServiceUnavailable, "the database does not answer\n")
		}
		return c.String(http.StatusOK, "ok\n")
	})
	return e
}

// observe logs each request by its route, as a path can hold a token, and turns a panic into an error.
func observe(log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			serve := func() (err error) {
				defer fault.Recover(&err)
				return next(c)
			}
			if err := serve(); err != nil {
				c.Error(err)
			}
			log.DebugContext(c.Request().Context(), "request",
				"method", c.Request().Method, "route", c.Path(), "status", c.Response().Status, "duration", time.Since(began))
			return nil
		}
	}
}

var crossOrigin = func() *http.CrossOriginProtection {
	guard := http.NewCrossOriginProtection()
	// The connect button posts here from tenants' sites. The route reads no cookie, and checks the origin against the tenant's list.
	guard.AddInsecureBypassPattern("POST /region-connectors/{region}/permission-request")
	return guard
}()

func secure(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		req, header := c.Request(), c.Response().Header()
		web.SetPolicy(c)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin") // links and callbacks carry tokens
		header.Set("Cache-Control", "no-store")
		if crossOrigin.Check(req) != nil {
			return fault.New(fault.Forbidden, "this request came from another site, so it was not carried out")
		}
		if query, err := url.QueryUnescape(req.URL.RawQuery); err != nil || fault.Storable(req.URL.Path+query) != req.URL.Path+query {
			return fault.New(fault.Unsupported, "the address must be correctly escaped UTF-8 text without NUL characters")
		}
		return next(c)
	}
}

func errorHandler(log *slog.Logger) echo.HTTPErrorHandler {
	return func(err error, c echo.Context) {
		ctx := c.Request().Context()
		problem := web.Explain(ctx, log, err)
		switch {
		case c.Response().Committed:
			return
		case strings.HasPrefix(c.Request().URL.Path, api.Prefix+"/"), strings.HasPrefix(c.Request().URL.Path, api.TrendsPath):
			err = api.WriteProblem(c, problem)
		case eddie.Owns(c.Request().URL.Path):
			err = eddie.WriteProblem(c, problem)
		default:
			err = web.Render(c, problem.Status, page.Error(problem.Status, problem.Message, kit.ShellOf(ctx).User != ""))
		}
		if err != nil {
			log.DebugContext(ctx, "error reply not sent", "error", err)
		}
	}
}
