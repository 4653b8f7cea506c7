package meter

import (
	"encoding/binary"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/fault"
)

// FuzzDayRow makes a reading of every 12 bytes.
func FuzzDayRow(f *testing.F) {
	f.Add([]byte("\x00\x0f\x00\x03\x01\x00\x00\x00\x00\x00\x00\x00\x00\x0f\x00\x01\x02\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x00\x0f\x00\x28\xff\xff\xff\xff\xff\xff\xff\x0c\x07\x3c\x03\x00\xff\xff\xff\xff\xff\xff\xff\xf3"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var samples []sample
		total, at := decimal.Zero, int64(1_700_000_000)
		for ; len(data) >= 12; data = data[12:] {
			start, value := at+60*int64(data[0]), decimal.New(int64(binary.LittleEndian.Uint64(data[4:])), -int32(data[3]%48)) //nolint:gosec // any bits will do
			s, err := sampleOf(Point{Start: instant(start), End: instant(start + 60*int64(data[1])), Value: value, Quality: qualities[data[2]%4]}, at)
			if err == nil {
				require.True(t, value.Equal(s.point().Value), "never rounded")
				samples, total, at = append(samples, s), total.Add(value), s.end
			}
		}
		if len(samples) == 0 {
			return
		}
		row := encodeDay(1, 1, samples)
		back := row.appendSamples(nil)
		for i := range back {
			back[i].value = back[i].value.trimmed()
		}
		require.Equal(t, samples, back)
		require.Equal(t, total.String(), decimal.RequireFromString(row.sum.String()).String())
	})
}

func FuzzList(f *testing.F) {
	f.Add([]byte("EAN;EIC;name;commodity;tz\n859182400000000012;27ZG100Z0000001K;Mill;plyn;Europe/Prague\nn/a;-;;;\n8,59E+17;;;;\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, _, err := readList(data)
		if err != nil {
			require.Equal(t, fault.Invalid, fault.KindOf(err))
			require.Equal(t, fault.Storable(err.Error()), err.Error())
		}
		for _, r := range rows {
			if r.err != nil {
				require.Equal(t, fault.Storable(r.err.Error()), r.err.Error())
				continue
			}
			keys := map[string]bool{}
			for _, identifier := range r.identifiers {
				require.NotEmpty(t, Key(identifier))
				require.Equal(t, fault.Storable(identifier), identifier)
				keys[Key(identifier)] = true
			}
			require.Len(t, keys, len(r.identifiers))
			require.NotEmpty(t, keys)
		}
	})
}
