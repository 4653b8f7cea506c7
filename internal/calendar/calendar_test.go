package calendar_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/calendar"
)

func TestPeriods(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		from         calendar.Date
		text, normal string
		want         calendar.Date
	}{
		{"2024-05-31", "-P3M", "P-3M", "2024-02-29"},
		{"2024-02-29", "p1y", "P1Y", "2025-02-28"},
		{"2024-01-31", "P1M1D", "P1M1D", "2024-03-01"},
		{"2024-04-10", "-P1Y-2W", "P-1Y14D", "2023-04-24"},
		{"2024-04-10", "P0Y", "P0D", "2024-04-10"},
		{"2024-04-10", "P9999Y", "P9999Y", "9999-12-31"},
	} {
		period, ok := calendar.ParsePeriod(tc.text)
		require.True(t, ok, tc.text)
		require.Equal(t, tc.normal, period.String())
		require.Equal(t, tc.want, tc.from.Add(period), tc.text)
	}
	for _, text := range []string{"", "P", "3M", "PT1H", "P1D1M", "P99999999999D"} {
		_, ok := calendar.ParsePeriod(text)
		require.False(t, ok, text)
	}
}

func TestZoneRefusesWhatDependsOnTheHost(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", "Local", "localtime", "Europe//Prague", "Mars/Olympus"} {
		_, err := calendar.Zone(name)
		require.Error(t, err, name)
	}
	for _, name := range []string{"UTC", "Etc/GMT+5", "America/Port-au-Prince", "America/Argentina/Buenos_Aires"} {
		_, err := calendar.Zone(name)
		require.NoError(t, err)
	}
}

func TestSpansAgreeWithASetOfSeconds(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	span := func() calendar.Span {
		from := random.Int64N(50)
		return calendar.Span{From: time.Unix(from, 0), To: time.Unix(from+random.Int64N(14), 0)}
	}
	seconds := func(spans ...calendar.Span) (bits uint64) {
		for _, s := range spans {
			bits |= 1<<s.To.Unix() - 1<<s.From.Unix()
		}
		return bits
	}
	for range 2000 {
		added := []calendar.Span{span(), span(), span(), span()}
		set, whole := calendar.Spans{}.With(added[:2]...).With(added[2:]...), span()
		require.Equal(t, seconds(added...), seconds(set...))
		require.Equal(t, seconds(whole)&^seconds(added...), seconds(set.Gaps(whole)...))
		for i := 1; i < len(set); i++ {
			require.True(t, set[i-1].To.Before(set[i].From))
		}
	}
}
