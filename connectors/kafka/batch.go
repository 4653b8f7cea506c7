package kafka

import (
	"cmp"
	"context"
	"hash/maphash"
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

// batchSize is how many events are written before their acknowledgements are awaited.
const batchSize = 5000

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
func (p *producer) prepare(ctx context.Context, events []event.Event) *batch {
	b := batches.Get().(*batch)
	*b = batch{records: b.records[:0], headers: b.headers[:0], text: b.text[:0]}
	eddie, seed, now := p.values["eddieId"] != "", maphash.MakeSeed(), time.Now()
	for ; b.ready < min(len(events), batchSize); b.ready++ {
		e, before, first := &events[b.ready], len(b.records), len(b.headers)
		b.headers = append(b.headers,
			kgo.RecordHeader{Key: idHeader, Value: b.added(strconv.AppendInt(b.text, e.Number, 10))},
			kgo.RecordHeader{Key: typeHeader, Value: b.added(append(b.text, strings.TrimSuffix(e.Type, delivery.DeadLetterSuffix)...))},
			kgo.RecordHeader{Key: versionHeader, Value: b.added(strconv.AppendInt(b.text, int64(e.Version), 10))},
			kgo.RecordHeader{Key: timeHeader, Value: b.added(e.Time.AppendFormat(b.text, time.RFC3339Nano))},
			kgo.RecordHeader{Key: originHeader, Value: p.origin})
		b.records = append(b.records, outgoing{event: b.ready})
		o := &b.records[before]
		o.Key, o.Value, o.Headers = b.added(delivery.AppendKey(b.text, e)), e.Data, withHeaders(slices.Clip(b.headers[first:]), e.Headers)
		if b.unready = p.address(ctx, o, e.Topic); b.unready == nil && eddie {
			b.records, b.unready = p.appendEDDIE(ctx, b.records, *e)
		}
		if b.unready != nil {
			b.records = b.records[:before]
			break
		}
		for i := before; i < len(b.records); i++ {
			if b.records[i].Timestamp = now; len(events) >= leastSpread {
				b.records[i].lane = maphash.Bytes(seed, b.records[i].Key) % laneCount
			}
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
	var lanes sync.WaitGroup
	var mu sync.Mutex // each client answers from a goroutine of its own
	failures := map[*kgo.Record]error{}
	fail := func(r *kgo.Record, err error) {
		mu.Lock()
		defer mu.Unlock()
		failures[r] = err
	}
	var cut [laneCount]error
	for lane := range uint64(laneCount) {
		lanes.Go(func() { cut[lane] = b.writeLane(ctx, lane, fail) })
	}
	lanes.Wait()
	if err := cmp.Or(cut[:]...); err != nil { // which records have arrived is not known
		return &b.records[0], err
	}
	for i := 0; len(failures) > 0; i++ {
		if err := failures[&b.records[i].Record]; err != nil {
			return &b.records[i], err
		}
	}
	return nil, nil
}

// writeLane returns once each of a lane's records has been acknowledged or passed to fail, or with an error once ctx ends.
func (b *batch) writeLane(ctx context.Context, lane uint64, fail func(*kgo.Record, error)) error {
	var pending sync.WaitGroup
	promise := func(r *kgo.Record, err error) {
		if err != nil {
			fail(r, err)
		}
		pending.Done()
	}
	var clients []*kgo.Client
	for i := range b.records {
		if o := &b.records[i]; o.lane == lane {
			client := o.via.lanes[lane]
			if !slices.Contains(clients, client) {
				clients = append(clients, client)
			}
			pending.Add(1)
			client.Produce(ctx, &o.Record, promise)
		}
	}
	for _, client := range clients {
		if err := client.Flush(ctx); err != nil {
			return err
		}
	}
	pending.Wait()
	return nil
}
