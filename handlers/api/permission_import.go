package api

import (
	"context"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
)

// PermissionImport is what became of a file of permissions.
type PermissionImport struct {
	Results []permission.ImportedRow `json:"results" doc:"One for each row"`
}

// PermissionImports registers the route that takes over existing permissions.
func (a *API) PermissionImports(permissions *permission.Service) {
	upload(a.only(tenantKeys), "Permissions", "POST /permissions/import", "Import existing permissions", func(ctx context.Context, t tenant.ID, in *struct{ Raw }) (out PermissionImport, err error) {
		var file []byte
		if req := in.context.Request(); strings.HasPrefix(req.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
			file, err = web.OneFile(req, permission.MaxImportSize)
		} else {
			file, err = web.ReadAll(req.Body)
		}
		if err == nil {
			out.Results, err = permissions.Import(ctx, t, file)
		}
		return out, err
	})
}
