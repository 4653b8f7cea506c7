package app

import "github.com/labstack/echo/v4"

func (a *App) eddieManagementRoutes(e *echo.Echo) {}
