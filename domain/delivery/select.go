package delivery

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/mapping"
)

// The fields by which any destination can choose its events.
const (
	// TypesField lists types, separated by commas or spaces. One that ends in * stands for all that begin so. Empty means all.
	TypesField = "events"
	// FilterField is a jq condition on an event's Envelope.
	FilterField = "filter"
)

// Envelope is an event as the feed shows it.
type Envelope struct {
	ID      string            `json:"id" doc:"Pass the last one that you have dealt with as after"`
	Type    string            `json:"type"`
	Version int               `json:"version" doc:"Of its type's schema"`
	Topic   string            `json:"topic" doc:"The alias"`
	Subject uuid.UUID         `json:"subject" doc:"The id of the record that it is about"`
	Key     string            `json:"key" doc:"Its own, or else its subject"`
	Headers map[string]string `json:"headers,omitempty"`
	Time    time.Time         `json:"time"`
	Data    json.RawMessage   `json:"data" doc:"Null once erased"`
}

// EnvelopeOf returns an event's envelope.
func EnvelopeOf(e event.Event) Envelope {
	return Envelope{e.Cursor(), e.Type, e.Version, e.Topic, e.Subject, KeyOf(e), e.Headers, e.Time, e.Data}
}

// selection says which events a consumer wants.
type selection struct {
	types  []string
	filter string
	// buried also takes the copies that go to a dead-letter topic, which only a broker has.
	buried bool
}

// Types returns the types and patterns in a destination's TypesField.
func Types(settings connection.Values) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(settings[TypesField], ",", " ")))
}

// names reports whether one of Types chooses a type. A copy for a dead-letter topic goes with its original.
func names(name, kind string) bool {
	kind = strings.TrimSuffix(kind, DeadLetterSuffix)
	prefix, wild := strings.CutSuffix(name, "*")
	return strings.EqualFold(name, kind) || (wild && strings.HasPrefix(strings.ToLower(kind), prefix))
}

// CheckTypes returns an Invalid fault if values for a destination choose a type that the tenant does not have.
func CheckTypes(ctx context.Context, events *event.Log, t tenant.ID, p connection.Provider, values connection.Values) error {
	if p.Category != connection.Destination || values[TypesField] == "" {
		return nil
	}
	known, err := events.Definitions(ctx, t)
	if err != nil {
		return err
	}
	for _, name := range Types(values) {
		if !slices.ContainsFunc(known, func(d event.Definition) bool { return names(name, d.Name) }) {
			return fault.OnField(fault.Invalid, TypesField, "no type of event matches %.100q; correct it, or define the type first", name)
		}
	}
	return nil
}

func selectionOf(settings connection.Values) selection {
	return selection{types: Types(settings), filter: settings[FilterField]}
}

// wants reports whether an event is chosen. A filter that fails on it is a final RefusalError.
func (s selection) wants(ctx context.Context, e *event.Event) (bool, error) {
	named := func(name string) bool { return names(name, e.Type) }
	if e.Data == nil || (!s.buried && strings.HasSuffix(e.Topic, DeadLetterSuffix)) || (len(s.types) > 0 && !slices.ContainsFunc(s.types, named)) {
		return false, nil
	}
	if s.filter == "" {
		return true, nil
	}
	envelope, err := json.Marshal(EnvelopeOf(*e))
	var holds []bool
	if err == nil {
		holds, err = mapping.Run[bool](ctx, "any("+s.filter+"\n; .)", envelope)
	}
	if err != nil && ctx.Err() == nil {
		return false, &RefusalError{Cause: "the filter cannot be applied: " + err.Error(), Final: true}
	}
	return slices.Contains(holds, true), err
}
