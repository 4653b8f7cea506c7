package admin

import (
	"fmt"
	"net/url"

	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

func letterFilter(values url.Values) delivery.LetterFilter {
	return delivery.LetterFilter{State: delivery.LetterState(values.Get("state")), Consumer: web.ID(values.Get("destination")), Cause: values.Get("cause")}
}

// DeadLetters registers the pages of dead letters.
func (s *Site) DeadLetters(deliveries *delivery.Service) {
	s.route(readers, "GET /dead-letters", func(r *request) error {
		v := page.DeadLettersView{Filter: r.form(url.Values{"state": {string(delivery.Open)}})}
		states, err := deliveries.States(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		for _, state := range states {
			v.Destinations = append(v.Destinations, kit.Option{Value: state.ID.String(), Label: state.Name})
		}
		letters, err := deliveries.DeadLetters(r.ctx, r.tenant, letterFilter(v.Filter.Values), r.paging())
		if err != nil {
			return err
		}
		v.Items, v.Pager = letters.Items, r.pager(letters.Next)
		return r.show(page.DeadLetters(v))
	})
	s.route(readers, "GET /dead-letters/:id", func(r *request) error {
		letter, message, err := deliveries.DeadLetter(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		return r.show(page.DeadLetter(letter, message))
	})

	action := func(verb, outcome string, settle delivery.Settle) {
		s.route(editors, "POST /dead-letters/:id/"+verb, func(r *request) error {
			_, err := deliveries.SettleOne(r.ctx, r.tenant, r.id(), settle)
			return r.finish(err, "/dead-letters/"+r.id().String(), "")
		})
		s.route(editors, "POST /dead-letters/"+verb, func(r *request) error {
			values := r.form(nil).Values
			filter := letterFilter(values)
			back := "/dead-letters?" + url.Values{"destination": {values.Get("destination")}, "cause": {filter.Cause}}.Encode()
			if values.Get("scope") != "all" {
				if !values.Has("ids") {
					web.UnchangedIf(r.ctx, true)
					return r.done(back, "Tick the dead letters first.")
				}
				for _, id := range values["ids"] {
					filter.IDs = append(filter.IDs, web.ID(id))
				}
			}
			n, err := settle(r.ctx, r.tenant, filter)
			web.UnchangedIf(r.ctx, n == 0)
			return r.finish(err, back, fmt.Sprintf("Dead letters %s: %d.", outcome, n))
		})
	}
	action("replay", "queued for a replay", deliveries.Replay)
	action("discard", "discarded", deliveries.Discard)
}
