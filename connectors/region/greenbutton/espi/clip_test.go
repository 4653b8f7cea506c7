package espi_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
)

func everything(*meter.Series, meter.Point) bool { return true }

func random(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// points lists a payload's points, having checked that each series is in order without overlap.
func points(t testing.TB, p meter.Payload) (all []string) {
	t.Helper()
	for _, s := range p.Series {
		for i, point := range s.Points {
			require.True(t, point.Start.Before(point.End) && (i == 0 || !point.Start.Before(s.Points[i-1].End)))
			all = append(all, fmt.Sprint(s.Quantity, s.Direction, point))
		}
	}
	slices.Sort(all)
	return all
}

// checkClip keeps a random choice of points and expects just those from the clipped feed.
func checkClip(t testing.TB, data []byte, seed uint64) {
	t.Helper()
	r, before := random(seed), slices.Clone(data)
	kept, clipped, err := espi.Clip(data, "", func(*meter.Series, meter.Point) bool { return r.Uint64N(4) <= seed%4 })
	require.NoError(t, err)
	require.Equal(t, before, data)
	require.True(t, utf8.Valid(clipped))
	require.NoError(t, xml.Unmarshal(clipped, new(struct{})))
	require.Equal(t, points(t, kept), points(t, decode(t, string(clipped))), "%s\n\n%s", data, clipped)
}

func TestClipKeepsExactlyTheKeptPoints(t *testing.T) {
	t.Parallel()
	for _, tc := range feeds {
		for seed := range uint64(12) {
			checkClip(t, []byte(tc.doc), seed)
		}
	}
	types := []string{wh, wh, exported, register, wh + tag("tou", 1), wh + tag("tou", 2), tag("uom", 38) + tag("dataQualifier", 2), tag("uom", 29)}
	for seed := range uint64(400) {
		r := random(seed)
		entries := []string{anyPoint, usagePoint(home + "1")}
		for id := range 1 + r.IntN(5) {
			step := []int{900, hour, day, 30 * day}[r.IntN(4)]
			var readings []string
			for range r.IntN(12) {
				at := r.IntN(8) * step
				readings = append(readings, reading(at, step+[]int{0, 0, 0, 0, 1, step / 2}[r.IntN(6)], at+r.IntN(9)))
			}
			entries = append(entries, channel([]string{home, home + "1"}[r.IntN(2)], fmt.Sprint(id), types[r.IntN(len(types))], readings...))
		}
		r.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
		checkClip(t, []byte(feed(entries...)), seed)
	}
}

func TestClipRemovesWhatIsNotKept(t *testing.T) {
	t.Parallel()
	const other = base + "Subscription/5/UsagePoint/7009999"
	doc := "<!-- secret -->" + feed(tag("title", "secret"),
		headed(entry("UsagePoint", tag("ServiceDeliveryPoint", "secret"), home), tag("author", "secret")),
		entry("LocalTimeParameters", tag("tzOffset", 0)), entry("UsageSummary", "secret"), entry("Authorization", "secret"),
		channel(home, "1", wh, oneHour, reading(hour, hour, 1, "<secret/>")), channel(home, "secret", tag("uom", 29), oneHour),
		headed(usagePoint(other), tag("title", "secret")), channel(other, "secret2", wh, oneHour))
	kept, clipped, err := espi.Clip([]byte(doc), "", func(s *meter.Series, p meter.Point) bool {
		return s.Meter.Identifier == "utility.test/7001234" && p.Start.Unix() == t0
	})
	require.NoError(t, err)
	require.Equal(t, []string{plainWant[0], "consumption PT1H"}, summary(kept))
	require.NotContains(t, string(clipped), "secret")
	require.Contains(t, string(clipped), oneHour)
	require.Equal(t, meter.Payload{Series: kept.Series[:1]}, decode(t, string(clipped)))
}

func FuzzDecode(f *testing.F) {
	for _, tc := range feeds {
		f.Add([]byte(tc.doc), uint64(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		p, err := espi.Decode(data)
		if err != nil {
			require.Equal(t, fault.Invalid, fault.KindOf(err))
			require.True(t, utf8.ValidString(err.Error()) && !bytes.Contains([]byte(err.Error()), []byte{0}))
			return
		}
		points(t, p)
		checkClip(t, data, seed)
	})
}
