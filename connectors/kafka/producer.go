package kafka

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/domain/delivery"
)

// A client encodes and compresses for a broker on one core, so at least leastSpread events are spread over several, by key.
const (
	laneCount   = 2
	leastSpread = 1000
)

// lanes are clients with the same options. Each connects when it is first used.
type lanes [laneCount]*kgo.Client

// producer holds a binding's clients for writing. One goroutine uses it at a time, and closes it after an error.
type producer struct {
	*binding
	clients map[string]*lanes // by alias; under "" those for all that are not customized
	routes  map[string]*route // by alias
	limits  sync.Map          // by topic, for the clients' goroutines
}

// route is the way to a topic that exists.
type route struct {
	topic string
	limit int32
	lanes *lanes
}

// outgoing is a record on its way.
type outgoing struct {
	kgo.Record
	via   *route
	event int // the index of the event that it comes from
	lane  uint64
}

func (b *binding) producer() *producer {
	return &producer{binding: b, clients: map[string]*lanes{}, routes: map[string]*route{}}
}

func (p *producer) close() {
	for _, clients := range p.clients {
		for _, client := range clients {
			client.Close()
		}
	}
	clear(p.clients)
	clear(p.routes)
}

func (p *producer) route(ctx context.Context, alias string) (r *route, err error) {
	if r = p.routes[alias]; r != nil {
		return r, nil
	}
	r = &route{topic: p.topic(alias)}
	if r.lanes, err = p.lanesFor(alias); err != nil {
		return nil, err
	}
	if err = ensureTopic(ctx, r.lanes[0], r.topic); err != nil {
		return nil, err
	}
	if r.limit, err = limitOf(ctx, r.lanes[0], r.topic); err != nil {
		return nil, err
	}
	p.limits.Store(r.topic, r.limit)
	p.routes[alias] = r
	return r, nil
}

func (p *producer) lanesFor(alias string) (clients *lanes, err error) {
	var custom []kgo.ProducerOpt
	if p.customize.Producer != nil {
		custom = p.customize.Producer(alias, p.target.Connection)
	}
	if len(custom) == 0 {
		alias = ""
	}
	if clients = p.clients[alias]; clients != nil {
		return clients, nil
	}
	options := []kgo.Opt{
		// All is buffered before any is sent, so a failure takes the partition's later records with it and none overtakes.
		kgo.ManualFlushing(), kgo.ProducerLinger(0),
		kgo.RecordRetries(4), kgo.AllowIdempotentProduceCancellation(), kgo.MetadataMinAge(retryPause / 4),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			limit, _ := p.limits.LoadOrStore(topic, int32(usualLimit))
			return limit.(int32)
		}),
	}
	for _, option := range custom {
		options = append(options, option)
	}
	clients = &lanes{}
	for i := range clients {
		if clients[i], err = p.client(options...); err != nil { // it is the options' fault, so none has been made
			return nil, err
		}
	}
	p.clients[alias] = clients
	return clients, nil
}

// address points a record at an alias's topic. One that cannot fit is refused.
func (p *producer) address(ctx context.Context, o *outgoing, alias string) (err error) {
	if o.via, err = p.route(ctx, alias); err != nil {
		return err
	}
	const batchFraming, headerFraming = 100, 6
	o.Topic = o.via.topic
	size := batchFraming + len(o.Key) + len(o.Value)
	for _, h := range o.Headers {
		size += headerFraming + len(h.Key) + len(h.Value)
	}
	if size > int(o.via.limit) {
		return &delivery.RefusalError{Cause: fmt.Sprintf("the record has %d bytes, and the topic %s takes at most %d", size, o.Topic, o.via.limit), Final: true}
	}
	return nil
}
