// Package hub runs the whole product for a test: on its own database, over
// loopback HTTP, against the sandbox, and on a clock that the test can move.
package hub

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

// Epoch is where a hub's clock starts: a Tuesday, nine days after American clocks went back.
var Epoch = time.Date(2026, 11, 10, 15, 0, 0, 0, time.UTC)

// Hub is a running Busbar.
type Hub struct {
	*app.App
	Sandbox     *sandbox.Sandbox
	DatabaseURL string
	// A and B are two tenants. A's admin is also the operator.
	A, B Tenant
	// Logs holds every log line, and Seen every reply that a Client got.
	Logs, Seen Transcript

	t       testing.TB
	started time.Time
	skipped atomic.Int64
}

// Transcript is text that several goroutines add to.
type Transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// New starts a hub with two tenants.
func New(t testing.TB, change ...func(*app.Options)) *Hub {
	t.Helper()
	h := Empty(t, change...)
	h.addTenants()
	h.Settle()
	return h
}

// Empty starts a hub that has not been set up.
func Empty(t testing.TB, change ...func(*app.Options)) *Hub {
	t.Helper()
	h := &Hub{t: t, started: time.Now(), DatabaseURL: testdb.URL(t)}
	pooled, err := url.Parse(h.DatabaseURL)
	require.NoError(t, err)
	pooled.RawQuery = strings.TrimPrefix(pooled.RawQuery+"&pool_max_conns="+strconv.Itoa(poolSize(t)), "&")
	db, err := postgres.Open(t.Context(), pooled.String())
	require.NoError(t, err)
	t.Cleanup(db.Close)

	h.Sandbox, err = sandbox.New(sandbox.Options{Now: h.now})
	require.NoError(t, err)
	standIns := httptest.NewServer(h.Sandbox)
	t.Cleanup(func() {
		standIns.CloseClientConnections()
		standIns.Close()
	})
	sandboxURL, err := url.Parse(standIns.URL)
	require.NoError(t, err)

	key, err := secret.ParseKey(secret.NewKeyText())
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := "http://" + listener.Addr().String()
	options := app.Options{
		DB: db, Key: key, PublicURL: address, LocalURL: address, SandboxURL: sandboxURL, PermissionTimeout: 168 * time.Hour, PushBacklog: 1_000_000,
		Log: slog.New(slog.NewTextHandler(&h.Logs, &slog.HandlerOptions{Level: slog.LevelDebug})), Now: h.now,
	}
	for _, fn := range change {
		fn(&options)
	}
	h.App, err = app.New(t.Context(), options)
	require.NoError(t, err)

	h.Tenants.HashCost.Memory = 64 // KiB; at the full cost, hashing is a tenth of a short test
	stopped := make(chan error)
	go func() { stopped <- h.Run(t.Context(), listener) }()
	t.Cleanup(func() {
		require.NoError(t, <-stopped)
		if logs := h.Logs.String(); t.Failed() {
			t.Log(logs[max(len(logs)-4000, 0):])
		}
	})
	return h
}

// poolSize is small for a test, where warming each connection's caches takes longer than the work that it does.
func poolSize(t testing.TB) int {
	if _, timed := t.(*testing.B); timed {
		return 20
	}
	return 8
}

func (h *Hub) now() time.Time {
	return Epoch.Add(time.Since(h.started) + time.Duration(h.skipped.Load()))
}

// Skip moves the clock, and waits for nothing.
func (h *Hub) Skip(d time.Duration) { h.skipped.Add(int64(d)) }

// Advance moves the clock, and lets all work that falls due finish.
func (h *Hub) Advance(d time.Duration) {
	h.t.Helper()
	h.Skip(d)
	h.Settle()
}

// Settle waits until no work is due.
func (h *Hub) Settle() {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), 3*time.Minute)
	defer cancel()
	require.NoError(h.t, h.AwaitIdle(ctx))
}

// Fault makes one of the sandbox's providers misbehave.
func (h *Hub) Fault(provider string, fault sandbox.Fault) {
	h.t.Helper()
	require.NoError(h.t, h.Sandbox.SetFault(provider, fault))
}

// Count returns the number of rows in a FROM clause, such as "calls WHERE outcome = ?".
func (h *Hub) Count(from string, args ...any) (n int) {
	h.t.Helper()
	require.NoError(h.t, h.DB.NewRaw("SELECT count(*) FROM "+from, args...).Scan(h.t.Context(), &n))
	return n
}

// Dump returns every row of every table as text. Bytes come both in hex and as they are.
func (h *Hub) Dump() string {
	h.t.Helper()
	var queries []string
	require.NoError(h.t, h.DB.NewRaw(`
		SELECT format('SELECT t::text FROM %I t', tablename) FROM pg_tables WHERE schemaname = 'public'
		UNION ALL SELECT format('SELECT encode(%I, ''escape'') FROM %I WHERE %1$I IS NOT NULL', column_name, table_name)
		FROM information_schema.columns WHERE table_schema = 'public' AND data_type = 'bytea'`).Scan(h.t.Context(), &queries))
	var rows []string
	require.NoError(h.t, h.DB.NewRaw(strings.Join(queries, " UNION ALL ")).Scan(h.t.Context(), &rows))
	return strings.Join(rows, "\n") + h.Payloads()
}

// Payloads returns what all stored events say, the compressed ones too.
func (h *Hub) Payloads() string {
	h.t.Helper()
	var texts []string
	var large [][]byte
	require.NoError(h.t, h.DB.NewRaw("SELECT data FROM (SELECT data FROM events UNION ALL SELECT data FROM pending_events) AS e WHERE data IS NOT NULL").Scan(h.t.Context(), &texts))
	require.NoError(h.t, h.DB.NewRaw("SELECT data FROM event_payloads").Scan(h.t.Context(), &large))
	for _, stored := range large {
		text, err := event.Payload(stored)
		require.NoError(h.t, err)
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "\n")
}
