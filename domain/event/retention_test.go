package event_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// backdate fills the log with notes that are 100 days old, three to an instant.
func (f fixture) backdate(n int) {
	_, err := f.db.ExecContext(f.t.Context(), `
		INSERT INTO events SELECT nextval('event_numbers'), ?, 'note', gen_random_uuid(), now() - interval '100 days' + i / 3 * interval '1 ms', gen_random_uuid(), 2, 'note'
		FROM generate_series(1, ?) AS i`, f.tenant, n)
	require.NoError(f.t, err)
}

func TestPruneWaitsForSubscribers(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	note.Subscribe(f.Log, "reader", func(context.Context, *postgres.Tx, event.Event, string) error { return nil })
	left := func() (n int) {
		require.NoError(t, f.Prune(ctx, "number = 7"))
		require.NoError(t, f.db.NewRaw("SELECT count(*) FROM events").Scan(ctx, &n))
		return n
	}
	f.backdate(5100)
	require.NoError(t, f.write("young", nil))
	require.NoError(t, f.Sequence(ctx))
	require.Equal(t, 5101, left())
	require.NoError(t, f.Deliver(ctx))
	require.Equal(t, 2, left())
}

func TestBrowsePagesThroughEqualTimes(t *testing.T) {
	f := setUp(t)
	f.backdate(120)
	want := int64(120)
	for after := ""; ; {
		page, err := f.Browse(t.Context(), f.tenant, event.Filter{}, after)
		require.NoError(t, err)
		for _, e := range page.Items {
			require.Equal(t, want, e.Number)
			want--
		}
		if after = page.Next; after == "" {
			break
		}
	}
	require.Zero(t, want)
}
