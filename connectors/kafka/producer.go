package kafka

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/domain/delivery"
)

// producer holds a binding's clients for writing. One goroutine uses it at a time, and closes it after an error.
type producer struct {
	*binding
	clients map[string]*kgo.Client // by alias; under "" the one for all that are not customized
	routes  map[string]*route      // by alias
	limits  sync.Map               // by topic, for the clients' goroutines
	beside  []*producer            // those of the further lanes
}

// route is the way to a topic that exists.
type route struct {
	topic  string
	limit  int32
	client *kgo.Client
}

// outgoing is a record on its way.
type outgoing struct {
	kgo.Record
	via   *route
	event int // the index of the event that it comes from
}

func (b *binding) producer() *producer {
	return &producer{binding: b, clients: map[string]*kgo.Client{}, routes: map[string]*route{}}
}

func (p *producer) close() {
	for _, client := range p.clients {
		client.Close()
	}
	for _, lane := range p.beside {
		lane.close()
	}
	clear(p.clients)
	clear(p.routes)
}

func (p *producer) route(ctx context.Context, alias string) (r *route, err error) {
	if r = p.routes[alias]; r != nil {
		return r, nil
	}
	r = &route{topic: p.topic(alias)}
	if r.client, err = p.clientFor(alias); err != nil {
		return nil, err
	}
	if err = ensureTopic(ctx, r.client, r.topic); err != nil {
		return nil, err
	}
	if r.limit, err = limitOf(ctx, r.client, r.topic); err != nil {
		return nil, err
	}
	p.limits.Store(r.topic, r.limit)
	p.routes[alias] = r
	return r, nil
}

func (p *producer) clientFor(alias string) (*kgo.Client, error) {
	var custom []kgo.ProducerOpt
	if p.customize.Producer != nil {
		custom = p.customize.Producer(alias, p.target.Connection)
	}
	if len(custom) == 0 {
		alias = ""
	}
	if client := p.clients[alias]; client != nil {
		return client, nil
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
	client, err := p.client(options...)
	if err == nil {
		p.clients[alias] = client
	}
	return client, err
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
