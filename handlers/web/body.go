package web

import (
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

// The limits on a request's body.
const (
	MaxBody    = 1 << 20
	MaxTrends  = 16 << 20 // packed or unpacked
	MaxInvoice = 80 << 20 // holds the largest attachment in base64
	MaxUpload  = 256 << 20
)

var invoiceRoute = regexp.MustCompile(`^(/v1)?/invoices(/(:id|\{id\})(/attachments)?)?$`)

// BodyLimit returns how large a body a route takes.
func BodyLimit(route string) int64 {
	switch {
	case route == "/trends":
		return MaxTrends
	case strings.HasSuffix(route, "/permissions/import"):
		return permission.MaxImportSize + MaxBody // small enough that a form's file, which holds tokens, is never spilled to disk
	case strings.HasSuffix(route, "/import"):
		return MaxUpload
	case strings.Contains(route, "/invoices") && invoiceRoute.MatchString(route):
		return MaxInvoice
	}
	return MaxBody
}

// LimitBody caps every request's body at its route's BodyLimit.
func LimitBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// The server removes a form's temporary files only if the request has not been copied since.
		defer func() {
			if form := c.Request().MultipartForm; form != nil {
				_ = form.RemoveAll()
			}
		}()
		req, limit := c.Request(), BodyLimit(c.Path())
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
