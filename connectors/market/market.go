// Package market fetches prices from any provider that has a series, by its definition alone.
package market

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Source implements price.Source.
type Source struct {
	*invoker.Invoker
	decoders map[string]price.Decoder
	now      func() time.Time
}

// New returns a Source. decoders are those that definitions can name.
func New(inv *invoker.Invoker, decoders map[string]price.Decoder, now func() time.Time) *Source {
	return &Source{Invoker: inv, decoders: decoders, now: now}
}

// Decode reads a reply with the endpoint's decoder or mapping.
func (s *Source) Decode(ctx context.Context, e connection.Endpoint, zone *time.Location, body []byte) (price.Payload, error) {
	if e.Decoder != "" {
		return s.decoders[e.Decoder](body)
	}
	if err := invoker.NoData(body); err != nil {
		return price.Payload{}, err
	}
	return mapPrices(ctx, e.Mapping, zone, body)
}

// DecodeAs reads a file with the decoder of a payload type.
func (s *Source) DecodeAs(payloadType string, body []byte) (price.Payload, error) {
	decode, known := s.decoders[strings.ToLower(payloadType)]
	if !known {
		return price.Payload{}, fault.OnField(fault.Invalid, "payloadType", "%.60q is not a payload type of prices; use one of %v", payloadType, slices.Sorted(maps.Keys(s.decoders)))
	}
	return decode(body)
}

// Fetch makes one call.
func (s *Source) Fetch(ctx context.Context, target *connection.Target, e connection.Endpoint, dates connection.Values, zone *time.Location,
	take func(price.Payload) error,
) (call uuid.UUID, err error) {
	saysEmpty := func(reply invoker.Reply) bool {
		return reply.Status == http.StatusNoContent || slices.Contains(e.EmptyStatus, reply.Status)
	}
	// A decoder knows its source's own errors, which can come with any status.
	explain := func(reply invoker.Reply) (price.Payload, *price.SourceError) {
		if e.Decoder == "" {
			return price.Payload{}, nil
		}
		payload, err := s.Decode(ctx, e, zone, reply.Body)
		reported, _ := errors.AsType[*price.SourceError](err)
		return payload, reported
	}
	req := invoker.NewRequest(target, e, dates)
	req.Operation = cmp.Or(e.Name, "fetch prices")
	req.Accepts = func(reply invoker.Reply) bool {
		payload, _ := explain(reply)
		return saysEmpty(reply) || (reply.Status == http.StatusBadRequest && payload.NoData != "")
	}
	req.Explain = func(reply invoker.Reply, failure *connection.Failure) {
		if _, reported := explain(reply); reported != nil {
			failure.Message += ": " + reported.Message
			failure.RetryAfter = max(failure.RetryAfter, s.failure(reported).RetryAfter)
			// SOAP sends every fault as 500, also one that no retry can mend.
			failure.Temporary = failure.Temporary && (reported.Temporary || reply.Status != http.StatusInternalServerError)
		}
	}
	req.Read = func(reply invoker.Reply) error {
		if call = reply.CallID; saysEmpty(reply) {
			return take(price.Payload{})
		}
		payload, err := s.Decode(ctx, e, zone, reply.Body)
		if reported, ok := errors.AsType[*price.SourceError](err); ok {
			return s.failure(reported)
		} else if err != nil {
			return err
		}
		return take(payload)
	}
	err = s.Do(ctx, target, req)
	return call, err
}

func (s *Source) failure(reported *price.SourceError) *connection.Failure {
	return &connection.Failure{Message: reported.Message, Temporary: reported.Temporary, RetryAfter: max(reported.RetryAt.Sub(s.now()), 0)}
}
