package admin

import (
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Import registers the upload of files of readings.
func (s *Site) Import(meters *meter.Service, decoders meter.Decoders) {
	importFile := func(r *request, header *multipart.FileHeader) (meter.Imported, error) {
		data, err := uploadedBytes(header)
		if err != nil {
			return meter.Imported{}, err
		}
		return meters.Import(r.ctx, r.tenant, decoders, r.FormValue("as"), data)
	}

	s.route(admins, "GET /meters/import", func(r *request) error { return r.show(page.Import(decoders.Types(), nil, kit.Form{})) })
	s.route(admins, "POST /meters/import", func(r *request) error {
		upload := r.Request().MultipartForm
		if upload == nil || len(upload.File["file"]) == 0 {
			form := web.Refused(nil, fault.OnField(fault.Invalid, "file", "choose a file"))
			return web.Render(r, http.StatusUnprocessableEntity, page.Import(decoders.Types(), nil, form))
		}
		var results []page.ImportResult
		status := http.StatusOK
		for _, header := range upload.File["file"] {
			imported, err := importFile(r, header)
			result := page.ImportResult{Imported: imported, File: header.Filename}
			if err != nil {
				if status, result.Problem = web.Status(err), err.Error(); status == 0 {
					return err
				}
			}
			results = append(results, result)
		}
		return web.Render(r, status, page.Import(decoders.Types(), results, r.form(nil)))
	})
}

func uploadedBytes(header *multipart.FileHeader) ([]byte, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	return web.ReadAll(file)
}

// meterList registers the upload of a list of meters.
func (s *Site) meterList(meters *meter.Service) {
	s.route(admins, "GET /meters/list/import", func(r *request) error {
		return r.show(page.MeterList(nil, r.form(url.Values{"timeZone": {kit.ShellOf(r.ctx).Zone.String()}})))
	})
	s.route(admins, "POST /meters/list/import", func(r *request) error {
		again := plain(func(form kit.Form) templ.Component { return page.MeterList(nil, form) })
		header, err := r.FormFile("file")
		if err != nil {
			return r.refuse(again, fault.OnField(fault.Invalid, "file", "choose a file"))
		}
		data, err := uploadedBytes(header)
		if err != nil {
			return err
		}
		listed, err := meters.ImportList(r.ctx, r.tenant, data, meter.EnergyType(r.FormValue("energyType")), strings.TrimSpace(r.FormValue("timeZone")))
		if err != nil {
			return r.refuse(again, err)
		}
		return r.show(page.MeterList(&listed, r.form(nil)))
	})
}
