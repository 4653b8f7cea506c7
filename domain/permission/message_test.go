package permission_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

func TestReadingsAreSpelledAndReadAsEncodingJSONWould(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	const decoy = `"points":null "points":[]`
	m := permission.ReadingsMessage{ConnectionID: decoy, PartyID: "<a&b>", Resent: decoy}
	for _, count := range []int{2000, 0, 1} {
		points := make([]meter.Point, count)
		for i := range points {
			start := time.Unix(r.Int64N(1<<32), 0).In(time.FixedZone("", 3600*r.IntN(2)))
			value := decimal.New(r.Int64()>>r.IntN(64)*int64(1-2*r.IntN(2)), r.Int32N(30)-22)
			points[i] = meter.Point{Start: start, End: start.Add(time.Hour), Value: value, Quality: meter.Estimated}
		}
		for i := 3; i < count; i += 3 {
			points[i].Start, points[i].Value, points[i].Quality = points[i-1].End, points[i-3].Value, meter.Measured
		}
		m.Series = append(m.Series, permission.DeliveredSeries{Meter: decoy, Points: points})
	}
	var want, got bytes.Buffer
	require.NoError(t, event.WriteJSON(&want, m))
	require.NoError(t, m.SpellJSON(&got))
	require.Equal(t, want.String(), got.String())

	var slow, fast permission.ReadingsMessage
	require.NoError(t, errors.Join(json.Unmarshal(got.Bytes(), &slow), fast.ReadJSON(got.Bytes())))
	require.Equal(t, slow, fast)
	for _, length := range []int{0, 500, got.Len() / 2, got.Len() - 1} {
		require.Error(t, new(permission.ReadingsMessage).ReadJSON(got.Bytes()[:length]))
	}
}

func TestRawDataIsSpelledAsEncodingJSONWould(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for length := range 200 {
		raw := []byte("<ä>\u2028")
		for range length {
			raw = append(raw, byte(r.Uint32()&0xff)>>(length%2))
		}
		m := permission.RawMessage{ConnectionID: `""}`, RawPayload: string(raw)}
		var want, got bytes.Buffer
		require.NoError(t, errors.Join(event.WriteJSON(&want, m), m.SpellJSON(&got)))
		require.True(t, utf8.Valid(got.Bytes()))
		require.JSONEq(t, want.String(), got.String())
	}
}
