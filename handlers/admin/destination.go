package admin

import (
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Destinations registers the pages of destinations and agents.
func (s *Site) Destinations(deliveries *delivery.Service, connections *connection.Service) {
	s.route(readers, "GET /destinations", func(r *request) error {
		states, err := deliveries.States(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		providers, err := connections.Providers(r.ctx)
		if err != nil {
			return err
		}
		providers = slices.DeleteFunc(providers, func(p connection.Provider) bool { return p.Category != connection.Destination })
		return r.show(page.Destinations(page.DestinationsView{States: states, Providers: providers, Now: deliveries.Now()}))
	})

	detail := func(r *request) formPage {
		return func(form kit.Form) (templ.Component, error) {
			state, err := deliveries.State(r.ctx, r.tenant, r.id())
			if err != nil {
				return nil, err
			}
			calls, err := connections.Calls(r.ctx, r.tenant, connection.CallFilter{Connection: state.ID}, postgres.Paging{Limit: 10})
			return page.Destination(state, page.CallList{Items: calls.Items, Names: page.Names{state.ID: state.Name}}, deliveries.Now(), form), err
		}
	}
	s.route(readers, "GET /destinations/:id", func(r *request) error { return r.respond(detail(r), kit.Form{}, nil) })
	s.route(editors, "POST /destinations/:id/resume", func(r *request) error {
		return r.finish(deliveries.Resume(r.ctx, r.tenant, r.id()), "/destinations/"+r.id().String(), "Delivery goes on where it was.")
	})
	s.route(editors, "POST /destinations/:id/replay", func(r *request) error {
		from, err := time.ParseInLocation("2006-01-02T15:04", r.FormValue("from"), page.ZoneOf(r.ctx))
		if err != nil {
			return r.refuse(detail(r), fault.OnField(fault.Invalid, "from", "must be a date and a time"))
		}
		if err := deliveries.Rewind(r.ctx, r.tenant, r.id(), from); err != nil {
			return r.refuse(detail(r), err)
		}
		return r.done("/destinations/"+r.id().String(), "The replay has started.")
	})
}
