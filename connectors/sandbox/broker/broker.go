// Package broker is a stand-in for a Kafka cluster, on loopback. It keeps its topics in memory.
package broker

import (
	"context"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// The account that WithSASL makes.
const (
	User     = "busbar"
	Password = "sandbox-broker-password"
)

// Cluster is a running stand-in. Close it after use.
type Cluster struct {
	*kfake.Cluster

	mu   sync.Mutex
	down bool
	open map[net.Conn]bool
}

// WithSASL returns the options that make clients sign in, by any mechanism.
func WithSASL() []kfake.Opt {
	return []kfake.Opt{
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", User, Password), kfake.Superuser("SCRAM-SHA-256", User, Password), kfake.Superuser("PLAIN", User, Password),
	}
}

// Start starts a cluster, by default of one broker with three partitions for each topic.
func Start(ctx context.Context, options ...kfake.Opt) (c *Cluster, err error) {
	c = &Cluster{open: map[net.Conn]bool{}}
	listen := kfake.ListenFn(func(network, address string) (net.Listener, error) {
		inner, err := new(net.ListenConfig).Listen(ctx, network, address)
		return gate{inner, c}, err
	})
	c.Cluster, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.DefaultNumPartitions(3), listen}, options...)...)
	return c, err
}

// SetDown begins or ends an outage, in which every connection is cut.
func (c *Cluster) SetDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down = down; down {
		for conn := range c.open {
			_ = conn.Close()
		}
		clear(c.open)
	}
}

// Connections returns how many connections are open.
func (c *Cluster) Connections() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

type gate struct {
	net.Listener
	cluster *Cluster
}

func (g gate) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err != nil {
		return nil, err
	}
	g.cluster.mu.Lock()
	defer g.cluster.mu.Unlock()
	if g.cluster.down {
		_ = conn.Close()
	} else {
		g.cluster.open[conn] = true
	}
	return counted{conn, g.cluster}, nil
}

type counted struct {
	net.Conn
	cluster *Cluster
}

func (c counted) Close() error {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	delete(c.cluster.open, c.Conn)
	return c.Conn.Close()
}
