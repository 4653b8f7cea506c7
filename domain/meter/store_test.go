package meter_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

func TestRepeatsChangeNothingAndCorrectionsAreKept(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	const versions = "SELECT string_agg(xmin::text, ',' ORDER BY day) FROM meter_days"
	f.store(meter.FromFile, run("m", now, 24*time.Hour, "1.5", "2"))
	before := f.scalar(versions)
	require.Equal(t, 2, f.store(meter.FromFile, run(" M", now, 24*time.Hour, "1.500", "2.0")).Unchanged)
	require.Equal(t, before, f.scalar(versions))

	f.store(meter.FromFile, run("m", now, 24*time.Hour, "1.6"))
	stored := f.store(meter.FromFile, run("m", now, 24*time.Hour, "1.6", "7", "8"))
	require.Equal(t, []int{1, 1, 1}, []int{stored.Unchanged, stored.Corrected, stored.Added})
	corrections, err := f.Corrections(t.Context(), f.tenant, stored.MeterID, 10)
	require.NoError(t, err)
	require.Len(t, corrections, 2)
	require.Equal(t, "12-02T12:00:00 24h0m0s 2 measured", line(corrections[0].Old))
	require.Equal(t, "12-02T12:00:00 24h0m0s 7 measured", line(corrections[0].New))
	require.Equal(t, now, corrections[0].At.UTC())
}

func TestValuesAreHeldExactly(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	values := slices.Concat(slices.Repeat([]string{"999999999999999999"}, 12),
		[]string{"0.30000000000000004", "-1234.5", "5.551115123125783e-17", "0", "12e3", "1234.5000000000000000000000"})
	s := run("m", now, quarter, values...)
	id := f.store(meter.FromFile, s).MeterID
	var total decimal.Decimal
	for i, r := range f.read(id, meter.Query{}, 100) {
		require.Equal(t, line(s.Points[i]), line(r.Point))
		total = total.Add(r.Value)
	}
	require.Equal(t, total.String(), f.read(id, meter.Query{Resolution: meter.P1D}, 1)[0].Value.String())
	require.Equal(t, len(values), f.store(meter.FromFile, s).Unchanged)
}

func TestBadSeriesAreRefused(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.store(meter.FromFile, run("m", now, quarter, "1"))
	value := func(v string) func(*meter.Series) {
		return func(s *meter.Series) { s.Points[0].Value = decimal.RequireFromString(v) }
	}
	for cause, spoil := range map[string]func(*meter.Series){
		"18 significant digits":  value("1.234567890123456789"),
		"18 digits before":       value("1e9000"),
		"40 after":               value("1e-9000"),
		"whole seconds":          func(s *meter.Series) { s.Points[0].Start = now.Add(time.Millisecond) },
		"end after it starts":    func(s *meter.Series) { s.Points[0].End = now },
		"years 1950 to 2199":     func(s *meter.Series) { s.Points[0].Start = time.Time{} },
		"the reading ahead":      func(s *meter.Series) { slices.Reverse(s.Points) },
		"quality must be":        func(s *meter.Series) { s.Points[0].Quality = "good" },
		"direction: must be":     func(s *meter.Series) { s.Direction = "" },
		"timeZone: must be":      func(s *meter.Series) { s.Meter.TimeZone = "Nowhere" },
		"measures ELECTRICITY, ": func(s *meter.Series) { s.Meter.EnergyType = meter.Water },
	} {
		s := run("m", now, quarter, "2", "3")
		spoil(&s)
		_, err := f.try(meter.FromFile, run("new", now, quarter, "1"), s)
		require.ErrorContains(t, err, cause)
		require.NotEqual(t, fault.Internal, fault.KindOf(err))
	}
	stored, err := f.try(meter.FromFile, run("empty", now, quarter))
	require.NoError(t, err)
	require.Empty(t, stored)
	require.Equal(t, "1", f.scalar("SELECT count(*) FROM meters"))
}

func TestRollbackLeavesNothing(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	id := f.store(meter.FromFile, run("m", now, quarter, "1")).MeterID
	later := errors.New("the caller's next step failed")
	require.ErrorIs(t, f.db.InTx(t.Context(), func(tx *postgres.Tx) error {
		_, err := f.Store(t.Context(), tx, f.tenant, meter.FromFile, []meter.Series{run("m", now, quarter, "2"), run("new", now, quarter, "3")})
		require.NoError(t, err)
		return later
	}), later)
	require.Equal(t, []string{"12-01T12:00:00 15m0s 1 measured"}, f.lines(id, meter.Query{}))
	require.Equal(t, "1", f.scalar("SELECT (SELECT count(*) FROM meters) + (SELECT count(*) FROM meter_corrections)"))
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	const writers, rounds = 6, 6
	var group errgroup.Group
	for w := range writers {
		group.Go(func() error {
			// Each round names the old meters and a new one, half of the writers backwards, all in one day row.
			for round := range rounds {
				var series []meter.Series
				for m := range round + 2 {
					series = append(series, run(fmt.Sprint("m", m), now.Add(time.Duration(round*writers+w)*quarter), quarter, "1"))
				}
				if w%2 == 0 {
					slices.Reverse(series)
				}
				if _, err := f.try(meter.FromPush, series...); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, fmt.Sprint(writers*(2+3+4+5+6+7)), f.scalar("SELECT sum(total) FROM meter_days"))
	require.Equal(t, "7", f.scalar("SELECT count(*) FROM meter_series"))
}

func (f fixture) bytesPerReading() (size float64) {
	_, err := f.db.ExecContext(f.t.Context(), "VACUUM meter_days")
	require.NoError(f.t, err)
	require.NoError(f.t, f.db.NewRaw("SELECT pg_total_relation_size('meter_days') / sum(count)::float FROM meter_days").Scan(f.t.Context(), &size))
	return size
}

func TestAReadingTakesAtMost15Bytes(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.store(meter.FromPush, year("a"), year("b"), year("c"))
	require.LessOrEqual(t, f.bytesPerReading(), 15.0)
}
