package app

import "github.com/labstack/echo/v4"

func (a *App) eddiePublicRoutes(e *echo.Echo) {}
