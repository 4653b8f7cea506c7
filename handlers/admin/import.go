package admin

import (
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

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
