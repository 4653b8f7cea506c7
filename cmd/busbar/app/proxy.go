package app

import (
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/internal/config"
)

// clientAddress believes X-Forwarded-For only as far back as the given proxies wrote it.
func clientAddress(proxies []config.Network) echo.IPExtractor {
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range proxies {
		trust = append(trust, echo.TrustIPRange(&proxy.IPNet))
	}
	return echo.ExtractIPFromXFFHeader(trust...)
}
