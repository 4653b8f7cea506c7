package kafka

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/fault"
)

// A client encodes and compresses for a broker on one core, and then waits for its answer. So a backlog is spread
// over several lanes, by key. Each has a producer of its own.
const (
	laneCount   = 4
	leastSpread = 1000 // events
)

// spread sends events through as many lanes as pay, and returns how many of the first are acknowledged.
// The other lanes go on behind an event that fails, and all that is sent again. So after a failure, one lane is used
// until a batch has gone through; likewise for EDDIE's topics, whose keys are not those of the events.
func (p *producer) spread(ctx context.Context, events []event.Event) (sent int, cause error) {
	shares := make([][]*event.Event, 1)
	if len(events) >= leastSpread && len(p.routes) > 0 && p.values["eddieId"] == "" {
		shares = make([][]*event.Event, laneCount)
	}
	seed, key := maphash.MakeSeed(), []byte(nil)
	for i := range events {
		key = delivery.AppendKey(key[:0], &events[i])
		lane := maphash.Bytes(seed, key) % uint64(len(shares))
		shares[lane] = append(shares[lane], &events[i])
	}
	for len(p.beside) < len(shares)-1 {
		p.beside = append(p.beside, p.producer())
	}
	var lanes sync.WaitGroup
	var mu sync.Mutex
	sent = len(events)
	for i, lane := range append([]*producer{p}, p.beside...)[:len(shares)] {
		lanes.Go(func() {
			n, err := func() (_ int, err error) {
				defer fault.Recover(&err) // as of a customizer
				return lane.send(ctx, shares[i])
			}()
			if err == nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			if at := slices.IndexFunc(events[:sent], func(e event.Event) bool { return e.Number == shares[i][n].Number }); at >= 0 {
				sent, cause = at, err
			}
		})
	}
	lanes.Wait()
	return sent, cause
}
