package kafka_test

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
)

func TestABacklogGoesOnInOrderBehindRefusedEvents(t *testing.T) {
	t.Parallel()
	b := kafkatest.Secure(t)
	require.NoError(t, b.CreateTopic("busbar.orders", 3, map[string]string{"max.message.bytes": "50000"}))
	h := hub.New(t, allowing(b))
	id := h.A.Connect(kafka.Provider, "Bus", b.Values("events", "order.placed"))
	put(t, h, order(h, "0"))
	h.Settle()

	const backlog = 3000
	want, events := map[string][]string{"k": {"0"}}, make([]event.Event, backlog)
	for i := range events {
		events[i] = order(h, strconv.Itoa(i+1))
		if events[i].Key = strconv.Itoa(i % 37); i%500 == 250 {
			events[i].Data = []byte(noise(60_000))
		} else {
			want[events[i].Key] = append(want[events[i].Key], string(events[i].Data))
		}
	}
	put(t, h, events...)
	h.Settle()
	require.Equal(t, 6, h.Count("dead_letters"))
	require.Equal(t, 1, h.Count("consumers WHERE id = ? AND delivered = ?", id, 1+backlog-6))

	b.Write("busbar.orders", &kgo.Record{Key: []byte("k"), Value: []byte("end")})
	want["k"] = append(want["k"], "end")
	first, missing, repeats := map[string][]string{}, 2+backlog-6, 0
	b.Follow("busbar.orders", func(r *kgo.Record) bool {
		if key := string(r.Key); slices.Contains(first[key], string(r.Value)) {
			repeats++
		} else {
			first[key], missing = append(first[key], string(r.Value)), missing-1
		}
		return missing == 0
	})
	require.Equal(t, want, first)
	require.Positive(t, repeats, "the other lanes went on behind the first refusal")
	require.Less(t, repeats, backlog, "but not behind each")
}

func TestAPanicInALaneFailsItsBatchAndNotTheProcess(t *testing.T) {
	t.Parallel()
	b, panicked := kafkatest.Secure(t), atomic.Bool{}
	h := hub.New(t, allowing(b), func(o *app.Options) {
		o.KafkaCustomizers.Producer = func(alias string, _ connection.Connection) []kgo.ProducerOpt {
			if alias == "orders" && !panicked.Swap(true) {
				panic("a faulty customizer")
			}
			return nil
		}
	})
	id := h.A.Connect(kafka.Provider, "Bus", b.Values("events", "order.placed"))
	put(t, h, order(h, "1"))
	h.Settle()
	require.Equal(t, 1, h.Count("consumers WHERE id = ? AND delivered = 0", id))
	h.Advance(time.Hour)
	require.Equal(t, []string{"1"}, values(b.Read("busbar.orders", 1)))
}
