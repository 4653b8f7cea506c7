package eddie

import (
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/internal/fault"
)

// streamsPerAddress is generous, as all customers behind one proxy share it.
const streamsPerAddress = 1000

// limitStreams caps the requests that one client address has open at a route of this process.
func limitStreams(most int) echo.MiddlewareFunc {
	var mu sync.Mutex
	open := map[string]int{}
	count := func(address string, change int) int {
		mu.Lock()
		defer mu.Unlock()
		if open[address] += change; open[address] == 0 {
			delete(open, address)
		}
		return open[address]
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			defer count(c.RealIP(), -1)
			if count(c.RealIP(), 1) > most {
				c.Response().Header().Set(echo.HeaderRetryAfter, "60")
				return fault.New(fault.Throttled, "Your address has %d streams open. Please close one first.", most)
			}
			return next(c)
		}
	}
}
