package web

import (
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/views/lang"
)

// Translated answers in the browser's language.
func Translated(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		req := c.Request()
		ctx := lang.With(req.Context(), req.Header.Get("Accept-Language"))
		c.SetRequest(req.WithContext(ctx))
		c.Response().Header().Add(echo.HeaderVary, "Accept-Language")
		c.Response().Header().Set("Content-Language", lang.Of(ctx).String())
		return next(c)
	}
}
