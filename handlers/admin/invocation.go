package admin

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// invocationRequest reads the fields that the forms of an invocation and a schedule share.
func invocationRequest(values url.Values) (invocation.Request, error) {
	var checks fault.Checks
	pairs := func(field, separator string) map[string]string {
		found := map[string]string{}
		for line := range strings.Lines(values.Get(field)) {
			if strings.TrimSpace(line) == "" {
				continue
			}
			name, value, ok := strings.Cut(line, separator)
			_, repeated := found[strings.TrimSpace(name)]
			checks.Require(ok && !repeated, field, "each line must be a name of its own, %q and a value", separator)
			found[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
		return found
	}
	r := invocation.Request{
		SystemID: values.Get("systemId"), ResourcePath: values.Get("resourcePath"), Params: pairs("params", "="), Headers: pairs("headers", ":"),
		Data: []byte(strings.ReplaceAll(values.Get("data"), "\r\n", "\n")), ContentType: values.Get("contentType"), Accept: values.Get("accept"),
		PayloadType: values.Get("payloadType"), Topic: strings.TrimSpace(values.Get("topic")), TraceID: values.Get("traceId"),
	}
	for tag := range strings.Lines(values.Get("tags")) {
		if tag = strings.TrimSpace(tag); tag != "" {
			r.Tags = append(r.Tags, tag)
		}
	}
	return r, checks.Err()
}

// invocationForm returns what those forms show. What is wrong with one parameter is shown beside them all.
func (r *request) invocationForm(invocations *invocation.Service, form kit.Form) (page.InvocationForm, error) {
	for field, message := range form.Errors {
		if name, ok := strings.CutPrefix(field, "params."); ok {
			form.Errors["params"] = strings.TrimSpace(form.Errors["params"] + " " + name + ": " + message)
		}
	}
	systems, err := invocations.Systems(r.ctx, r.tenant)
	v := page.InvocationForm{Form: form, PayloadTypes: invocations.PayloadTypes()}
	for _, target := range systems {
		v.Systems = append(v.Systems, page.System{Connection: target.Connection, Provider: target.Provider})
	}
	return v, err
}

// Invocations registers the pages of invocations.
func (s *Site) Invocations(invocations *invocation.Service) {
	form := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			v, err := r.invocationForm(invocations, form)
			return page.NewInvocation(v), err
		}
	}
	s.route(readers, "GET /invocations", func(r *request) error {
		filter := invocation.Filter{TraceID: r.QueryParam("trace"), Status: invocation.Status(r.QueryParam("status"))}
		list, err := invocations.List(r.ctx, r.tenant, filter, r.paging())
		if err != nil {
			return err
		}
		v := page.InvocationsView{Items: list.Items, Pager: r.pager(list.Next), Filter: r.form(nil)}
		if v.Pager.First == "" {
			v.Live = r.Request().URL.RequestURI()
		}
		return r.show(page.Invocations(v))
	})
	s.route(editors, "GET /invocations/new", func(r *request) error { return r.respond(form(r), r.form(nil), nil) })
	s.route(editors, "POST /invocations", func(r *request) error {
		var v invocation.Invocation
		asked, err := invocationRequest(r.form(nil).Values)
		if err == nil {
			v, err = invocations.Start(r.ctx, r.tenant, asked)
		}
		if err != nil {
			return r.refuse(form(r), err)
		}
		return r.done("/invocations/"+v.ID.String(), "")
	})
	s.route(readers, "GET /invocations/:id", func(r *request) error {
		v, err := invocations.Get(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		files, err := invocations.Files(r.ctx, v)
		if err != nil {
			return err
		}
		return r.show(page.Invocation(v, files))
	})
	s.route(editors, "POST /invocations/:id/cancel", func(r *request) error {
		v, err := invocations.Cancel(r.ctx, r.tenant, r.id())
		return r.finish(err, "/invocations/"+v.ID.String(), "The invocation is cancelled.")
	})
	s.route(editors, "POST /invocations/:id/again", func(r *request) error {
		v, err := invocations.Again(r.ctx, r.tenant, r.id())
		return r.finish(err, "/invocations/"+v.ID.String(), "")
	})
}
