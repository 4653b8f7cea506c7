package admin

import (
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Files registers the file manager.
func (s *Site) Files(files *file.Store) {
	detail := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			f, err := files.Get(r.ctx, r.tenant, r.id())
			if err != nil {
				return nil, err
			}
			v := page.FileView{Record: f, Types: files.Types(), Form: form}
			if v.Preview, err = files.Preview(r.ctx, f); fault.KindOf(err) == fault.Unavailable {
				v.Problem, err = err.Error(), nil
			}
			if form.Values == nil {
				v.Form.Values = map[string][]string{"payloadType": {f.PayloadType}}
			}
			return page.File(v), err
		}
	}

	s.route(readers, "GET /files", func(r *request) (err error) {
		v := page.FilesView{Filter: r.form(nil)}
		if v.RetentionDays, err = files.Retention(r.ctx, r.tenant); err != nil {
			return err
		}
		span, err := web.Range(r.localInstant("from"), r.localInstant("to"), r.zone())
		if err != nil {
			v.Problem = err.Error()
			return r.show(page.Files(v))
		}
		filter := file.Filter{Tag: r.QueryParam("tag"), Provider: r.QueryParam("systemId"), TraceID: r.QueryParam("traceId"), Span: span}
		found, err := files.Search(r.ctx, r.tenant, filter, r.paging())
		if err != nil {
			return err
		}
		if v.Items, v.Pager = found.Items, r.pager(found.Next); v.Pager.First == "" {
			v.Live = r.Request().URL.RequestURI()
		}
		return r.show(page.Files(v))
	})
	s.route(readers, "GET /files/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(readers, "GET /files/:id/content", func(r *request) error { return web.SendFile(r, files, r.tenant, r.id()) })
	s.route(editors, "POST /files/:id/ingest", func(r *request) error {
		if _, err := files.IngestAgain(r.ctx, r.tenant, r.id(), r.FormValue("payloadType")); err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/files/"+r.id().String(), "The file is queued for ingestion.")
	})
	s.route(editors, "POST /files/:id/delete", func(r *request) error {
		return r.finish(files.Delete(r.ctx, r.tenant, r.id()), "/files", "The file is deleted.")
	})
	s.route(editors, "POST /files/retention", func(r *request) error {
		days, _ := strconv.Atoi(strings.TrimSpace(r.FormValue("days"))) // 0 is refused
		return r.finish(files.SetRetention(r.ctx, r.tenant, days), "/files", "The retention is changed.")
	})
}
