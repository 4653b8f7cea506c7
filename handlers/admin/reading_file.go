package admin

import (
	"cmp"
	"mime/multipart"
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// ReadingFiles registers the import and export of readings.
func (s *Site) ReadingFiles(meters *meter.Service, decoders meter.Decoders, tables *readingfile.Service) {
	overview := func(r *request, results []page.ImportResult) formPage {
		return func(form kit.Form) (templ.Component, error) {
			uploads, err := tables.Uploads(r.ctx, r.tenant, postgres.Paging{After: r.QueryParam("after"), Limit: 10})
			if err != nil {
				return nil, err
			}
			mappings, err := tables.Mappings(r.ctx, r.tenant)
			return page.Import(page.ImportView{Results: results, Uploads: uploads.Items, Pager: r.pager(uploads.Next), Mappings: mappings, Form: form}), err
		}
	}
	take := func(r *request, header *multipart.FileHeader) (result page.ImportResult, err error) {
		result.File = header.Filename
		data, err := uploadedBytes(header)
		if err != nil {
			return result, err
		}
		if as := web.ReadingsType("", data); as != readingfile.Type {
			result.Imported, err = meters.Import(r.ctx, r.tenant, decoders, as, data)
			return result, err
		}
		u, err := tables.Receive(r.ctx, r.tenant, header.Filename, data, r.FormValue("mapping"))
		result.Upload = u.ID
		return result, err
	}

	s.route(admins, "GET /meters/import", func(r *request) error { return r.respond(overview(r, nil), kit.Form{}, nil) })
	s.route(admins, "POST /meters/import", func(r *request) error {
		upload := r.Request().MultipartForm
		if upload == nil || len(upload.File["file"]) == 0 {
			return r.refuse(overview(r, nil), fault.OnField(fault.Invalid, "file", "choose a file"))
		}
		var results []page.ImportResult
		status := http.StatusOK
		for _, header := range upload.File["file"] {
			result, err := take(r, header)
			if err != nil {
				if status, result.Problem = web.Status(err), err.Error(); status == 0 {
					return err
				}
			} else if len(upload.File["file"]) == 1 && result.Series == nil {
				return r.done("/meters/imports/"+result.Upload.String(), "")
			}
			r.note().Always = r.note().Always || err == nil // another file may fail
			results = append(results, result)
		}
		component, err := overview(r, results)(r.form(nil))
		if err != nil {
			return err
		}
		return web.Render(r, status, component)
	})
	s.route(admins, "POST /reading-mappings/:id/delete", func(r *request) error {
		return r.finish(tables.DeleteMapping(r.ctx, r.tenant, r.id()), "/meters/import", "The mapping is deleted.")
	})
	s.readingUpload(tables)

	export := func(r *request) error {
		return web.ExportReadings(r, meters, r.tenant, r.id(), web.ReadingsQuery{From: r.QueryParam("from"), To: r.QueryParam("to"), Resolution: r.QueryParam("resolution")})
	}
	s.route(members, "GET /meters/export", export)
	s.route(members, "GET /meters/:id/export", export)
}

// readingUpload registers the preview of a table, and the progress of its import.
func (s *Site) readingUpload(tables *readingfile.Service) {
	detail := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			u, err := tables.Upload(r.ctx, r.tenant, r.id())
			if form.Values == nil {
				form.Values = url.Values{"name": {r.QueryParam("name")}}
				for _, t := range readingfile.Topics {
					form.Values.Set(t.Name, *t.In(&u.Answers))
				}
				for i, c := range u.Preview.Columns {
					form.Values.Set(page.ColumnField(i), u.Answers.RoleOf(c.Heading))
				}
			}
			return page.ReadingUpload(u, form), err
		}
	}
	s.route(admins, "GET /meters/imports/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(admins, "POST /meters/imports/:id", func(r *request) error {
		u, err := tables.Upload(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		answers := readingfile.Answers{Columns: map[string]string{}}
		for _, t := range readingfile.Topics {
			*t.In(&answers) = r.FormValue(t.Name)
		}
		for i, c := range u.Preview.Columns {
			answers.Columns[c.Heading] = cmp.Or(r.FormValue(page.ColumnField(i)), answers.Columns[c.Heading])
		}
		if u, err = tables.Answer(r.ctx, r.tenant, u.ID, answers, r.FormValue("action") == "import", r.FormValue("name")); err != nil {
			return r.refuse(detail(r), err)
		}
		web.UnchangedIf(r.ctx, u.Status == readingfile.Draft)
		to := "/meters/imports/" + u.ID.String()
		if name := r.FormValue("name"); name != "" && u.Status == readingfile.Draft {
			to += "?name=" + url.QueryEscape(name)
		}
		return r.done(to, "")
	})
}
