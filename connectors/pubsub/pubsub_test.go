package pubsub

import (
	"context"
	"net"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/stretchr/testify/require"
	"gocloud.dev/pubsub/gcppubsub"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
)

type counter struct {
	pubsubpb.UnimplementedPublisherServer
	requests atomic.Int64
	onEmpty  func()
}

func (c *counter) Publish(_ context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	if c.requests.Add(1); len(request.GetMessages()) == 0 {
		c.onEmpty()
	}
	return &pubsubpb.PublishResponse{}, nil
}

func TestEachEventIsOneRequest(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(32)) // more threads than cores, so that they overtake each other
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	seen, server := &counter{onEmpty: stop}, grpc.NewServer()
	pubsubpb.RegisterPublisherServer(server, seen)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	client, err := gcppubsub.PublisherClient(ctx, conn)
	require.NoError(t, err)

	events := make([]event.Event, 10_000)
	for i := range events {
		events[i] = event.Event{Key: strconv.Itoa(i), Data: []byte("{}")}
	}
	sent, err := publishAll(ctx, client, connection.Values{"project": "esco", "topic": "busbar"}, events)
	require.NoError(t, ctx.Err(), "a request had no message")
	require.NoError(t, err)
	require.Equal(t, len(events), sent)
	require.EqualValues(t, len(events), seen.requests.Load())
}
