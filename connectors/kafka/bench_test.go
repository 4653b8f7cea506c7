package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
)

// BenchmarkDrain times a backlog of status messages from when its job is queued to the last commit of the position.
// It goes through four clients. In turn with that, one producer with franz-go's defaults sends the same keys, headers and values from memory to the same broker.
func BenchmarkDrain(b *testing.B) {
	const backlog = 100_000
	broker := kafkatest.Secure(b, kfake.BrokerConfigs(map[string]string{"log.segment.bytes": "1048576"})) // or it would stall either side to copy a growing one
	h := hub.New(b, allowing(broker))
	events, need := make([]event.Event, backlog), uuid.New()
	for i := range events {
		m := permission.StatusMessage{Status: permission.Accepted,
			ConnectionID: fmt.Sprint("customer-", i), PermissionID: uuid.New(), DataNeedID: need, Timestamp: h.Now(),
			Source: permission.DataSource{CountryCode: "US", MeteredDataAdministratorID: "lakeside", PermissionAdministratorID: "lakeside", RegionConnectorID: "us-green-button"}}
		data, err := json.Marshal(m)
		require.NoError(b, err)
		events[i] = event.Event{TenantID: h.A.ID, Type: "status", Subject: m.PermissionID, Data: data}
	}
	id := h.A.Connect(kafka.Provider, "Bus", broker.Values("events", "status"))
	for batch := range slices.Chunk(events, 5000) {
		put(b, h, batch...)
	}
	h.Settle()
	_, err := h.DB.ExecContext(b.Context(), "VACUUM ANALYZE") // or autovacuum would begin in the middle
	require.NoError(b, err)
	head, err := h.Events.Head(b.Context())
	require.NoError(b, err)
	sent := broker.Read("busbar.status", backlog)
	require.NoError(b, broker.CreateTopic("bare", 3, nil))
	client := broker.Client(kgo.DefaultProduceTopic("bare"))
	defer client.Close()
	require.NoError(b, client.ProduceSync(b.Context(), kgo.StringRecord("warm")).FirstErr())

	var ours, bare time.Duration
	for b.Loop() {
		require.NoError(b, h.Deliveries.Rewind(b.Context(), h.A.ID, id, hub.Epoch))
		began := time.Now()
		for position := int64(0); position < head; { // a prepared statement, as looking takes its time from the same cores
			time.Sleep(3 * time.Millisecond)
			require.NoError(b, h.DB.Pool.QueryRow(b.Context(), "SELECT position FROM consumers WHERE id = $1", id).Scan(&position))
		}
		ours += time.Since(began)

		records := make([]kgo.Record, backlog)
		for i, r := range sent {
			records[i] = kgo.Record{Key: r.Key, Value: r.Value, Headers: r.Headers}
		}
		failed := func(_ *kgo.Record, err error) {
			if err != nil {
				b.Error(err)
			}
		}
		began = time.Now()
		for i := range records {
			client.Produce(context.Background(), &records[i], failed)
		}
		require.NoError(b, client.Flush(b.Context()))
		bare += time.Since(began)
	}
	require.Equal(b, 1, h.Count("consumers WHERE id = ? AND delivered = ?", id, (b.N+1)*backlog))
	b.ReportMetric(float64(b.N*backlog)/ours.Seconds(), "events/s")
	b.ReportMetric(float64(b.N*backlog)/bare.Seconds(), "bare/s")
	b.ReportMetric(bare.Seconds()/ours.Seconds(), "ratio")
}
