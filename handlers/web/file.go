package web

import (
	"io"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// SendFile streams a file of the file manager as a download.
func SendFile(c echo.Context, files *file.Store, t tenant.ID, id uuid.UUID) error {
	ctx := c.Request().Context()
	r, err := files.Get(ctx, t, id)
	if err != nil {
		return err
	}
	return Download(c, r.Name, r.MediaType, func(w io.Writer) error { return files.Copy(ctx, w, r) })
}
