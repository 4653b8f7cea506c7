package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
)

// The headers of every record that is made from an event.
const (
	idHeader      = "event-id"
	typeHeader    = "event-type"
	versionHeader = "event-version"
	timeHeader    = "event-time"
	originHeader  = "event-origin"
)

const retryPause = time.Second

func pause(failures int) time.Duration {
	return min(retryPause<<min(max(failures-1, 0), 6), time.Minute)
}

// Policy waits for a broker for ever.
func (*Connector) Policy() delivery.Policy {
	return delivery.Policy{Batch: 5000, Pause: pause, HasTopics: true}
}

// Send writes events to their topics, as one call in the log.
func (c *Connector) Send(ctx context.Context, to *connection.Target, events []event.Event) (sent int, err error) {
	b := c.bind(to)
	c.mu.Lock()
	p := c.producers[to.ID]
	delete(c.producers, to.ID)
	c.mu.Unlock()
	if p != nil && !p.serves(to) {
		p.close()
		p = nil
	}
	if p == nil {
		p = b.producer()
	}
	var cause error
	err = b.converse(ctx, "produce", func(ctx context.Context) (string, error) {
		sent, cause = p.send(ctx, events)
		return fmt.Sprintf("%d events", sent), cause
	})
	if err == nil {
		c.mu.Lock()
		p, c.producers[to.ID] = c.producers[to.ID], p
		c.mu.Unlock()
	}
	if p != nil {
		p.close()
	}
	if refusal, ok := errors.AsType[*delivery.RefusalError](cause); ok {
		return sent, refusal
	}
	if err != nil { // it may be the call log's, and has to be about some event
		sent = min(sent, len(events)-1)
	}
	return sent, err
}

// send returns how many of the first events have all their records acknowledged.
func (p *producer) send(ctx context.Context, events []event.Event) (int, error) {
	records, ready, unready := p.records(ctx, events)
	failed := p.write(ctx, records)
	switch {
	case failed == nil:
		return ready, unready
	case !rejected(failed.err):
		return failed.event, fmt.Errorf("write to %s: %w", failed.Topic, failed.err)
	case ready == 1:
		return 0, &delivery.RefusalError{Cause: fmt.Sprintf("the topic %s does not take the record (%v)", failed.Topic, failed.err), Final: true}
	}
	// A broker rejects a whole batch, so halving finds the record that it means.
	sent, half := failed.event, (failed.event+ready+1)/2
	for _, end := range []int{half, ready} {
		n, err := p.send(ctx, events[sent:end])
		if sent += n; err != nil {
			return sent, err
		}
	}
	return ready, unready
}

func rejected(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

// records returns the records of as many of the first events as can be sent, their number, and what is wrong with the next.
func (p *producer) records(ctx context.Context, events []event.Event) ([]outgoing, int, error) {
	records := make([]outgoing, 0, len(events))
	// A backlog goes faster with two allocations for a batch than with seven for each event.
	headers, text := make([]kgo.RecordHeader, 0, 5*len(events)), make([]byte, 0, 112*len(events))
	added := func(longer []byte) []byte {
		part := longer[len(text):len(longer):len(longer)]
		text = longer
		return part
	}
	for i := range events {
		e, before, first := &events[i], len(records), len(headers)
		headers = append(headers,
			kgo.RecordHeader{Key: idHeader, Value: added(strconv.AppendInt(text, e.Number, 10))},
			kgo.RecordHeader{Key: typeHeader, Value: added(append(text, strings.TrimSuffix(e.Type, delivery.DeadLetterSuffix)...))},
			kgo.RecordHeader{Key: versionHeader, Value: added(strconv.AppendInt(text, int64(e.Version), 10))},
			kgo.RecordHeader{Key: timeHeader, Value: added(e.Time.AppendFormat(text, time.RFC3339Nano))},
			kgo.RecordHeader{Key: originHeader, Value: p.origin})
		own := withHeaders(slices.Clip(headers[first:]), e.Headers)
		records = append(records, outgoing{Record: kgo.Record{Key: added(append(text, delivery.KeyOf(*e)...)), Value: e.Data, Headers: own}, event: i})
		err := p.address(ctx, &records[before], e.Topic)
		if err == nil && p.values["eddieId"] != "" {
			records, err = p.appendEDDIE(ctx, records, *e)
		}
		if err != nil {
			return records[:before], i, err
		}
	}
	return records, len(events), nil
}

// withHeaders adds those whose names are not taken.
func withHeaders(headers []kgo.RecordHeader, more map[string]string) []kgo.RecordHeader {
	if len(more) == 0 {
		return headers
	}
	taken := headers
	headers = slices.Clip(headers)
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if !slices.ContainsFunc(taken, func(h kgo.RecordHeader) bool { return h.Key == name }) {
			headers = append(headers, kgo.RecordHeader{Key: name, Value: []byte(more[name])})
		}
	}
	return headers
}
