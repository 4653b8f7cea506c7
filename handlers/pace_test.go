package handlers

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/fault"
)

func TestPace(t *testing.T) {
	const public = "/v1/public"
	now, e := time.Unix(0, 0), echo.New()
	e.HTTPErrorHandler = errorHandler(slog.New(slog.DiscardHandler))
	e.Use(limitPace(func() time.Time { return now }, 5, 2))
	e.GET("/*", func(c echo.Context) error {
		if path := c.Request().URL.Path; takesKey(path) && path != public {
			if !strings.HasPrefix(c.Request().Header.Get("Authorization"), "good") {
				return fault.New(fault.Unauthenticated, "wrong key")
			}
			c.Set(api.Keyed, true)
		}
		return c.NoContent(http.StatusOK)
	})
	expect := func(address, path, key string, statuses ...int) {
		t.Helper()
		for _, status := range statuses {
			req, res := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
			req.RemoteAddr = address + ":1"
			req.Header.Set("Authorization", key)
			e.ServeHTTP(res, req)
			require.Equal(t, status, res.Code)
			require.Equal(t, status == http.StatusTooManyRequests, res.Header().Get("Retry-After") != "")
		}
	}
	const one, other = "127.0.0.1", "127.0.0.2"
	expect(one, "/v1/meters", "good", 200)
	expect(one, "/v1/meters", "bad", 401, 401, 429)
	expect(one, "/trends", "another bad one", 429)
	expect(other, "/v1/meters", "bad", 401)
	expect(one, "/v1/meters", "good", 200, 200, 200, 200, 200, 429)
	expect(one, "/trends", "good", 200, 200, 200, 200, 200, 200)
	expect(one, "/meters", "", 200, 200, 429)
	expect(one, "/meters", "good", 429)
	expect(other, "/v1/meters", "good too", 200)

	now = now.Add(time.Minute)
	expect(one, "/v1/meters", "good", 200)
	expect(one, "/v1/meters", "bad", 401)
	expect(one, "/meters", "", 200)
	expect(other, public, "made up", 200, 200, 200, 200, 200, 429)
	expect(other, public, "made up anew", 429)
}
