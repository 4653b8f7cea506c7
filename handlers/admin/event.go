package admin

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Events registers the event browser and the registry.
func (s *Site) Events(events *event.Log) {
	s.route(readers, "GET /events", func(r *request) error {
		v := page.EventsView{Filter: r.form(nil)}
		var err error
		if v.Types, err = events.Definitions(r.ctx, r.tenant); err != nil {
			return err
		}
		if v.RetentionDays, err = events.Retention(r.ctx, r.tenant); err != nil {
			return err
		}
		span, err := web.Range(r.localInstant("from"), r.localInstant("to"), r.zone())
		if err != nil {
			v.Problem = err.Error()
			return r.show(page.Events(v))
		}
		filter := event.Filter{Type: r.QueryParam("type"), Subject: web.ID(strings.TrimSpace(r.QueryParam("subject"))), Key: strings.TrimSpace(r.QueryParam("key"))}
		found, err := events.Browse(r.ctx, r.tenant, filter.Within(span), r.QueryParam("after"))
		if err != nil {
			return err
		}
		if v.Items, v.Pager = found.Items, r.pager(found.Next); v.Pager.First == "" {
			v.Live = r.Request().URL.RequestURI()
		}
		return r.show(page.Events(v))
	})
	s.route(readers, "GET /events/:id", func(r *request) error {
		e, err := events.Get(r.ctx, r.tenant, event.NumberOf(r.Param("id")))
		if err != nil {
			return err
		}
		return r.show(page.Event(e))
	})
	s.route(editors, "POST /events/retention", func(r *request) error {
		days, _ := strconv.Atoi(strings.TrimSpace(r.FormValue("days"))) // 0 is refused
		return r.finish(events.SetRetention(r.ctx, r.tenant, days), "/events", "The retention is changed.")
	})
	s.eventDefinitions(events)
}

func (r *request) zone() *time.Location { return cmp.Or(kit.ShellOf(r.ctx).Zone, time.UTC) }

// localInstant returns a parameter, with the user's zone added if it is a browser's date and time.
func (r *request) localInstant(name string) string {
	if t, err := time.ParseInLocation("2006-01-02T15:04", r.QueryParam(name), r.zone()); err == nil {
		return t.Format(time.RFC3339)
	}
	return r.QueryParam(name)
}

const exampleSchema = `{
  "type": "object",
  "required": ["site"],
  "properties": {
    "site": {"type": "string"},
    "minutes": {"type": "integer", "minimum": 0}
  }
}`

// pasted returns a field that holds a file's text.
func (r *request) pasted(name string) []byte {
	return []byte(strings.TrimSpace(strings.TrimPrefix(r.FormValue(name), "\uFEFF")))
}

func (s *Site) eventDefinitions(events *event.Log) {
	const list = "/event-definitions"
	// detail shows a definition, with a refused form in the place of the one that holds its field.
	detail := func(r *request) formPage {
		return func(sent kit.Form) (templ.Component, error) {
			d, err := events.Definition(r.ctx, r.tenant, r.Param("id"))
			if err != nil {
				return nil, err
			}
			version := kit.Form{Values: url.Values{"schema": {page.Indented(d.Versions[0].Schema)}}}
			trial := kit.Form{Values: url.Values{"data": {"{}"}}}
			if sent.Values.Has("schema") {
				version = sent
			} else if sent.Values.Has("data") {
				trial = sent
			}
			return page.EventDefinition(d, version, trial), nil
		}
	}

	s.route(readers, "GET "+list, func(r *request) error {
		all, err := events.Definitions(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		return r.show(page.EventDefinitions(all))
	})
	// Not below the list, where "new" could be a type's name.
	s.route(editors, "GET /new-event-definition", func(r *request) error {
		return r.show(page.NewEventDefinition(kit.Form{Values: url.Values{"schema": {exampleSchema}}}))
	})
	s.route(editors, "POST "+list, func(r *request) error {
		text := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
		d, err := events.AddDefinition(r.ctx, r.tenant, event.Definition{Name: text("name"), Topic: text("topic"), Description: text("description")}, r.pasted("schema"))
		if err != nil {
			return r.refuse(plain(page.NewEventDefinition), err)
		}
		return r.done(list+"/"+d.Name, "The type is defined.")
	})
	s.route(readers, "GET "+list+"/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(editors, "POST "+list+"/:id/versions", func(r *request) error {
		d, err := events.AddVersion(r.ctx, r.tenant, r.Param("id"), r.pasted("schema"))
		if err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done(list+"/"+d.Name, "Version "+strconv.Itoa(d.Version)+" is added.")
	})
	s.route(editors, "POST "+list+"/:id/events", func(r *request) error {
		e, err := events.Submit(r.ctx, r.tenant, event.Draft{Type: r.Param("id"), Key: strings.TrimSpace(r.FormValue("key")), Data: r.pasted("data")}, "")
		if fields := fault.FieldsOf(err); len(fields) > 0 && fields[0].Name != "key" {
			err = fault.OnField(fault.KindOf(err), "data", "this is not published: %v", err) // one field holds all members
		}
		if err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/events/"+e.Cursor(), "The event is published.")
	})
}
