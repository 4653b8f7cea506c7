package event_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const note event.Type[string] = "note"

type fixture struct {
	*event.Log
	t      *testing.T
	db     *postgres.DB
	tenant uuid.UUID
}

func setUp(t *testing.T) fixture {
	t.Parallel()
	db := testdb.New(t)
	return fixture{event.NewLog(db, time.Now), t, db, testdb.Tenant(t, db)}
}

// write appends a note, and runs then before the commit.
func (f fixture) write(text string, then func() error) error {
	return f.db.InTx(f.t.Context(), func(tx *postgres.Tx) error {
		require.NoError(f.t, note.Append(f.t.Context(), f.Log, tx, f.tenant, uuid.New(), text))
		if then == nil {
			return nil
		}
		return then()
	})
}

func (f fixture) list(after string) postgres.Page[event.Event] {
	page, err := f.List(f.t.Context(), f.tenant, event.Filter{}, postgres.Paging{After: after, Limit: 100})
	require.NoError(f.t, err)
	return page
}

func TestAReaderDoesNotSkipALateCommit(t *testing.T) {
	f := setUp(t)
	var cursor string
	require.NoError(t, f.write("began first", func() error {
		require.NoError(t, f.write("committed first", nil))
		seen := f.list("").Items
		require.Len(t, seen, 1)
		cursor = seen[0].Cursor()
		return nil
	}))
	require.Error(t, f.write("rolled back", func() error { return errors.New("no") }))
	rest := f.list(cursor).Items
	require.Len(t, rest, 1)
	require.JSONEq(t, `"began first"`, string(rest[0].Data))
}

func TestLargePayloadsShortenThePage(t *testing.T) {
	f := setUp(t)
	for range 3 {
		require.NoError(t, f.write(strings.Repeat("x", 5<<20), nil))
	}
	first := f.list("")
	require.Len(t, first.Items, 2)
	require.Len(t, f.list(first.Next).Items, 1)
}

func TestAPayloadOfSeveralBlocksComesBackWhole(t *testing.T) {
	f := setUp(t)
	text := strings.Repeat(rand.Text(), 700_000)
	require.NoError(t, f.write(text, nil))
	got, err := note.Read(f.list("").Items[0])
	require.NoError(t, err)
	require.Zero(t, strings.Compare(text, got))
}

func TestASubscriberTakesEffectOnceAndHoldsUpNoOther(t *testing.T) {
	f := setUp(t)
	_, err := f.db.ExecContext(t.Context(), "CREATE TABLE effects (n serial, text text)")
	require.NoError(t, err)
	broken, others := true, 0
	note.Subscribe(f.Log, "flaky", func(ctx context.Context, tx *postgres.Tx, _ event.Event, text string) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO effects (text) VALUES (?)", text); err != nil || (broken && text == "b") {
			return errors.Join(err, errors.New("broken"))
		}
		return nil
	})
	note.Subscribe(f.Log, "steady", func(context.Context, *postgres.Tx, event.Event, string) error {
		others++
		return nil
	})
	for _, text := range []string{"a", "b", "c"} {
		require.NoError(t, f.write(text, nil))
	}
	require.ErrorContains(t, f.Deliver(t.Context()), "subscriber flaky")
	require.Equal(t, 3, others)

	broken = false
	require.NoError(t, f.Deliver(t.Context()))
	require.NoError(t, f.Deliver(t.Context()))
	var effects []string
	require.NoError(t, f.db.NewRaw("SELECT text FROM effects ORDER BY n").Scan(t.Context(), &effects))
	require.Equal(t, []string{"a", "b", "c"}, effects)
	require.Equal(t, 3, others)
}

func TestBatchesHoldEachEventOnceUnderItsTenant(t *testing.T) {
	f := setUp(t)
	ctx, erased := t.Context(), uuid.New()
	want, got, calls := map[tenant.ID][]string{}, map[tenant.ID][]string{}, 0
	note.SubscribeToBatches(f.Log, "batches", func(_ context.Context, _ *postgres.Tx, owner tenant.ID, texts []string) error {
		got[owner], calls = append(got[owner], texts...), calls+1
		return nil
	})
	require.NoError(t, f.db.InTx(ctx, func(tx *postgres.Tx) error {
		require.NoError(t, note.Append(ctx, f.Log, tx, f.tenant, erased, "gone"))
		for i := range 250 {
			owner, text := []tenant.ID{f.tenant, tenant.Installation}[i%2], strings.Repeat("<ä>", 3*i) // on both sides of the size that is compressed
			want[owner] = append(want[owner], text)
			require.NoError(t, note.Append(ctx, f.Log, tx, owner, uuid.New(), text))
		}
		return event.Erase(ctx, tx, []uuid.UUID{erased})
	}))
	require.NoError(t, errors.Join(f.Deliver(ctx), f.Deliver(ctx)))
	require.Equal(t, want, got)
	require.Equal(t, 6, calls)
}

func TestEachGoesThroughAllPagesAndSkipsWhatIsErased(t *testing.T) {
	f := setUp(t)
	ctx, subjects := t.Context(), []uuid.UUID{uuid.New(), uuid.New(), uuid.New()}
	require.NoError(t, f.db.InTx(ctx, func(tx *postgres.Tx) error {
		for i := range 900 {
			require.NoError(t, note.Append(ctx, f.Log, tx, f.tenant, subjects[i%3], "x"))
		}
		return event.Erase(ctx, tx, subjects[:1])
	}))
	var numbers []int64
	after, err := f.Each(ctx, f.tenant, event.Filter{Subjects: subjects[:2]}, 0, func(e event.Event) error {
		require.Equal(t, subjects[1], e.Subject)
		numbers = append(numbers, e.Number)
		return nil
	})
	require.NoError(t, err)
	require.Len(t, numbers, 300)
	require.IsIncreasing(t, numbers)
	require.EqualValues(t, 900, after, "it goes on behind the events that did not match")
}
