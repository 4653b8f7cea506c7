package meter_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

func TestAMergeLosesNoReading(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	inTokyo := func(s meter.Series) meter.Series {
		s.Meter.TimeZone = "Asia/Tokyo"
		return s
	}
	const step = 6 * time.Hour
	into := f.store(meter.FromFile, run("kept", now.Add(2*step), step, "3", "40", "5")).MeterID
	from := f.store(meter.FromFile, inTokyo(run("gone", now, step, "0", "2", "3", "4"))).MeterID
	f.store(meter.FromFile, run("gone", now, step, "1"))
	pushed := run("gone", now.Add(5*step), step, "6", "7", "8", "9")
	f.store(meter.FromPush, pushed)

	refusal := errors.New("a mover failed")
	f.OnMerge(func(context.Context, *postgres.Tx, tenant.ID, uuid.UUID, uuid.UUID) error { return refusal })
	before := f.lines(from, meter.Query{})
	require.ErrorIs(t, f.Merge(t.Context(), f.tenant, from, into), refusal)
	require.Equal(t, before, f.lines(from, meter.Query{}))
	require.Len(t, f.lines(into, meter.Query{}), 3)

	refusal = nil
	require.NoError(t, f.Merge(t.Context(), f.tenant, from, into))
	twin := f.store(meter.FromFile, run("twin", now, step, "1", "2", "3", "40", "5", "6", "7", "8", "9")).MeterID
	for _, q := range []meter.Query{{}, {Resolution: meter.P1D}, {From: now.Add(3 * step), To: now.Add(7 * step)}} {
		require.Equal(t, f.lines(twin, q), f.lines(into, q))
	}
	corrections, err := f.Corrections(t.Context(), f.tenant, into, 10)
	require.NoError(t, err)
	require.Len(t, corrections, 2)
	require.Equal(t, "4 40 0 1", fmt.Sprint(corrections[0].Old.Value, corrections[0].New.Value, corrections[1].Old.Value, corrections[1].New.Value))
	again := f.store(meter.FromPush, pushed)
	require.Equal(t, into, again.MeterID)
	require.Equal(t, 4, again.Unchanged)
}

func TestReadingsThatRaceMergesArriveOnce(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	const meters, rounds = 5, 8
	into := f.store(meter.FromPush, run("kept", now.Add(-quarter), quarter, "0")).MeterID
	var group errgroup.Group
	for m := range meters {
		store := func(round int) ([]meter.Stored, error) {
			return f.try(meter.FromPush, run(fmt.Sprint("m", m), now.Add(time.Duration(m*rounds+round)*quarter), quarter, "1"))
		}
		first, err := store(0)
		require.NoError(t, err)
		group.Go(func() error { return f.Merge(t.Context(), f.tenant, first[0].MeterID, into) })
		group.Go(func() (err error) {
			for round := 1; round < rounds && err == nil; round++ {
				_, err = store(round)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, f.lines(into, meter.Query{}), meters*rounds+1)
	require.Equal(t, "1", f.scalar("SELECT count(*) FROM meters"))
}

func longList(prefix string, rows int) []byte {
	var list strings.Builder
	list.WriteString("identifier,other identifier\n")
	for i := range rows {
		fmt.Fprintf(&list, "%s a%d,%[1]s b%[2]d\n", prefix, i)
	}
	return []byte(list.String())
}

func TestAListSentTwiceAtOnceIsAddedOnce(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	var group errgroup.Group
	var results [2]meter.Listed
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = f.ImportList(t.Context(), f.tenant, longList("m", 2000), "", "")
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.ElementsMatch(t, []meter.Listed{{Added: 2000, Warnings: []meter.Remark{}}, {Unchanged: 2000, Warnings: []meter.Remark{}}}, results)
	require.Equal(t, "1", f.scalar("SELECT count(*) FROM pending_events"))
	_, err := f.ImportList(t.Context(), f.tenant, longList("m", meter.MaxListRows+1), "", "")
	require.ErrorContains(t, err, "at most 100000 rows")
}

func BenchmarkImportList(b *testing.B) {
	f := setUp(b)
	for i := 0; b.Loop(); i++ {
		_, err := f.ImportList(b.Context(), f.tenant, longList(fmt.Sprint(i), 10_000), "", "")
		require.NoError(b, err)
	}
}
