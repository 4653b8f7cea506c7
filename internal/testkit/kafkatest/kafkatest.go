// Package kafkatest gives a test a Kafka cluster, and a client of its own to look at it with.
package kafkatest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/busbar-energy/busbar/connectors/sandbox/broker"
	"github.com/busbar-energy/busbar/domain/connection"
)

// Broker is a cluster with what it takes to reach it.
type Broker struct {
	*broker.Cluster // nil for a real one
	Addresses       []string

	t       testing.TB
	values  connection.Values
	options []kgo.Opt
}

// Secure starts a stand-in that wants TLS and SASL.
func Secure(t testing.TB, options ...kfake.Opt) *Broker {
	t.Helper()
	certified := httptest.NewTLSServer(nil) // only for its certificate
	certified.Close()
	certified.TLS.NextProtos = nil
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	b := Plain(t, slices.Concat(broker.WithSASL(), options, []kfake.Opt{kfake.TLS(certified.TLS)})...)
	b.values = connection.Values{
		"brokers": b.Addresses[0], "user": broker.User, "password": broker.Password,
		"authority": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})),
	}
	b.options = []kgo.Opt{kgo.DialTLSConfig(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}), kgo.SASL(scram.Auth{User: broker.User, Pass: broker.Password}.AsSha512Mechanism())}
	return b
}

// Plain starts a stand-in without either.
func Plain(t testing.TB, options ...kfake.Opt) *Broker {
	t.Helper()
	cluster, err := broker.Start(t.Context(), options...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	b := At(t, cluster.ListenAddrs())
	b.Cluster = cluster
	return b
}

// At returns the cluster whose brokers have these addresses, and take plain text.
func At(t testing.TB, addresses []string) *Broker {
	return &Broker{Addresses: addresses, t: t, values: connection.Values{"brokers": strings.Join(addresses, ","), "securityProtocol": "PLAINTEXT"}}
}

// Values returns the fields of a binding to the cluster, with more laid over them in pairs of name and value.
func (b *Broker) Values(more ...string) connection.Values {
	values := maps.Clone(b.values)
	for pair := range slices.Chunk(more, 2) {
		values[pair[0]] = pair[1]
	}
	return values
}

// Client returns a bare client. Close it after use.
func (b *Broker) Client(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(slices.Concat(b.options, options, []kgo.Opt{kgo.SeedBrokers(b.Addresses...), kgo.MetadataMinAge(50 * time.Millisecond)})...)
	require.NoError(b.t, err)
	return client
}

// Write puts records on a topic, once it exists.
func (b *Broker) Write(topic string, records ...*kgo.Record) {
	b.t.Helper()
	client := b.Client(kgo.DefaultProduceTopic(topic), kgo.UnknownTopicRetries(-1), kgo.RecordDeliveryTimeout(time.Minute), kgo.ProducerBatchMaxBytes(8<<20))
	defer client.Close()
	require.NoError(b.t, client.ProduceSync(b.t.Context(), records...).FirstErr())
}

// Follow hands visit a topic's records from its start, until it has had enough.
func (b *Broker) Follow(topic string, visit func(*kgo.Record) (enough bool)) {
	b.t.Helper()
	client := b.Client(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(200*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), 90*time.Second)
	defer cancel()
	for enough := false; !enough; {
		for r := range client.PollFetches(ctx).RecordsAll() {
			enough = visit(r) || enough
		}
		require.NoError(b.t, ctx.Err(), "records of %s are missing", topic)
	}
}

// Read returns a topic's records, once there are at least n.
func (b *Broker) Read(topic string, n int) (records []*kgo.Record) {
	b.t.Helper()
	b.Follow(topic, func(r *kgo.Record) bool {
		records = append(records, r)
		return len(records) >= n
	})
	return records
}

// Header returns the first value of a record's header.
func Header(r *kgo.Record, name string) string {
	if i := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == name }); i >= 0 {
		return string(r.Headers[i].Value)
	}
	return ""
}
