package meter_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
)

func FuzzReadPoints(f *testing.F) {
	f.Add([]byte(`[]`))
	f.Add([]byte(`[{"start":"2026-01-01T00:00:00Z","end":"2026-01-01T00:15:00Z","value":"0.25","quality":"measured"},` +
		`{"start":"2026-01-01T00:15:00Z","end":"2026-01-01T01:30:00+01:00","value":"-3","quality":"estimated"}]`))
	f.Fuzz(func(t *testing.T, array []byte) {
		points, err := meter.ReadPoints(array)
		if err != nil {
			return
		}
		for _, p := range points {
			if e := p.Value.Exponent(); e < -100 || e > 100 { // the store has none, and to spell one takes as long as it has digits
				return
			}
		}
		written := meter.AppendPoints(nil, points)
		again, err := meter.ReadPoints(written)
		require.NoError(t, err)
		require.Equal(t, string(written), string(meter.AppendPoints(nil, again)))
	})
}
