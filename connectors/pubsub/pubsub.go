// Package pubsub publishes events to Google Pub/Sub. It uses no credentials but the connection's, and calls no host but its endpoint.
package pubsub

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	raw "cloud.google.com/go/pubsub/apiv1"
	"cloud.google.com/go/pubsub/apiv1/pubsubpb" //nolint:staticcheck // likewise
	"gocloud.dev/gcp"
	"gocloud.dev/pubsub"
	"gocloud.dev/pubsub/gcppubsub"
	"golang.org/x/oauth2/google"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/oauth"
	"google.golang.org/grpc/status"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
)

// Provider is the id of its definition.
const Provider = "google-pubsub"

const (
	// maxBytes leaves room for attributes below gocloud.dev's limit of 8 MiB.
	maxBytes   = 7 << 20
	keysAtOnce = 16
)

var topicPattern = regexp.MustCompile(`^[A-Za-z][\w.~+%-]{2,254}$`)

// Sink is a delivery.Sink.
type Sink struct{ Invoker *invoker.Invoker }

// Policy never gives up.
func (Sink) Policy() delivery.Policy {
	return delivery.Policy{Batch: 100, Pause: func(failures int) time.Duration { return connection.Backoff(failures, 0) }}
}

// Send publishes a batch as one call of the log.
func (s Sink) Send(ctx context.Context, to *connection.Target, events []event.Event) (sent int, err error) {
	address := connection.Addresses(to.Provider.Placeholders(to.Settings)["endpoint"])[0]
	var refusal *delivery.RefusalError
	err = s.Invoker.Converse(ctx, to, invoker.Conversation{Operation: "publish", Protocol: "gRPC", Address: address, Talk: func(ctx context.Context) (string, error) {
		conn, err := s.dial(to, address)
		if err != nil {
			return "", err
		}
		defer func() { _ = conn.Close() }()
		client, err := gcppubsub.PublisherClient(ctx, conn)
		if err != nil {
			return "", err
		}
		client.CallOptions.Publish = nil // no retries but the Policy's
		if sent, err = publishAll(ctx, client, to.Settings, events); status.Code(err) == codes.InvalidArgument {
			refusal = &delivery.RefusalError{Cause: "Pub/Sub does not take the event: " + status.Convert(err).Message(), Final: true}
			return "", &connection.Failure{Message: refusal.Cause}
		}
		return fmt.Sprintf("events published: %d", sent), explain(err)
	}})
	if refusal != nil {
		return sent, refusal
	}
	if err != nil {
		sent = min(sent, len(events)-1) // an error is about an event, even if only the call log failed
	}
	return sent, err
}

func (s Sink) dial(to *connection.Target, address string) (*grpc.ClientConn, error) {
	if host, _, _ := net.SplitHostPort(address); to.InSandbox() && !net.ParseIP(host).IsLoopback() {
		return nil, &connection.Failure{Message: "Busbar is using its sandbox, and so publishes only to an endpoint on a loopback address"}
	}
	// Google takes a token that the key itself signs, so the key's token_uri is never called.
	tokens, err := google.JWTAccessTokenSourceFromJSON([]byte(to.Secrets["serviceAccountKey"]), "https://pubsub.googleapis.com/")
	if err != nil {
		return nil, &connection.Failure{Message: "the service account key cannot be read; enter it again"}
	}
	return grpc.NewClient("passthrough:///"+address, grpc.WithNoProxy(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.Invoker.Dial(ctx, address, true) }),
		grpc.WithTransportCredentials(credentials.NewTLS(invoker.TLSConfig(to, address))),
		grpc.WithPerRPCCredentials(oauth.TokenSource{TokenSource: tokens}))
}

// publishAll publishes each key's events one after the other, and several keys at once. It returns the first event that failed.
func publishAll(ctx context.Context, client *raw.PublisherClient, settings connection.Values, events []event.Event) (int, error) {
	byKey := map[string][]int{}
	for i, e := range events {
		byKey[delivery.KeyOf(e)] = append(byKey[delivery.KeyOf(e)], i)
	}
	errs := make([]error, len(events))
	var group errgroup.Group
	group.SetLimit(keysAtOnce)
	// Earliest first, so that a batch that runs out of time has still got somewhere.
	for _, places := range slices.SortedFunc(maps.Values(byKey), slices.Compare) {
		group.Go(func() error {
			for _, i := range places {
				if errs[i] = publish(ctx, client, settings, events[i]); errs[i] != nil {
					return errs[i]
				}
			}
			return nil
		})
	}
	if group.Wait() == nil {
		return len(events), nil
	}
	return slices.IndexFunc(errs, func(err error) bool { return err != nil }), cmp.Or(errs...)
}

func publish(ctx context.Context, client *raw.PublisherClient, settings connection.Values, e event.Event) error {
	project := settings["project"]
	name := strings.ReplaceAll(strings.TrimPrefix(settings["topic"], "projects/"+project+"/topics/"), "{alias}", e.Topic)
	switch {
	case !topicPattern.MatchString(name) || strings.HasPrefix(name, "goog"):
		return &connection.Failure{Message: fmt.Sprintf("%.80q cannot be the name of a topic in Pub/Sub", name)}
	case len(e.Data) > maxBytes:
		return status.Errorf(codes.InvalidArgument, "it is larger than the limit of %d MiB", maxBytes>>20)
	}
	attributes := map[string]string{}
	maps.Copy(attributes, e.Headers)
	attributes["event-id"], attributes["event-type"], attributes["event-time"] = e.Cursor(), e.Type, e.Time.UTC().Format(time.RFC3339Nano)
	// A Topic of its own, as a shared one would put several ordering keys into one request, which Pub/Sub refuses.
	// It holds nothing once Send is over, and must not be shut down: a Shutdown that overtakes its batcher has that publish empty requests for ever.
	topic := gcppubsub.OpenTopic(client, gcp.ProjectID(project), name, nil)
	err := topic.Send(ctx, &pubsub.Message{Body: e.Data, Metadata: attributes, BeforeSend: func(as func(any) bool) error {
		var message *pubsubpb.PubsubMessage //nolint:staticcheck // the type that gocloud.dev takes
		if as(&message) {
			message.OrderingKey = delivery.KeyOf(e)
		}
		return nil
	}})
	var reply *status.Status
	if err == nil || !topic.ErrorAs(err, &reply) {
		return err
	}
	if reply.Code() == codes.NotFound {
		return &connection.Failure{Message: fmt.Sprintf("the project %s has no topic %s; create it", project, name)}
	}
	return reply.Err()
}

func explain(err error) error {
	reply, answered := status.FromError(err)
	switch {
	case err == nil || !answered:
		return err
	case reply.Code() == codes.Unauthenticated, reply.Code() == codes.PermissionDenied:
		return &connection.Failure{Message: "Pub/Sub refused the service account; check its key and its role: " + reply.Message()}
	}
	return &connection.Failure{Message: fmt.Sprintf("publishing failed (%s): %s", reply.Code(), reply.Message())}
}
