package kafka_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// onEachBroker runs a test against the stand-in, and against the real cluster whose brokers BUSBAR_TEST_KAFKA lists.
func onEachBroker(t *testing.T, test func(t *testing.T, b *kafkatest.Broker, unique string)) {
	t.Parallel()
	t.Run("kfake", func(t *testing.T) { test(t, kafkatest.Secure(t, kfake.NumBrokers(3)), "busbar") })
	if brokers := os.Getenv("BUSBAR_TEST_KAFKA"); brokers != "" {
		t.Run("real", func(t *testing.T) { test(t, kafkatest.At(t, connection.Addresses(brokers)), "test-"+rand.Text()) })
	}
}

func allowing(b *kafkatest.Broker) func(*app.Options) {
	return func(o *app.Options) { o.AllowAddress = append(o.AllowAddress, b.Addresses...) }
}

func put(t testing.TB, h *hub.Hub, events ...event.Event) {
	t.Helper()
	require.NoError(t, h.DB.InTx(t.Context(), func(tx *postgres.Tx) error {
		for _, e := range events {
			if err := h.Events.Put(t.Context(), tx, e); err != nil {
				return err
			}
		}
		return nil
	}))
}

func order(h *hub.Hub, data string) event.Event {
	return event.Event{TenantID: h.A.ID, Type: "order.placed", Topic: "orders", Subject: uuid.New(), Key: "k", Data: []byte(data)}
}

func values(records []*kgo.Record) (all []string) {
	for _, r := range records {
		all = append(all, string(r.Value))
	}
	return all
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 25*time.Millisecond, what)
}

// noise returns JSON that does not compress.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return `"` + text.String() + `"`
}

func TestEventsReachTheirTopics(t *testing.T) {
	onEachBroker(t, func(t *testing.T, b *kafkatest.Broker, unique string) {
		h := hub.New(t, allowing(b), func(o *app.Options) {
			o.KafkaCustomizers.Producer = func(alias string, _ connection.Connection) []kgo.ProducerOpt {
				return map[string][]kgo.ProducerOpt{"refunds": {kgo.ProducerBatchCompression(kgo.GzipCompression())}}[alias]
			}
		})
		h.A.Connect(kafka.Provider, "Bus", b.Values("topicPrefix", unique, "topics", "refunds = "+unique+"-money,", "events", "order.*"))
		first, refund, unwanted, foreign := order(h, "1"), order(h, `"`+strings.Repeat("a", 999)+`"`), order(h, "8"), order(h, "9")
		first.Headers = map[string]string{"trace": "t-1", "event-id": "forged"}
		refund.Topic, refund.Key, unwanted.Type, foreign.TenantID = "refunds", "", "other", h.B.ID
		put(t, h, first, refund, unwanted, foreign, order(h, noise(2<<20)), order(h, "2"), order(h, "3"))
		h.Settle()

		records := b.Read(unique+".orders", 3)
		require.Equal(t, []string{"1", "2", "3"}, values(records))
		logged, err := h.Events.List(t.Context(), h.A.ID, event.Filter{Subject: first.Subject}, postgres.Paging{Limit: 1})
		require.NoError(t, err)
		var headers []string
		for _, header := range records[0].Headers {
			headers = append(headers, header.Key+"="+string(header.Value))
		}
		require.Equal(t, []string{
			"event-id=" + logged.Items[0].Cursor(), "event-type=order.placed", "event-version=1", "event-time=" + logged.Items[0].Time.Format(time.RFC3339Nano),
			"event-origin=busbar/" + h.A.ID.String(), "trace=t-1",
		}, headers)
		customized := b.Read(unique+"-money", 1)[0]
		require.Equal(t, refund.Subject.String(), string(customized.Key))
		require.EqualValues(t, kgo.CodecGzip, customized.Attrs.CompressionType())
		require.Equal(t, 1, h.Count("dead_letters WHERE cause LIKE '%takes at most%'"))
		require.Equal(t, 2, h.Count("calls WHERE operation = 'produce'"), "one up to the refusal, and one behind it")
	})
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	b, open, pair, hidden := kafkatest.Secure(t), kafkatest.Plain(t), kafkatest.Secure(t, kfake.NumBrokers(2)), kafkatest.Secure(t)
	h := hub.New(t, allowing(b), allowing(open), func(o *app.Options) { o.AllowAddress = append(o.AllowAddress, pair.Addresses[0], "localhost:"+port(b)) })
	for i, c := range []struct {
		values connection.Values
		want   string
	}{
		{b.Values(), "Reached 1 of 1"},
		{b.Values("saslMechanism", "scram-sha-256", "sslProtocol", "TLSv1.3"), "Reached 1 of 1"},
		{b.Values("saslMechanism", "PLAIN"), "Reached 1 of 1"},
		{open.Values(), "Reached 1 of 1"},
		{b.Values("password", "wrong-password"), "password"},
		{b.Values("user", ""), "SASL needs a user name"},
		{b.Values("authority", ""), "certificate is not trusted"},
		{b.Values("brokers", "localhost:"+port(b)), "not localhost"},
		{hidden.Values(), "is not a public address"},
		{hidden.Values("securityProtocol", "SASL_PLAINTEXT"), "without TLS"},
		{pair.Values(), pair.Addresses[1] + " is not a public address"},
	} {
		id := h.A.Connect(kafka.Provider, fmt.Sprint("Bus ", i), c.values)
		verdict, err := h.Connections.Test(t.Context(), h.A.ID, id, func(connection.Provider) connection.Driver { return h.Kafka })
		require.Contains(t, fmt.Sprint(verdict, err), c.want)
		_, err = h.Connections.Update(t.Context(), h.A.ID, id, connection.Edit{Enabled: new(false)})
		require.NoError(t, err)
	}
	require.Zero(t, hidden.Connections())
	require.NotContains(t, h.Dump()+h.Logs.String(), b.Values()["password"])

	for field, value := range map[string]string{"topics": "orders", "topicPrefix": "a b", "eddieId": "a/b", "brokers": "kafka"} {
		_, err := h.Connections.Create(t.Context(), h.A.ID, kafka.Provider, connection.Edit{Values: b.Values(field, value)})
		require.ErrorContains(t, err, field)
	}
}

func port(b *kafkatest.Broker) string {
	return b.Addresses[0][strings.LastIndex(b.Addresses[0], ":")+1:]
}

func TestAnOutageHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	shaky, steady := kafkatest.Secure(t), kafkatest.Secure(t)
	h := hub.New(t, allowing(shaky), allowing(steady))
	id := h.A.Connect(kafka.Provider, "Shaky", shaky.Values("events", "order.placed"))
	h.A.Connect(kafka.Provider, "Steady", steady.Values("events", "order.placed"))
	put(t, h, order(h, "1"))
	h.Settle()
	shaky.SetDown(true)
	put(t, h, order(h, "2"), order(h, "3"))
	require.Len(t, steady.Read("busbar.orders", 3), 3)
	eventually(t, "the cause is shown", func() bool { return h.Count("connections WHERE id = ? AND failure <> ''", id) == 1 })
	shaky.SetDown(false)
	h.Advance(time.Minute)
	require.Equal(t, []string{"1", "2", "3"}, values(shaky.Read("busbar.orders", 3)))
	eventually(t, "it recovers", func() bool { return h.Count("connections WHERE failure <> ''") == 0 })

	require.NotZero(t, shaky.Connections(), "the client is kept")
	_, err := h.Connections.Update(t.Context(), h.A.ID, id, connection.Edit{Enabled: new(false)})
	require.NoError(t, err)
	eventually(t, "the client is closed", func() bool { return shaky.Connections() == 0 })
}

func TestAUserWithFewRights(t *testing.T) {
	t.Parallel()
	b := kafkatest.Secure(t)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics, kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	h := hub.New(t, allowing(b))
	h.A.Connect(kafka.Provider, "Bus", b.Values("events", "order.placed"))
	put(t, h, order(h, "1"), order(h, "2"), order(h, noise(20_000)), order(h, "3"), order(h, "4"))
	h.Settle()
	require.Equal(t, 1, h.Count("connections WHERE failure LIKE 'the topic busbar.orders cannot be used or created%TOPIC_AUTHORIZATION_FAILED%'"))

	require.NoError(t, b.CreateTopic("busbar.orders", 1, map[string]string{"max.message.bytes": "5000"}))
	h.Advance(time.Minute)
	require.Equal(t, []string{"1", "2", "3", "4"}, values(b.Read("busbar.orders", 4)))
	require.Equal(t, 1, h.Count("dead_letters WHERE cause LIKE '%MESSAGE_TOO_LARGE%'"))
}
