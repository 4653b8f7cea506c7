package web

import (
	"math"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/throttle"
)

// RateLimit lets one client address make so many requests of a kind in a minute, across all replicas.
func RateLimit(db *postgres.DB, now func() time.Time, what string, perMinute int) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			limit := throttle.Limit{Key: "public " + what + " " + c.RealIP(), Max: perMinute, Window: time.Minute}
			wait, err := limit.Take(c.Request().Context(), db, now())
			if err != nil {
				return err
			}
			if wait > 0 {
				c.Response().Header().Set(echo.HeaderRetryAfter, strconv.Itoa(int(math.Ceil(wait.Seconds()))))
				return fault.New(fault.Throttled, "More than %d %s came from your address in a minute. Please try again shortly.", perMinute, what)
			}
			return next(c)
		}
	}
}
