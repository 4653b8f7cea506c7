package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

type connectionPages struct {
	connections *connection.Service
	permissions *permission.Service
	bills       *billing.Service
	events      *event.Log
	sandbox     *url.URL // nil without one
}

// Connections registers the pages of connections.
func (s *Site) Connections(
	connections *connection.Service, drivers connection.Drivers, permissions *permission.Service, bills *billing.Service, events *event.Log, sandbox *url.URL,
) {
	p := connectionPages{connections, permissions, bills, events, sandbox}
	s.route(readers, "GET /connections", p.list)
	s.route(readers, "GET /connections/:id", func(r *request) error { return p.detail(r, nil) })
	s.route(editors, "POST /connections/:id/test", func(r *request) error {
		verdict, err := connections.Test(r.ctx, r.tenant, r.id(), drivers)
		if fault.KindOf(err) == fault.Unavailable {
			return p.detail(r, err)
		}
		return r.finish(err, "/connections/"+r.id().String(), verdict)
	})
	s.route(editors, "POST /connections/:id/run", func(r *request) error {
		c, err := connections.RunNow(r.ctx, r.tenant, r.id())
		return r.finish(err, connectionPath(c), "The run has started.")
	})
	s.route(editors, "POST /connections/:id/secret", func(r *request) error {
		c, err := connections.RotateSecret(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		return r.show(page.SigningSecret(c, true))
	})
	s.route(editors, "POST /connections/:id/dismiss", func(r *request) error {
		err := bills.Dismiss(r.ctx, r.tenant, r.id(), r.FormValue("key"))
		return r.finish(err, "/connections/"+r.id().String(), "It is dismissed until the supplier changes it.")
	})
	s.route(editors, "GET /connections/new", p.newForm)
	s.route(editors, "POST /connections", p.create)
	s.route(editors, "GET /connections/:id/edit", p.editForm)
	s.route(editors, "POST /connections/:id", p.update)
	s.route(editors, "POST /connections/:id/enabled", func(r *request) error {
		c, err := connections.Update(r.ctx, r.tenant, r.id(), connection.Edit{Enabled: new(r.FormValue("enabled") == "true")})
		return r.finish(err, connectionPath(c), "")
	})
}

func connectionPath(c connection.Connection) string { return "/connections/" + c.ID.String() }

func connectionOptions(all []connection.Connection) (options []kit.Option) {
	for _, c := range all {
		options = append(options, kit.Option{Value: c.ID.String(), Label: c.Name})
	}
	return options
}

func (p connectionPages) view(r *request, c connection.Connection) (v page.ConnectionView, err error) {
	v.Connection = c
	if v.Provider, err = p.connections.Provider(r.ctx, c.ProviderID); v.Provider.Auth.Type == connection.OAuthCode {
		v.CallbackURL = p.permissions.CallbackURL(c.ProviderID)
	}
	if p.sandbox != nil && v.Provider.BuiltIn && len(v.Provider.URLs) > 0 && v.Provider.Category != connection.Destination {
		v.Sandbox = strings.TrimSuffix(p.sandbox.String(), "/") + "/"
	}
	if c.Lent() {
		v.Provider.Fields = nil
	}
	if err != nil || v.Provider.Category != connection.Destination {
		return v, err
	}
	definitions, err := p.events.Definitions(r.ctx, r.tenant)
	for _, d := range definitions {
		v.EventTypes = append(v.EventTypes, kit.Option{Value: strings.ToLower(d.Name), Label: d.Name, Help: d.Description})
	}
	return v, err
}

func (p connectionPages) load(r *request) (page.ConnectionView, error) {
	c, err := p.connections.Get(r.ctx, r.tenant, r.id())
	if err != nil {
		return page.ConnectionView{}, err
	}
	return p.view(r, c)
}

func (p connectionPages) list(r *request) error {
	all, err := p.connections.Targets(r.ctx, r.tenant)
	if err != nil {
		return err
	}
	return r.show(page.Connections(all))
}

// detail shows a connection, and why its test has just failed, if it has.
func (p connectionPages) detail(r *request, test error) error {
	v, err := p.load(r)
	if err != nil {
		return err
	}
	calls, err := p.connections.Calls(r.ctx, r.tenant, connection.CallFilter{Connection: v.ID}, postgres.Paging{Limit: 10})
	if err != nil {
		return err
	}
	failed, err := p.bills.Failed(r.ctx, r.tenant, v.ID, r.paging())
	if err != nil {
		return err
	}
	v.Failed, v.FailedPager = failed.Items, r.pager(failed.Next)
	v.NotificationURL = p.permissions.NotificationURL(v.Connection)
	if !editors.admits(r.session) {
		v.Settings = delivery.Concealed(v.Provider, v.Settings)
	}
	if test != nil {
		v.TestFailure = test.Error()
	}
	return r.show(page.Connection(v, page.CallList{Items: calls.Items, Names: page.Names{v.ID: v.Name}}))
}

func (p connectionPages) newForm(r *request) error {
	if r.QueryParam("provider") == "" {
		all, err := p.connections.Providers(r.ctx)
		if err != nil {
			return err
		}
		return r.show(page.ChooseProvider(slices.DeleteFunc(all, func(p connection.Provider) bool { return !p.OpenTo(r.tenant) })))
	}
	v, err := p.view(r, connection.Connection{ProviderID: r.QueryParam("provider")})
	if err != nil {
		return err
	}
	return r.respond(connectionForm(v, "/connections"), storedValues(v), nil)
}

func (p connectionPages) create(r *request) error {
	v, err := p.view(r, connection.Connection{ProviderID: r.FormValue("provider")})
	if err != nil {
		return err
	}
	c, err := p.connections.Create(r.ctx, r.tenant, v.Provider.ID, enteredValues(r, v.Provider))
	if err != nil {
		return r.refuse(connectionForm(v, "/connections"), err)
	}
	if c.NewSecret != "" {
		r.note().Record = c.ID.String()
		return r.show(page.SigningSecret(c, false))
	}
	if v.Provider.Category == connection.Grid && r.tenant != tenant.Installation {
		return r.done(connectionPath(c), "The connection is saved. Customers can pick it once you send them a consent link, from the dashboard.")
	}
	return r.done(connectionPath(c), "The connection is saved.")
}

func (p connectionPages) editForm(r *request) error {
	v, err := p.load(r)
	if err != nil {
		return err
	}
	return r.respond(connectionForm(v, connectionPath(v.Connection)), storedValues(v), nil)
}

func (p connectionPages) update(r *request) error {
	v, err := p.load(r)
	if err != nil {
		return err
	}
	path := connectionPath(v.Connection)
	if _, err := p.connections.Update(r.ctx, r.tenant, v.ID, enteredValues(r, v.Provider)); err != nil {
		return r.refuse(connectionForm(v, path), err)
	}
	return r.done(path, "The connection is saved.")
}

func connectionForm(v page.ConnectionView, action string) formPage {
	return plain(func(form kit.Form) templ.Component {
		for _, f := range v.Provider.Fields {
			if message, refused := form.Errors[f.Name]; refused {
				form.Errors[page.FieldPrefix+f.Name] = message
			}
			if f.Secret() {
				form.Values.Del(page.FieldPrefix + f.Name)
			}
		}
		return page.ConnectionForm(v, action, form)
	})
}

func storedValues(v page.ConnectionView) kit.Form {
	values := url.Values{"name": {v.Name}}
	for _, f := range v.Provider.Fields {
		values.Set(page.FieldPrefix+f.Name, cmp.Or(v.Settings[f.Name], f.Default))
		if v.Sandbox != "" && f.Type == connection.URLField && !f.Optional && v.Settings[f.Name] == "" && f.Default == "" {
			values.Set(page.FieldPrefix+f.Name, v.Sandbox+v.Provider.ID) // the sandbox is called whatever it says
		}
		if page.ChoosesEvents(v.Provider, f) {
			values[page.FieldPrefix+f.Name] = delivery.Types(v.Settings)
		}
	}
	return kit.Form{Values: values}
}

func enteredValues(r *request, provider connection.Provider) connection.Edit {
	edit := connection.Edit{Name: new(r.FormValue("name")), Values: connection.Values{}}
	for _, f := range provider.Fields {
		edit.Values[f.Name] = r.FormValue(page.FieldPrefix + f.Name)
		if page.ChoosesEvents(provider, f) {
			edit.Values[f.Name] = strings.Join(r.form(nil).Values[page.FieldPrefix+f.Name], ", ")
		}
	}
	return edit
}
