package event_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type Visit struct {
	Site    string `json:"site"`
	Minutes int    `json:"minutes"`
}

const SiteVisited event.Type[Visit] = "site.visited"

func recordVisit(ctx context.Context, db *postgres.DB, events *event.Log, t tenant.ID, v Visit) error {
	return db.InTx(ctx, func(tx *postgres.Tx) error {
		// Your own changes in tx commit with the event, or not at all.
		return events.Publish(ctx, tx, t, SiteVisited.New(v).WithKey(v.Site).WithHeader("source", "dispatch"))
	})
}

func ExampleType_New() {
	draft := SiteVisited.New(Visit{"bakery", 45}).WithKey("bakery").WithHeader("source", "dispatch")
	fmt.Println(draft.Type, draft.Key, draft.Headers, string(draft.Data))
	// Output: site.visited bakery map[source:dispatch] {"site":"bakery","minutes":45}
}

func TestTheManualsExamplePublishes(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	manual, err := os.ReadFile("../../docs/events.md")
	require.NoError(t, err)
	source, err := os.ReadFile("example_test.go")
	require.NoError(t, err)
	require.Contains(t, string(source), regexp.MustCompile("(?s)```go\n(type Visit.*?)```").FindStringSubmatch(string(manual))[1])

	require.ErrorContains(t, recordVisit(ctx, f.db, f.Log, f.tenant, Visit{}), "define it first")
	_, err = f.AddDefinition(ctx, f.tenant, event.Definition{Name: "site.visited", Topic: "visits"}, []byte(`{"properties": {"minutes": {"minimum": 1}}}`))
	require.NoError(t, err)
	require.Equal(t, "data.minutes", fault.FieldsOf(recordVisit(ctx, f.db, f.Log, f.tenant, Visit{}))[0].Name)
	require.NoError(t, recordVisit(ctx, f.db, f.Log, f.tenant, Visit{"bakery", 45}))
	publish := func(topic string, outcome error) error {
		return f.db.InTx(ctx, func(tx *postgres.Tx) error {
			return cmp.Or(f.Publish(ctx, tx, f.tenant, SiteVisited.New(Visit{"school", 1}).WithTopic(topic)), outcome)
		})
	}
	require.ErrorIs(t, publish("undone", os.ErrClosed), os.ErrClosed)
	require.ErrorContains(t, publish("visits.DLT", nil), "topic: must not end in .DLT")
	require.NoError(t, publish("urgent", nil))

	page, err := f.List(ctx, f.tenant, event.Filter{}, postgres.Paging{Limit: 10})
	require.NoError(t, err)
	require.Len(t, page.Items, 2)
	first := page.Items[0]
	require.Equal(t, []string{"visits", "bakery", "dispatch", "urgent"}, []string{first.Topic, first.Key, first.Headers["source"], page.Items[1].Topic})
	require.NoError(t, f.Check(ctx, f.tenant, first.Type, first.Data))
	require.ErrorContains(t, f.Check(ctx, f.tenant, first.Type, []byte(`{"minutes": 0}`)), "data.minutes")
}
