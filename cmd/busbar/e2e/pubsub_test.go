package e2e

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2/jws" //nolint:staticcheck // enough to verify one signature
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/pubsub"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func TestPubSub(t *testing.T) {
	t.Parallel()
	// This server is the key's token_uri, and lends its certificate and RSA key to the rest.
	var tokenCalls atomic.Int32
	tokenServer := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { tokenCalls.Add(1) }))
	t.Cleanup(tokenServer.Close)
	certificate := tokenServer.TLS.Certificates[0]
	private := certificate.PrivateKey.(*rsa.PrivateKey)
	key, err := json.MarshalIndent(map[string]string{
		"type": "service_account", "client_email": "busbar@example.com", "token_uri": tokenServer.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	}, "", "  ")
	require.NoError(t, err)

	fake := pstest.NewServerWithAddress("127.0.0.1:0")
	t.Cleanup(func() { _ = fake.Close() })
	server := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&certificate)),
		grpc.UnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			token := strings.TrimPrefix(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ""), "Bearer ")
			if jws.Verify(token, &private.PublicKey) != nil {
				return nil, status.Error(codes.Unauthenticated, "bad token")
			}
			if strings.Contains(string(req.(*pubsubpb.PublishRequest).GetMessages()[0].GetData()), "bad") {
				return nil, status.Error(codes.InvalidArgument, "bad message")
			}
			return next(ctx, req)
		}))
	pubsubpb.RegisterPublisherServer(server, &fake.GServer)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	createTopic := func(name string) {
		_, err := fake.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: "projects/esco/topics/" + name})
		require.NoError(t, err)
	}

	_, port, _ := net.SplitHostPort(listener.Addr().String())
	h := hub.New(t, func(o *app.Options) {
		o.AllowAddress = []string{listener.Addr().String(), tokenServer.Listener.Addr().String()}
	})
	c := h.API(h.A.Key)
	id := h.A.Connect(pubsub.Provider, "Cloud", connection.Values{
		"project": "esco", "topic": "busbar-{alias}", "events": "note", "endpoint": listener.Addr().String(),
		"serviceAccountKey": "\uFEFF" + strings.ReplaceAll(string(key), "\n", "\r\n"),
		"authority":         string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})),
	})
	putNotes(h, h.A, "one", "bad", "two")
	require.Contains(t, c.Get("/v1/destinations/"+id.String()).Body, "has no topic busbar-note")
	createTopic("busbar-note")
	h.Advance(time.Hour)
	var texts []string
	for _, m := range fake.Messages() {
		texts = append(texts, string(m.Data))
		require.Equal(t, h.A.ID.String(), m.OrderingKey)
		require.Equal(t, "note <i>desk</i>", m.Attributes["event-type"]+" "+m.Attributes["source"])
		require.NotEmpty(t, m.Attributes["event-id"])
	}
	require.Equal(t, []string{`{"text":"one"}`, `{"text":"two"}`}, texts)
	require.Equal(t, 1, h.Count("dead_letters WHERE cause LIKE '%bad message'"))

	path := "/v1/external-connectors/" + id.String()
	test := func() api.ConnectorVerdict {
		return hub.JSON[api.ConnectorVerdict](c.Send(http.MethodPost, path+"/test", "").Want(200))
	}
	createTopic("busbar-busbar.test")
	require.True(t, test().OK)

	require.Contains(t, c.Send(http.MethodPatch, path, `{"credentials": {"serviceAccountKey": "{\"type\": \"external_account\"}"}}`).Want(422).Body, "key file")
	byName := `"settings": {"endpoint": "localhost:` + port + `"}`
	require.Contains(t, c.Send(http.MethodPatch, path, "{"+byName+"}").Want(422).Body, "entered again")
	c.Send(http.MethodPatch, path, fmt.Sprintf(`{%s, "credentials": {"serviceAccountKey": %q}}`, byName, key)).Want(200)
	require.Contains(t, test().Message, "using its sandbox", "no host name is even looked up")
	require.Zero(t, tokenCalls.Load())
	require.NotContains(t, h.Dump()+h.Seen.String()+h.Logs.String(), "PRIVATE KEY")
}
