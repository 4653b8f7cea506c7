package delivery_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// listener is an agent that notes the names of new connections, each time that it is called.
type listener struct {
	mu   sync.Mutex
	got  []string
	fail func(name string) error
}

func (l *listener) agent(name string) delivery.Agent {
	return delivery.On(connection.Changed, name, func(_ context.Context, changed connection.Notice, _ delivery.Message) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.got = append(l.got, changed.Name); l.fail == nil {
			return nil
		}
		return l.fail(changed.Name)
	})
}

// take returns what was noted since the last time.
func (l *listener) take() (got []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	got, l.got = l.got, nil
	return got
}

func connect(t *testing.T, h *hub.Hub, names ...string) {
	t.Helper()
	for _, name := range names {
		h.A.Connect(foobar.Provider, name, connection.Values{"apiKey": foobar.Key})
	}
	h.Settle()
}

func TestAgentsOnTheLog(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	healthy, broken := &listener{}, &listener{fail: func(name string) error {
		switch {
		case mended.Load():
		case name == "fails":
			return fault.New(fault.Unavailable, "the ledger is closed")
		case name == "panics":
			panic("a bug")
		case name == "invalid":
			return fault.New(fault.Invalid, "no such site")
		}
		return nil
	}}
	h := hub.New(t, func(o *app.Options) { o.Agents = []delivery.Agent{healthy.agent("healthy"), broken.agent("broken")} })
	ctx := t.Context()
	healthy.take()
	broken.take()
	connect(t, h, "fails", "panics", "invalid")
	h.Skip(time.Hour)
	connect(t, h, "good")
	require.Equal(t, []string{"fails", "panics", "invalid", "good"}, healthy.take())
	require.Equal(t, slices.Concat(slices.Repeat([]string{"fails"}, 6), slices.Repeat([]string{"panics"}, 6), []string{"invalid", "good"}), broken.take())

	open := func() []delivery.DeadLetter {
		h.Settle()
		page, err := h.Deliveries.DeadLetters(ctx, h.A.ID, delivery.LetterFilter{State: delivery.Open}, postgres.Paging{})
		require.NoError(t, err)
		return page.Items
	}
	letters := open()
	require.Len(t, letters, 3)
	require.Equal(t, "broken 6 the ledger is closed", fmt.Sprint(letters[2].Consumer, " ", letters[2].Attempts, " ", letters[2].Cause))
	copies, err := h.Events.List(ctx, h.A.ID, event.Filter{Type: "connection.changed.DLT"}, postgres.Paging{Limit: 10})
	require.NoError(t, err)
	require.Len(t, copies.Items, 3)
	require.Equal(t, letters[2].Topic+".DLT", copies.Items[0].Topic)
	require.Equal(t, "the ledger is closed", copies.Items[0].Headers["dlt-cause"])

	replay := func(tenant hub.Tenant, ids ...uuid.UUID) int {
		n, err := h.Deliveries.Replay(ctx, tenant.ID, delivery.LetterFilter{IDs: ids})
		require.NoError(t, err)
		return n
	}
	require.Zero(t, replay(h.B, letters[0].ID))
	require.Equal(t, 1, replay(h.A, letters[0].ID))
	require.Len(t, open(), 3, "it failed again")
	mended.Store(true)
	require.Equal(t, 3, replay(h.A))
	require.Empty(t, open())
	require.Equal(t, []string{"invalid", "fails", "panics", "invalid"}, broken.take())
	require.Empty(t, healthy.take(), "a replay runs only the agent that failed")

	require.NoError(t, h.Deliveries.Rewind(ctx, h.A.ID, letters[0].ConsumerID, h.Now().Add(-time.Minute)))
	h.Settle()
	require.Equal(t, []string{"good"}, broken.take())
}

func TestATopicsOwnErrorHandler(t *testing.T) {
	t.Parallel()
	broken := &listener{fail: func(name string) error { return errors.New(name) }}
	agent := broken.agent("broken")
	agent.Topic = "sites"
	h := hub.New(t, func(o *app.Options) {
		o.Agents = []delivery.Agent{agent}
		o.ErrorHandlers = map[string]delivery.ErrorHandler{"sites": {Retries: 1, Recover: func(_ context.Context, _ delivery.Message, cause error) error {
			return map[string]error{"lost": cause}[cause.Error()]
		}}}
	})
	broken.take()
	connect(t, h, "recovered", "lost")
	require.Equal(t, []string{"recovered", "recovered", "lost", "lost"}, broken.take())
	require.Equal(t, 1, h.Count("dead_letters"))
}

func TestAnAgentThatHangsIsCutOff(t *testing.T) {
	t.Parallel()
	h := hub.New(t, func(o *app.Options) {
		o.Agents = []delivery.Agent{delivery.On(connection.Changed, "stuck", func(ctx context.Context, n connection.Notice, _ delivery.Message) error {
			if n.Name != "hangs" {
				return nil
			}
			<-ctx.Done()
			return ctx.Err()
		})}
		o.ErrorHandlers = map[string]delivery.ErrorHandler{"connections": {Retries: 1, Timeout: 10 * time.Millisecond}}
	})
	connect(t, h, "hangs")
	require.Equal(t, 1, h.Count("dead_letters WHERE attempts = 2 AND cause = 'the agent took longer than 10ms'"))
}

func TestErasureReachesDeadLetters(t *testing.T) {
	t.Parallel()
	var during atomic.Pointer[func()]
	quoting := delivery.Agent{Name: "quoting", Type: "note", Handle: func(_ context.Context, m delivery.Message) error {
		if erase := during.Swap(nil); erase != nil {
			(*erase)()
		}
		return fault.New(fault.Invalid, "cannot take %s", m.Value)
	}}
	h := hub.New(t, func(o *app.Options) { o.Agents = []delivery.Agent{quoting} })
	ctx, request := t.Context(), h.A.Ask(hub.Spec("-P1D", "P1M"))
	p := request.Load()
	note := func() {
		require.NoError(t, h.DB.InTx(ctx, func(tx *postgres.Tx) error {
			return h.Events.Put(ctx, tx, event.Event{TenantID: h.A.ID, Type: "note", Subject: p.ID, Data: []byte(`"Ada Lovelace"`)})
		}))
		h.Settle()
	}
	note()
	for i, r := range []delivery.Record{
		{Key: []byte(p.Customer)}, {Value: []byte("about " + p.ID.String())}, {Headers: []delivery.Header{{Name: "permission-id", Value: []byte(p.ID.String())}}}, {Key: []byte("another")},
	} {
		r.Offset = int64(i)
		_, err := h.Deliveries.Consume(ctx, &connection.Target{TenantID: h.A.ID}, quoting, r)
		require.NoError(t, err)
	}
	require.Equal(t, 5, h.Count("dead_letters WHERE state = 'open'"))

	erased := make(chan error, 1)
	during.Store(new(func() {
		_, err := h.Permissions.Erase(ctx, h.A.ID, p.Customer)
		erased <- err
	}))
	note()
	require.NoError(t, <-erased)
	require.Equal(t, []int{2, 1, 0}, []int{h.Count("dead_letters"), h.Count("dead_letters WHERE state = 'open'"), h.Count("dead_letters WHERE cause LIKE '%Ada%'")})
	copies, err := h.Events.List(ctx, h.A.ID, event.Filter{Type: "note.DLT"}, postgres.Paging{Limit: 10})
	require.NoError(t, err)
	require.Len(t, copies.Items, 1, "the event that was erased in the agent's hands gets no copy")
	require.Nil(t, copies.Items[0].Data)
}
