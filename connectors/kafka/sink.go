package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
)

const retryPause = time.Second

func pause(failures int) time.Duration {
	return min(retryPause<<min(max(failures-1, 0), 6), time.Minute)
}

// Policy waits for a broker for ever.
func (*Connector) Policy() delivery.Policy {
	return delivery.Policy{Batch: 20_000, Pause: pause, HasTopics: true}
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
		sent, cause = p.spread(ctx, events)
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
func (p *producer) send(ctx context.Context, events []*event.Event) (sent int, err error) {
	for {
		b := p.prepare(ctx, events[sent:])
		failed, err := b.write(ctx)
		switch {
		case err == nil:
			sent, err = sent+b.ready, b.unready
			if batches.Put(b); err != nil || sent == len(events) {
				return sent, err
			}
		case !rejected(err):
			return sent + failed.event, fmt.Errorf("write to %s: %w", failed.Topic, err)
		case b.ready == 1:
			return sent, &delivery.RefusalError{Cause: fmt.Sprintf("the topic %s does not take the record (%v)", failed.Topic, err), Final: true}
		default: // A broker rejects a whole batch, so halving finds the record that it means.
			return p.sendInParts(ctx, events, sent+failed.event, sent+(failed.event+b.ready+1)/2, sent+b.ready, len(events))
		}
	}
}

func (p *producer) sendInParts(ctx context.Context, events []*event.Event, sent int, ends ...int) (int, error) {
	for _, end := range ends {
		n, err := p.send(ctx, events[sent:end])
		if sent += n; err != nil {
			return sent, err
		}
	}
	return sent, nil
}

func rejected(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}
