package admin

import (
	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// PermissionImports registers the page that takes over existing permissions.
func (s *Site) PermissionImports(permissions *permission.Service) {
	s.route(admins, "GET /permissions/import", func(r *request) error { return r.show(page.PermissionImport(kit.Form{}, nil)) })
	s.route(admins, "POST /permissions/import", func(r *request) error {
		var rows []permission.ImportedRow
		file, err := web.OneFile(r.Request(), permission.MaxImportSize)
		if err == nil {
			rows, err = permissions.Import(r.ctx, r.tenant, file)
		}
		return r.respond(plain(func(form kit.Form) templ.Component { return page.PermissionImport(form, rows) }), kit.Form{}, err)
	})
}
