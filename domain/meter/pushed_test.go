package meter_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// BenchmarkWidePass stores one new reading for each of 20,000 devices.
func BenchmarkWidePass(b *testing.B) {
	h, gateway := hub.New(b), &meter.Gateway{Key: "gateway", TimeZone: "Europe/Prague"}
	kind := &meter.Kind{EnergyType: meter.Electricity, Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.PT15M}
	at := hub.Epoch.Unix()
	pass := func() {
		require.NoError(b, h.DB.InTx(b.Context(), func(tx *postgres.Tx) error {
			pushes, err := h.Meters.BeginPushes(b.Context(), tx, h.A.ID, 20_000)
			require.NoError(b, err)
			for i := range 20_000 {
				require.NoError(b, pushes.Add(b.Context(), gateway, fmt.Append(nil, i), kind))
			}
			_, err = pushes.Store(b.Context(), func(i int, onto []meter.Value) []meter.Value {
				return append(onto, meter.Value{At: at, Units: int64(i % 2000), Places: 3})
			})
			return err
		}))
		at += 900
	}
	pass()
	for b.Loop() {
		pass()
	}
}
