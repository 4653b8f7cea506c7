package app

import (
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/handlers/eddie"
)

func (a *App) eddiePublicRoutes(e *echo.Echo) {
	eddie.Public{
		DB: a.DB, Tenants: a.Tenants, Permissions: a.Permissions, Events: a.Events,
		TokenKey: a.Key.Derive("permission tokens"), PublicURL: a.PublicURL, Log: a.Log, Now: a.Now,
	}.Register(e)
}
