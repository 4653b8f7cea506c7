package delivery

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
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
	ID   string          `json:"id"`
	Type string          `json:"type"`
	Time time.Time       `json:"time"`
	Data json.RawMessage `json:"data"`
}

// EnvelopeOf returns an event's envelope.
func EnvelopeOf(e event.Event) Envelope {
	return Envelope{strconv.FormatInt(e.Number, 10), e.Type, e.Time, e.Data}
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

func selectionOf(settings connection.Values) selection {
	return selection{types: Types(settings), filter: settings[FilterField]}
}

// wants reports whether an event is chosen. A filter that fails on it is a final RefusalError.
func (s selection) wants(ctx context.Context, e event.Event) (bool, error) {
	named := func(name string) bool {
		prefix, wild := strings.CutSuffix(name, "*")
		return strings.EqualFold(name, e.Type) || (wild && strings.HasPrefix(strings.ToLower(e.Type), prefix))
	}
	if e.Data == nil || (!s.buried && strings.HasSuffix(e.Topic, DeadLetterSuffix)) || (len(s.types) > 0 && !slices.ContainsFunc(s.types, named)) {
		return false, nil
	}
	if s.filter == "" {
		return true, nil
	}
	envelope, err := json.Marshal(EnvelopeOf(e))
	var holds []bool
	if err == nil {
		holds, err = mapping.Run[bool](ctx, "any("+s.filter+"\n; .)", envelope)
	}
	if err != nil && ctx.Err() == nil {
		return false, &RefusalError{Cause: "the filter cannot be applied: " + err.Error(), Final: true}
	}
	return slices.Contains(holds, true), err
}
