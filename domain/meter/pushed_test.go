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
		all := make([]*meter.Pushed, 20_000)
		for i := range all {
			all[i] = &meter.Pushed{Gateway: gateway, Device: fmt.Sprint(i), Kind: kind, Values: []meter.Value{{At: at, Units: int64(i % 2000), Places: 3}}}
		}
		require.NoError(b, h.DB.InTx(b.Context(), func(tx *postgres.Tx) error { return h.Meters.StorePushed(b.Context(), tx, h.A.ID, all) }))
		at += 900
	}
	pass()
	for b.Loop() {
		pass()
	}
}
