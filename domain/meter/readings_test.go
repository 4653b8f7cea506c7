package meter_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/postgres"
)

func TestPrecedence(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	second := now.Add(quarter)

	f.store(meter.FromPush, run("origins", now, quarter, "1", "1", "1"))
	f.store(meter.FromConsent, run("origins", now, quarter, "3"))
	id := f.store(meter.FromFile, run("origins", now, quarter, "2", "2")).MeterID
	require.Equal(t, []string{
		"12-01T12:00:00 15m0s 3 measured", "12-01T12:15:00 15m0s 2 measured", "12-01T12:30:00 15m0s 1 measured",
	}, f.lines(id, meter.Query{}))

	f.store(meter.FromConsent, run("partly", now, time.Hour, "11"))
	id = f.store(meter.FromPush, run("partly", second, quarter, "1")).MeterID
	require.Equal(t, []string{
		"12-01T12:00:00 15m0s 3.333333 estimated", "12-01T12:15:00 15m0s 1 measured", "12-01T12:30:00 30m0s 6.666667 estimated",
	}, f.lines(id, meter.Query{}))
	require.Equal(t, []string{"12-01T12:00:00 1h0m0s 11 estimated"}, f.lines(id, meter.Query{Resolution: meter.PT1H}))

	f.store(meter.FromConsent, run("disagree", now, time.Hour, "1"))
	id = f.store(meter.FromPush, run("disagree", second, quarter, "2")).MeterID
	require.Equal(t, []string{"12-01T12:15:00 15m0s 2 measured"}, f.lines(id, meter.Query{}))
}

func TestDaysFollowTheMetersClock(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	for _, tc := range []struct{ zone, start, want string }{
		{"Europe/Prague", "2026-03-29T00:00:00+01:00", "03-28T23:00:00 23h0m0s 92 measured"},
		{"Europe/Prague", "2026-10-25T00:00:00+02:00", "10-24T22:00:00 25h0m0s 100 measured"},
		{"America/Santiago", "2026-09-06T01:00:00-03:00", "09-06T04:00:00 23h0m0s 92 measured"},  // no midnight
		{"America/Santiago", "2026-04-04T00:00:00-03:00", "04-04T03:00:00 25h0m0s 100 measured"}, // 23:00 twice
		{"America/Havana", "2026-11-01T00:00:00-04:00", "11-01T04:00:00 25h0m0s 100 measured"},   // midnight twice
	} {
		s := run(tc.start, at(tc.start), quarter, slices.Repeat([]string{"1"}, 120)...)
		s.Meter.TimeZone = tc.zone
		require.Equal(t, tc.want, f.lines(f.store(meter.FromFile, s).MeterID, meter.Query{Resolution: meter.P1D})[0])
	}
}

func TestBadQueriesNameTheField(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	id := f.store(meter.FromFile, run("m", now, quarter, "1")).MeterID
	_, err := f.Readings(t.Context(), f.tenant, id,
		meter.Query{From: now, To: now.Add(-1), Direction: "up", Quantity: "mass", Resolution: meter.Irregular},
		postgres.Paging{Limit: meter.MaxLimit + 1})
	require.Equal(t, []string{"limit", "to", "direction", "quantity", "resolution"}, fieldNames(err))
	_, err = f.Readings(t.Context(), f.tenant, id, meter.Query{}, postgres.Paging{After: "MTIz"})
	require.ErrorIs(t, err, postgres.ErrBadCursor)
}

func TestChartResolution(t *testing.T) {
	t.Parallel()
	for days, want := range map[int]meter.Resolution{0: meter.PT15M, 15: meter.PT15M, 62: meter.PT1H, 365: meter.P1D, 3650: meter.P1M} {
		require.Equal(t, want, meter.ChartResolution(now, now.AddDate(0, 0, days)))
	}
}
