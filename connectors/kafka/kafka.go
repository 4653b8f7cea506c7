// Package kafka binds a tenant's events to Kafka topics, in both directions.
package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
)

// Provider is the id of a binding's definition.
const Provider = "kafka"

// Customizers return more options for the client of one topic alias, or none. They are laid over the defaults.
type Customizers struct {
	Producer func(alias string, binding connection.Connection) []kgo.ProducerOpt
	Consumer func(alias string, binding connection.Connection) []kgo.Opt
}

// Connector is the delivery.Sink and the connection.Driver of bindings, and runs their consumers.
type Connector struct {
	invoker   *invoker.Invoker
	customize Customizers
	log       *slog.Logger
	// agents are those whose topics Test looks at.
	agents func() []delivery.Agent

	mu        sync.Mutex
	producers map[uuid.UUID]*producer // the idle ones, by binding
}

// New returns a Connector. Its clients are closed by Run.
func New(inv *invoker.Invoker, customize Customizers, agents func() []delivery.Agent, log *slog.Logger) *Connector {
	return &Connector{invoker: inv, customize: customize, agents: agents, log: log, producers: map[uuid.UUID]*producer{}}
}

// Step does nothing: a binding has no runs.
func (*Connector) Step(context.Context, *connection.Target) (connection.Next, error) {
	return connection.Next{}, nil
}

// Test signs in to each of the cluster's brokers, and makes sure of the topics that agents read.
func (c *Connector) Test(ctx context.Context, target *connection.Target) (verdict string, err error) {
	b := c.bind(target)
	err = b.converse(ctx, "test", func(ctx context.Context) (string, error) {
		client, err := b.client()
		if err != nil {
			return "", err
		}
		defer client.Close()
		cluster, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, client)
		if err != nil {
			return "", err
		}
		for _, broker := range cluster.Brokers {
			if _, err := client.Broker(int(broker.NodeID)).Request(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}); err != nil {
				return "", err
			}
		}
		for _, agent := range c.agents() {
			if topic, _ := b.subscription(agent); topic != "" {
				if err := ensureTopic(ctx, client, topic); err != nil {
					return "", err
				}
			}
		}
		verdict = fmt.Sprintf("Reached %d of %[1]d brokers.", len(cluster.Brokers))
		return verdict, nil
	})
	return verdict, err
}
