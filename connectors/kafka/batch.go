package kafka

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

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

// batchSize is how many events a lane writes before their acknowledgements are awaited.
const batchSize = 2500

// batch holds the records of some events. A backlog goes faster with a few that are used again than with seven allocations for each event.
type batch struct {
	records []outgoing
	ready   int   // how many events they stand for
	unready error // why the next cannot be sent
	headers []kgo.RecordHeader
	text    []byte
}

var batches = sync.Pool{New: func() any { return &batch{} }}

// added takes b.text with more appended to it, and returns the new part.
func (b *batch) added(longer []byte) []byte {
	part := longer[len(b.text):len(longer):len(longer)]
	b.text = longer
	return part
}

// prepare returns a batch with as many of the first events as fit it and can be sent.
func (p *producer) prepare(ctx context.Context, events []*event.Event) *batch {
	b := batches.Get().(*batch)
	*b = batch{records: b.records[:0], headers: b.headers[:0], text: b.text[:0]}
	eddie, now := p.values["eddieId"] != "", time.Now()
	for ; b.ready < min(len(events), batchSize); b.ready++ {
		e, before, first := events[b.ready], len(b.records), len(b.headers)
		b.headers = append(b.headers,
			kgo.RecordHeader{Key: idHeader, Value: b.added(strconv.AppendInt(b.text, e.Number, 10))},
			kgo.RecordHeader{Key: typeHeader, Value: b.added(append(b.text, strings.TrimSuffix(e.Type, delivery.DeadLetterSuffix)...))},
			kgo.RecordHeader{Key: versionHeader, Value: b.added(strconv.AppendInt(b.text, int64(e.Version), 10))},
			kgo.RecordHeader{Key: timeHeader, Value: b.added(e.Time.AppendFormat(b.text, time.RFC3339Nano))},
			kgo.RecordHeader{Key: originHeader, Value: p.origin})
		b.records = append(b.records, outgoing{Timestamp: now, event: b.ready})
		o := &b.records[before]
		o.Key, o.Value, o.Headers = b.added(delivery.AppendKey(b.text, e)), e.Data, withHeaders(slices.Clip(b.headers[first:]), e.Headers)
		if b.unready = p.address(ctx, o, e.Topic); b.unready == nil && eddie {
			b.records, b.unready = p.appendEDDIE(ctx, b.records, *e)
		}
		if b.unready != nil {
			b.records = b.records[:before]
			break
		}
	}
	return b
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

// write returns the first of the records that the brokers have not acknowledged, and why. After an error, clients may still hold the batch.
func (b *batch) write(ctx context.Context) (*outgoing, error) {
	var pending sync.WaitGroup
	var mu sync.Mutex // each client answers from a goroutine of its own
	failures := map[*kgo.Record]error{}
	promise := func(r *kgo.Record, err error) {
		if err != nil {
			mu.Lock()
			failures[r] = err
			mu.Unlock()
		}
		pending.Done()
	}
	var clients []*kgo.Client
	pending.Add(len(b.records))
	for i := range b.records {
		o := &b.records[i]
		if !slices.Contains(clients, o.via.client) {
			clients = append(clients, o.via.client)
		}
		o.via.client.Produce(ctx, &o.Record, promise)
	}
	for _, client := range clients {
		if err := client.Flush(ctx); err != nil { // which records have arrived is not known
			return &b.records[0], err
		}
	}
	pending.Wait()
	for i := range b.records {
		if err := failures[&b.records[i].Record]; err != nil {
			return &b.records[i], err
		}
	}
	return nil, nil
}
