package app

import (
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/handlers/eddie"
)

func (a *App) eddieManagementRoutes(e *echo.Echo) {
	eddie.Management{Tenants: a.Tenants, Permissions: a.Permissions, Events: a.Events, Log: a.Log, Now: a.Now}.Register(e)
}
