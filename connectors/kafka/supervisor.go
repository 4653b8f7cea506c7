package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
)

// reviewEvery bounds how long an edit of a binding goes unnoticed by its consumers.
const reviewEvery = 2 * time.Second

// Run keeps a consumer going for each enabled binding and agent, and closes the clients of bindings that have changed.
// When ctx ends, it closes them all.
func (c *Connector) Run(ctx context.Context, deliveries *delivery.Service, agents []delivery.Agent) {
	type running struct {
		*binding
		stop context.CancelFunc
	}
	var consumers sync.WaitGroup
	defer consumers.Wait()
	bindings := map[uuid.UUID]running{}
	for {
		targets, err := deliveries.Connections.OpenEnabled(ctx, Provider)
		if err != nil && ctx.Err() == nil {
			c.log.ErrorContext(ctx, "Kafka bindings cannot be loaded", "error", err)
		}
		current := map[uuid.UUID]*connection.Target{}
		for _, target := range targets {
			current[target.ID] = target
		}
		c.closeProducers(current)
		for id, b := range bindings {
			if !b.serves(current[id]) {
				b.stop()
				delete(bindings, id)
			}
		}
		for id, target := range current {
			if _, started := bindings[id]; started || target.Barred() != "" {
				continue
			}
			target.InRun = true // no single call decides a binding's health
			bound, stop := context.WithCancel(ctx)
			b := running{c.bind(target), stop}
			bindings[id] = b
			for _, agent := range agents {
				reader := &consumer{producer: b.producer(), deliveries: deliveries, agent: agent}
				if reader.source, reader.group = b.subscription(agent); reader.source != "" {
					consumers.Go(func() { reader.run(bound) })
				} else {
					reader.report(ctx, "") // an edit may have ended its subscription
				}
			}
		}
		if !wait(ctx, reviewEvery) {
			c.closeProducers(nil)
			return
		}
	}
}

// closeProducers closes the idle producers that serve none of the targets.
func (c *Connector) closeProducers(targets map[uuid.UUID]*connection.Target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, p := range c.producers {
		if !p.serves(targets[id]) {
			delete(c.producers, id)
			p.close()
		}
	}
}

// wait reports whether the time passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
