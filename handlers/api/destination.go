package api

import (
	"context"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Destination is a connection that is sent events, or an agent.
type Destination struct {
	ID           uuid.UUID          `json:"id" doc:"Also the id of its connection, whose logs hold its attempts"`
	Name         string             `json:"name"`
	Provider     string             `json:"provider,omitempty" doc:"Left out for an agent"`
	State        delivery.Condition `json:"state" enum:"up_to_date,catching_up,retrying,stopped,disabled"`
	Lag          int                `json:"lag" doc:"The events that it has yet to look at, counted up to 100,000"`
	OldestAt     time.Time          `json:"oldestWaitingAt,omitzero" required:"false"`
	Delivered    int64              `json:"delivered"`
	LastDelivery time.Time          `json:"lastDelivery,omitzero" required:"false"`
	Problem      string             `json:"problem,omitempty"`
	Failures     int                `json:"failures" doc:"Tries that failed in a row"`
	NextTry      time.Time          `json:"nextTry,omitzero" required:"false"`
	DeadLetters  int                `json:"deadLetters" doc:"Those that are open"`
}

func toDestination(s delivery.State) Destination {
	return Destination{s.ID, s.Name, s.ProviderID, s.Condition(), s.Lag, s.OldestAt, s.Delivered, s.DeliveredAt, s.Problem, s.Failures, s.NextTry(), s.DeadLetters}
}

// DestinationReplay says where a destination goes on.
type DestinationReplay struct {
	From time.Time `json:"from" doc:"It gets the events from this instant on, and skips those before it that were still waiting"`
}

// DeadLetter is a message that one destination or agent could not deal with.
type DeadLetter struct {
	ID            uuid.UUID            `json:"id"`
	DestinationID uuid.UUID            `json:"destinationId"`
	Destination   string               `json:"destination"`
	State         delivery.LetterState `json:"state" enum:"open,queued,replayed,discarded"`
	Topic         string               `json:"topic"`
	EventID       string               `json:"eventId,omitempty" doc:"Left out for a broker's record"`
	Cause         string               `json:"cause"`
	Attempts      int                  `json:"attempts"`
	CreatedAt     time.Time            `json:"createdAt"`
	UpdatedAt     time.Time            `json:"updatedAt"`
}

func toDeadLetter(l delivery.DeadLetter) DeadLetter {
	out := DeadLetter{l.ID, l.ConsumerID, l.Consumer, l.State, l.Topic, "", l.Cause, l.Attempts, l.CreatedAt, l.UpdatedAt}
	if l.EventNumber != 0 {
		out.EventID = strconv.FormatInt(l.EventNumber, 10)
	}
	return out
}

// DeadLetterDetail is a dead letter with its message.
type DeadLetterDetail struct {
	DeadLetter
	Key     string            `json:"key"`
	Headers map[string]string `json:"headers,omitempty"`
	Payload string            `json:"payload" doc:"As text, since it may not be JSON. Empty once erased"`
}

// DeadLetterChoice chooses open dead letters. They must match all that is given.
type DeadLetterChoice struct {
	IDs         []string `json:"ids,omitempty" maxItems:"1000"`
	Destination string   `json:"destinationId,omitempty"`
	Cause       string   `json:"cause,omitempty" doc:"A part of it"`
	All         bool     `json:"all,omitempty" doc:"Must be true if there are no ids"`
}

// DeadLetterCount is how many dead letters an action applied to.
type DeadLetterCount struct {
	Count int `json:"count"`
}

// Destinations registers the routes of destinations and dead letters.
func (a *API) Destinations(deliveries *delivery.Service) {
	const tag = "Destinations"
	get := func(ctx context.Context, t tenant.ID, in *ByID) (Destination, error) {
		state, err := deliveries.State(ctx, t, in.id())
		return toDestination(state), err
	}
	route(a, tag, "GET /destinations", "List destinations", func(ctx context.Context, t tenant.ID, in *Paging) (List[Destination], error) {
		all, err := deliveries.States(ctx, t)
		if err != nil {
			return List[Destination]{}, err
		}
		return slice(all, *in, func(s delivery.State) string { return s.ID.String() }, toDestination)
	})
	route(a, tag, "GET /destinations/{id}", "Get a destination", get)
	route(a, tag, "POST /destinations/{id}/resume", "Resume a destination", func(ctx context.Context, t tenant.ID, in *ByID) (Destination, error) {
		if err := deliveries.Resume(ctx, t, in.id()); err != nil {
			return Destination{}, err
		}
		return get(ctx, t, in)
	})
	route(a, tag, "POST /destinations/{id}/replay", "Replay events to a destination", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body DestinationReplay
	}) (Destination, error) {
		if err := deliveries.Rewind(ctx, t, in.id(), in.Body.From); err != nil {
			return Destination{}, err
		}
		return get(ctx, t, &in.ByID)
	})
	a.deadLetters(deliveries)
}

func (a *API) deadLetters(deliveries *delivery.Service) {
	const tag = "Dead letters"
	route(a, tag, "GET /dead-letters", "List dead letters", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		State       delivery.LetterState `query:"state" enum:"open,queued,replayed,discarded"`
		Destination string               `query:"destinationId"`
		Cause       string               `query:"cause" doc:"A part of it"`
	}) (List[DeadLetter], error) {
		filter := delivery.LetterFilter{State: in.State, Consumer: web.ID(in.Destination), Cause: in.Cause}
		page, err := deliveries.DeadLetters(ctx, t, filter, postgres.Paging{After: in.After, Limit: in.Limit})
		return list(page, toDeadLetter), err
	})
	route(a, tag, "GET /dead-letters/{id}", "Get a dead letter", func(ctx context.Context, t tenant.ID, in *ByID) (DeadLetterDetail, error) {
		l, m, err := deliveries.DeadLetter(ctx, t, in.id())
		return DeadLetterDetail{toDeadLetter(l), m.Key, m.Headers, string(m.Value)}, err
	})
	action := func(path, verb string, settle delivery.Settle) {
		route(a, tag, "POST /dead-letters/{id}/"+path, verb+" a dead letter", func(ctx context.Context, t tenant.ID, in *ByID) (DeadLetter, error) {
			l, err := deliveries.SettleOne(ctx, t, in.id(), settle)
			return toDeadLetter(l), err
		})
		route(a, tag, "POST /dead-letters/"+path, verb+" dead letters", func(ctx context.Context, t tenant.ID, in *struct{ Body DeadLetterChoice }) (DeadLetterCount, error) {
			filter := delivery.LetterFilter{Consumer: web.ID(in.Body.Destination), Cause: in.Body.Cause}
			if in.Body.IDs != nil {
				filter.IDs = each(in.Body.IDs, web.ID)
			} else if !in.Body.All {
				return DeadLetterCount{}, fault.OnField(fault.Invalid, "ids", "must be given, unless all is true")
			}
			n, err := settle(ctx, t, filter)
			web.UnchangedIf(ctx, n == 0)
			return DeadLetterCount{n}, err
		})
	}
	action("replay", "Replay", deliveries.Replay)
	action("discard", "Discard", deliveries.Discard)
}
