package meter_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
)

var (
	byPrecedence = []meter.Origin{meter.FromConsent, meter.FromFile, meter.FromPush}
	byQuality    = []meter.Quality{meter.Measured, meter.Adjusted, meter.Estimated, meter.Questionable}
	// No two of these are equally fine, so the model can compare lengths directly.
	steps = []time.Duration{433 * time.Second, 10 * time.Minute, quarter, time.Hour, 5 * time.Hour, 24 * time.Hour, 70 * time.Hour, 30 * 24 * time.Hour}
)

// entry is a stored reading. The model keeps them in one list, and knows nothing of days or pages.
type entry struct {
	meter.Reading
	origin meter.Origin
}

type model struct {
	entries  []entry
	replaced int
}

func overlap(a, b meter.Point) int64 {
	return max(0, min(a.End.Unix(), b.End.Unix())-max(a.Start.Unix(), b.Start.Unix()))
}

func length(p meter.Point) time.Duration { return p.End.Sub(p.Start) }

func worse(a, b meter.Quality) meter.Quality {
	return byQuality[max(slices.Index(byQuality, a), slices.Index(byQuality, b))]
}

// store returns the numbers of added, corrected and unchanged points.
func (m *model) store(origin meter.Origin, s meter.Series) (counts [3]int) {
	before := slices.Clone(m.entries)
	for _, p := range s.Points {
		hit := func(e entry) bool {
			return e.origin == origin && e.Direction == s.Direction && e.Resolution == s.Resolution && overlap(e.Point, p) > 0
		}
		switch i := slices.IndexFunc(before, hit); {
		case i < 0:
			counts[0]++
		case line(before[i].Point) != line(p):
			counts[1]++
		default:
			counts[2]++
			continue
		}
		n := len(m.entries)
		m.entries = slices.DeleteFunc(m.entries, hit)
		m.replaced += n - len(m.entries)
		m.entries = append(m.entries, entry{meter.Reading{Point: p, Direction: s.Direction, Resolution: s.Resolution}, origin})
	}
	return counts
}

func portion(value decimal.Decimal, part, whole int64) decimal.Decimal {
	quotient, _ := value.Mul(decimal.NewFromInt(part)).QuoRem(decimal.NewFromInt(whole), 6)
	return quotient
}

func (m *model) resolve() []meter.Reading {
	slices.SortFunc(m.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(length(a.Point), length(b.Point)), slices.Index(byPrecedence, a.origin)-slices.Index(byPrecedence, b.origin))
	})
	var taken []meter.Reading
	for _, e := range m.entries {
		gaps, left, free := []meter.Point{e.Point}, e.Value, overlap(e.Point, e.Point)
		for _, r := range taken {
			if seconds := overlap(r.Point, e.Point); r.Direction == e.Direction && seconds > 0 {
				left, free = left.Sub(portion(r.Value, seconds, overlap(r.Point, r.Point))), free-seconds
				i := slices.IndexFunc(gaps, func(g meter.Point) bool { return overlap(g, r.Point) > 0 })
				quality := worse(e.Quality, meter.Estimated)
				gaps = slices.Replace(gaps, i, i+1,
					meter.Point{Start: gaps[i].Start, End: r.Start, Quality: quality}, meter.Point{Start: r.End, End: gaps[i].End, Quality: quality})
			}
		}
		if left.IsNegative() && !e.Value.IsNegative() && e.Direction != meter.Net {
			continue
		}
		for _, g := range gaps {
			if seconds := overlap(g, g); seconds > 0 {
				g.Value = portion(left, seconds, free)
				left, free = left.Sub(g.Value), free-seconds
				taken = append(taken, meter.Reading{Point: g, Direction: e.Direction})
			}
		}
	}
	return taken
}

func bucketOf(r meter.Resolution, t time.Time) (start, end time.Time) {
	year, month, day := t.Date()
	switch r {
	case meter.P1Y:
		start = time.Date(year, 1, 1, 0, 0, 0, 0, t.Location())
		return start, start.AddDate(1, 0, 0)
	case meter.P1M:
		start = time.Date(year, month, 1, 0, 0, 0, 0, t.Location())
		return start, start.AddDate(0, 1, 0)
	case meter.P1D:
		start = time.Date(year, month, day, 0, 0, 0, 0, t.Location())
		return start, start.AddDate(0, 0, 1)
	}
	start = t.Truncate(r.Nominal())
	return start, start.Add(r.Nominal())
}

func answer(all []meter.Reading, q meter.Query, zone *time.Location) (out []meter.Reading) {
	for _, r := range all {
		if r.Start.Before(q.From) || !r.Start.Before(q.To) || cmp.Or(q.Direction, r.Direction) != r.Direction {
			continue
		}
		start, end := bucketOf(q.Resolution, r.Start.In(zone))
		coarse := length(r.Point) >= q.Resolution.Nominal() || meter.ResolutionOf(length(r.Point)) == q.Resolution
		if q.Resolution != "" && (!coarse || !r.End.After(end)) {
			r.Start = time.Unix(max(start.Unix(), q.From.Unix()), 0).UTC()
			r.End = time.Unix(min(end.Unix(), q.To.Unix()), 0).UTC()
		}
		if i := slices.IndexFunc(out, func(o meter.Reading) bool { return o.Start.Equal(r.Start) && o.Direction == r.Direction }); i >= 0 {
			out[i].Value, out[i].Quality = out[i].Value.Add(r.Value), worse(out[i].Quality, r.Quality)
		} else {
			out = append(out, r)
		}
	}
	slices.SortFunc(out, func(a, b meter.Reading) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Direction, b.Direction))
	})
	return out
}

func pick[T any](rnd *rand.Rand, from ...T) T { return from[rnd.IntN(len(from))] }

func randomSeries(rnd *rand.Rand, identifier string, around time.Time, step time.Duration) meter.Series {
	s := run(identifier, around, step)
	s.Direction = pick(rnd, meter.Consumption, meter.Consumption, meter.Net)
	start := around.Add(time.Duration(rnd.IntN(30)-25)*step + pick(rnd, 0, 0, 0, step/2).Truncate(time.Second))
	for range 1 + rnd.IntN(50) {
		start = start.Add(pick(rnd, 0, 0, 0, 0, 0, 0, 0, step))
		s.Points = append(s.Points, meter.Point{
			Start: start, End: start.Add(step), Quality: pick(rnd, slices.Concat(byQuality, slices.Repeat(byQuality[:1], 20))...),
			Value: decimal.New(pick[int64](rnd, 1, 1, 1, 0, -7, rnd.Int64N(9999))*int64(step/time.Minute), pick[int32](rnd, -3, -3, -3, 0)),
		})
		start = start.Add(step)
	}
	return s
}

func described(readings []meter.Reading) (lines []string) {
	for _, r := range readings {
		lines = append(lines, fmt.Sprint(r.Start.Year(), "-", line(r.Point), " ", r.Direction))
	}
	return lines
}

func TestAgreesWithAPlainModel(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	zone, err := calendar.Zone("Europe/Prague")
	require.NoError(t, err)
	for seed := range uint64(50) {
		rnd := rand.New(rand.NewPCG(seed, 1))
		around := at(pick(rnd, "2026-03-29T00:00:00Z", "2026-10-25T00:00:00Z", "2026-12-31T23:00:00Z"))
		used := []time.Duration{pick(rnd, steps...), pick(rnd, steps...), pick(rnd, steps...)}
		var m model
		var stored []meter.Stored
		for range 1 + rnd.IntN(6) {
			origin := pick(rnd, byPrecedence[:1+seed%3]...)
			var batch []meter.Series
			for range 1 + rnd.IntN(3) {
				batch = append(batch, randomSeries(rnd, fmt.Sprint("m", seed), around, pick(rnd, used...)))
			}
			stored, err = f.try(origin, batch...)
			require.NoError(t, err)
			for i, s := range stored {
				require.Equal(t, m.store(origin, batch[i]), [3]int{s.Added, s.Corrected, s.Unchanged}, "seed %d", seed)
			}
		}
		id, all := stored[0].MeterID, m.resolve()
		corrections, err := f.Corrections(t.Context(), f.tenant, id, 10_000)
		require.NoError(t, err)
		require.Len(t, corrections, m.replaced, "seed %d", seed)

		for _, resolution := range []meter.Resolution{"", "", meter.PT15M, meter.PT1H, meter.P1D, meter.P1M, meter.P1Y} {
			q := meter.Query{Resolution: resolution, Direction: pick(rnd, "", "", meter.Consumption)}
			q.From = pick(rnd, time.Time{}, pick(rnd, all...).Start, pick(rnd, all...).Start.Add(time.Minute))
			q.To = pick(rnd, around.AddDate(20, 0, 0), pick(rnd, all...).End)
			if q.To.Before(q.From) {
				q.From, q.To = q.To, q.From
			}
			want := answer(all, q, zone)
			limit := 1 + len(want)/pick(rnd, 1, 3, 7)
			require.Equal(t, described(want), described(f.read(id, q, limit)), "seed %d, limit %d, %+v", seed, limit, q)
		}
	}
}
