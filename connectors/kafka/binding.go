package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
)

// binding is a connection to a cluster, with its names for topics and groups.
type binding struct {
	*Connector
	target *connection.Target
	values connection.Values
	names  map[string]string // of topics, by alias
	origin []byte
}

var naming = regexp.MustCompile(`([\w.-]+)\s*=\s*([\w.-]+)`)

func (c *Connector) bind(target *connection.Target) *binding {
	b := &binding{Connector: c, target: target, values: target.Placeholders(), names: map[string]string{}, origin: []byte("busbar/" + target.TenantID.String())}
	if id := b.values["eddieId"]; id != "" {
		for _, kind := range cim.Kinds {
			b.names[eddieAlias+kind.Topic] = "ep." + id + "." + kind.Topic
		}
		for alias, inbound := range eddieInbound {
			b.names[alias] = "fw." + id + "." + inbound.topic
		}
	}
	for _, pair := range naming.FindAllStringSubmatch(b.values["topics"], -1) {
		b.names[pair[1]] = pair[2]
	}
	return b
}

// serves reports whether the binding's clients are still right for a target.
func (b *binding) serves(target *connection.Target) bool {
	return target != nil && target.Barred() == "" && maps.Equal(b.values, target.Placeholders())
}

func (b *binding) topic(alias string) string {
	if name, ok := b.names[alias]; ok {
		return name
	}
	if original, ok := strings.CutSuffix(alias, delivery.DeadLetterSuffix); ok {
		return b.topic(original) + delivery.DeadLetterSuffix
	}
	return b.prefixed(alias)
}

func (b *binding) prefixed(name string) string {
	return strings.TrimSuffix(b.values["topicPrefix"], ".") + "." + name
}

// subscription returns what an agent reads through the binding, if anything.
func (b *binding) subscription(a delivery.Agent) (topic, group string) {
	group = b.prefixed(a.Name)
	inbound, eddies := eddieInbound[a.Topic]
	if a.Topic == "" || (eddies && b.names[a.Topic] == "") {
		return "", ""
	}
	if a.Name == inbound.agent {
		group = inbound.group
	}
	// In one group, two tenants would each get only a part of a topic's records.
	if b.values["groupNames"] != "plain" {
		group += "." + b.target.TenantID.String()
	}
	return b.topic(a.Topic), group
}

// client returns a client whose every connection, also to a broker that the cluster advertises, passes the address guard.
func (b *binding) client(more ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(connection.Addresses(b.values["brokers"])...), kgo.Dialer(b.dial),
		kgo.ClientID("busbar"), kgo.RequestRetries(2), kgo.DisableClientMetrics(),
	}
	if strings.HasPrefix(b.values["securityProtocol"], "SASL") {
		user, password := b.values["user"], b.values["password"]
		if user == "" || password == "" {
			return nil, &connection.Failure{Message: "SASL needs a user name and a password; enter them, or choose another security protocol"}
		}
		options = append(options, kgo.SASL(map[string]sasl.Mechanism{
			"SCRAM-SHA-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
			"SCRAM-SHA-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
			"PLAIN":         plain.Auth{User: user, Pass: password}.AsMechanism(),
		}[b.values["saslMechanism"]]))
	}
	return kgo.NewClient(append(options, more...)...)
}

func (b *binding) dial(ctx context.Context, _, address string) (net.Conn, error) {
	encrypted := !strings.HasSuffix(b.values["securityProtocol"], "PLAINTEXT")
	config := invoker.TLSConfig(b.target, address)
	if b.values["sslProtocol"] == "TLSv1.3" {
		config.MinVersion = tls.VersionTLS13
	}
	if pair := []byte(b.values["certificate"]); len(pair) > 0 {
		certificate, err := tls.X509KeyPair(pair, pair)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	ctx, cancel := context.WithTimeout(ctx, b.target.Provider.Timeout)
	defer cancel()
	conn, err := b.invoker.Dial(ctx, address, encrypted)
	if err != nil || !encrypted {
		return conn, err
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// converse logs what talk does as one call, and puts a broker's refusal into words.
func (b *binding) converse(ctx context.Context, operation string, talk func(context.Context) (string, error)) error {
	return b.invoker.Converse(ctx, b.target, invoker.Conversation{
		Operation: operation, Protocol: "Kafka", Address: b.values["brokers"],
		Talk: func(ctx context.Context) (string, error) {
			summary, err := talk(ctx)
			return summary, explain(err)
		},
	})
}

func explain(err error) error {
	_, answered := errors.AsType[*kerr.Error](err)
	refusal, refused := errors.AsType[*delivery.RefusalError](err)
	switch {
	case refused:
		return &connection.Failure{Message: refusal.Cause}
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return &connection.Failure{Message: "the broker refused the user name or password"}
	case answered:
		return &connection.Failure{Message: fmt.Sprintf("the broker refused: %.500s", err)}
	case errors.Is(err, io.EOF):
		return &connection.Failure{Message: "the broker closed the connection; if it is up, check the security protocol, user name and password", Temporary: true}
	}
	return err
}
