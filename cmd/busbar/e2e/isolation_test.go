package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// hang gives both tenants, and so also the healthy connection's own, 100 connections to a provider that never answers.
func hang(tb testing.TB, h *hub.Hub) {
	h.Fault(market.EnergyCharts, sandbox.Fault{Mode: sandbox.Hang})
	tb.Cleanup(func() { h.Sandbox.ClearFault(market.EnergyCharts) })
	for i := range 100 {
		h.A.Connect(market.EnergyCharts, fmt.Sprint("Hanging ", i), week)
		h.B.Connect(market.EnergyCharts, fmt.Sprint("Hanging ", i), week)
	}
	require.Eventually(tb, func() bool { return len(h.Sandbox.Requests(market.EnergyCharts)) >= 16 }, time.Minute, 10*time.Millisecond)
}

func healthyConnection(h *hub.Hub) uuid.UUID {
	return h.A.Connect(market.Entsoe, "Healthy", connection.Values{"history": "P3M", "apiKey": market.EntsoeToken})
}

func awaitRun(tb testing.TB, h *hub.Hub, id uuid.UUID, since time.Time) {
	require.Eventually(tb, func() bool { return h.Count("connections WHERE id = ? AND ran_at > ?", id, since) == 1 }, time.Minute, time.Millisecond)
}

func TestAHangingProviderTakesOnlyItsShareOfWorkers(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	hang(t, h)
	awaitRun(t, h, healthyConnection(h), hub.Epoch)
	require.Zero(t, h.Count("calls WHERE connection_id IN (SELECT id FROM connections WHERE name LIKE 'Hanging%')"), "none of them has ended")
	require.Len(t, h.Sandbox.Requests(market.EnergyCharts), 16, "eight for each tenant")
}

// BenchmarkHealthyRun times a run that fills three months, first alone and then beside 200 connections that hang.
func BenchmarkHealthyRun(b *testing.B) {
	h := hub.New(b)
	id := healthyConnection(h)
	h.Settle()
	run := func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			_, err := h.DB.ExecContext(b.Context(), "TRUNCATE prices")
			require.NoError(b, err)
			b.StartTimer()
			began := h.Now()
			_, err = h.Connections.RunNow(b.Context(), h.A.ID, id)
			require.NoError(b, err)
			awaitRun(b, h, id, began)
		}
	}
	b.Run("alone", run)
	hang(b, h)
	b.Run("beside 200 that hang", run)
}
