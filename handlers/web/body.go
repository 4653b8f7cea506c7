package web

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/internal/fault"
)

// The limits on a request's body.
const (
	MaxBody   = 1 << 20
	MaxUpload = 256 << 20
)

// LimitBody caps every request's body: at MaxUpload on routes that end in /import, else at MaxBody.
func LimitBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		req, limit := c.Request(), int64(MaxBody)
		if strings.HasSuffix(c.Path(), "/import") {
			limit = MaxUpload
		}
		// A command is recorded even if it is too large, so its route has to meet the limit itself.
		if req.ContentLength > limit && !strings.HasPrefix(c.Path(), "/outbound-connectors/rest/") {
			return &http.MaxBytesError{Limit: limit}
		}
		req.Body = http.MaxBytesReader(c.Response().Writer, req.Body, limit)
		return next(c)
	}
}

// ParseForm reads a posted form of either encoding.
func ParseForm(c echo.Context) error {
	_, err := c.FormParams()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		return fault.New(fault.Unsupported, "the form cannot be read: %v", err)
	}
	return err
}

// ReadAll reads and closes an uploaded file.
func ReadAll(file io.ReadCloser) ([]byte, error) {
	defer file.Close()
	return io.ReadAll(file)
}
