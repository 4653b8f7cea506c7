package event_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
)

func TestFromFindsEventsThatWereNumberedOutOfTime(t *testing.T) {
	f, ctx, r := setUp(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	start := time.Now().Add(-50 * time.Hour).Truncate(time.Second)
	now := start
	f.Log = event.NewLog(f.db, func() time.Time { return now })
	for i := range 120 {
		now = start.Add(time.Duration(i*30+r.IntN(600)) * time.Second)
		require.NoError(t, f.db.InTx(ctx, func(tx *postgres.Tx) error { return note.Append(ctx, f.Log, tx, f.tenant, uuid.New(), "") }))
		if r.IntN(5) == 0 {
			require.NoError(t, f.Sequence(ctx))
		}
	}
	list := func(from time.Time) []event.Event {
		page, err := f.List(ctx, f.tenant, event.Filter{From: from}, postgres.Paging{Limit: 200})
		require.NoError(t, err)
		return page.Items
	}
	check := func() (events, marks int) {
		all := list(time.Time{})
		for from := start.Add(-time.Minute); from.Before(start.Add(75 * time.Minute)); from = from.Add(47 * time.Second) {
			var want []event.Event
			for _, e := range all {
				if !e.Time.Before(from) {
					want = append(want, e)
				}
			}
			require.Equal(t, want, list(from))
			before, err := f.Before(ctx, f.tenant, "", from)
			require.NoError(t, err)
			require.Equal(t, append(want, event.Event{Number: all[len(all)-1].Number + 1})[0].Number-1, before)
		}
		require.NoError(t, f.db.NewRaw("SELECT count(*) FROM event_marks").Scan(ctx, &marks))
		return len(all), marks
	}
	events, marks := check()
	require.Equal(t, 120, events)

	now = start.Add(24*time.Hour + 30*time.Minute)
	require.NoError(t, f.SetRetention(ctx, f.tenant, 1))
	require.NoError(t, f.Prune(ctx, "false"))
	eventsLeft, marksLeft := check()
	require.InDelta(t, 70, eventsLeft, 15)
	require.Less(t, marksLeft, marks)
}
