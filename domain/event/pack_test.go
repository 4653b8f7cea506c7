package event_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// all reads the tenant's events in pages, as a consumer does, and spells each out.
func (f fixture) all(limit int) (events []string) {
	var memory event.Backlog
	for after := int64(0); ; {
		page, err := f.Next(f.t.Context(), &memory, f.tenant, after, limit)
		require.NoError(f.t, err)
		require.LessOrEqual(f.t, len(page), limit)
		if len(page) == 0 {
			return events
		}
		for _, e := range page {
			events, after = append(events, fmt.Sprintln(e.Number, e.Type, e.Topic, e.Version, e.Subject, e.Time, e.Key, e.Headers, string(e.Data))), e.Number
		}
	}
}

func TestPacksSayWhatTheRowsSay(t *testing.T) {
	f, ctx, forgotten := setUp(t), t.Context(), uuid.New()
	packs := func() (n int) {
		require.NoError(t, f.db.NewRaw("SELECT count(*) FROM event_packs").Scan(ctx, &n))
		return n
	}
	f.backdate(1200)
	require.NoError(t, f.db.InTx(ctx, func(tx *postgres.Tx) error {
		for i := range 3000 {
			e := event.Event{TenantID: f.tenant, Type: fmt.Sprint("note", i%2), Subject: uuid.New(), Data: fmt.Appendf(nil, "%q", strings.Repeat("x", i%97*20))}
			if i == 1500 {
				e.Subject, e.Key, e.Headers, e.Data = forgotten, "private key", map[string]string{"private": "header"}, []byte(`"private"`)
			}
			require.NoError(t, f.Put(ctx, tx, e))
		}
		return nil
	}))
	require.NoError(t, f.Sequence(ctx))
	rows := f.all(700)
	require.Len(t, rows, 4200)
	require.Contains(t, rows[2700], `private key map[private:header] "private"`)

	require.NoError(t, f.Pack(ctx))
	require.Equal(t, 4, packs())
	for _, limit := range []int{200, 700, 1000, 10_000} {
		require.Equal(t, rows, f.all(limit))
	}

	require.NoError(t, f.db.InTx(ctx, func(tx *postgres.Tx) error { return event.Erase(ctx, tx, []uuid.UUID{forgotten}) }))
	require.Equal(t, 3, packs())
	erased := f.all(10_000)
	require.NotContains(t, erased[2700], "private")
	rows[2700] = erased[2700]
	require.Equal(t, rows, erased)

	require.NoError(t, f.Prune(ctx, "false"))
	require.Equal(t, 1, packs())
	require.Equal(t, rows[1200:], f.all(700))
}
