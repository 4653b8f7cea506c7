package web

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"
)

// CSV is the media type of our exports.
const CSV = "text/csv; charset=utf-8"

// inertTypes are those in which a browser runs no script of our origin.
var inertTypes = []string{CSV, "application/json", "application/pdf", "application/zip", "image/jpeg", "image/png"}

// Download streams a file that a browser saves and never shows as a page of ours, whatever it holds.
func Download(c echo.Context, name, mediaType string, write func(io.Writer) error) error {
	if !slices.Contains(inertTypes, mediaType) {
		mediaType = echo.MIMEOctetStream
	}
	res := c.Response()
	res.Header().Set("Content-Type", mediaType)
	res.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	res.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	res.Header().Set("X-Content-Type-Options", "nosniff")
	err := write(res)
	if err != nil && res.Committed {
		// Break the connection, so that half a file does not pass for a whole one.
		_ = http.NewResponseController(res).SetWriteDeadline(time.Unix(1, 0))
	} else if err != nil {
		res.Header().Del("Content-Type")
		res.Header().Del("Content-Disposition")
		SetPolicy(c)
	}
	return err
}
