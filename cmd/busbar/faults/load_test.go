package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/handlers/api"
)

const (
	counted       = "counted" // the type of the published events
	valuesInTrend = 12
)

var (
	gateways   = []string{"bakery", "school"}
	publishers = []string{"north", "south"}
	firstValue = time.Date(2025, 3, 28, 0, 0, 0, 0, time.UTC) // two days before the clocks change
)

// load is the clients. Each has one request open at a time, and repeats it until it is answered.
type load struct {
	*site
	ctx     context.Context
	ending  atomic.Bool
	clients sync.WaitGroup
	steady  []*atomic.Int64 // how much each client has got done, of those that no provider holds up

	// What was acknowledged. Read it once the load has stopped.
	mu        sync.Mutex
	customers []*customer
	receipts  map[string][]string // by gateway
	published map[string][]string // the ids of events, by key
	invoices  map[string]uuid.UUID
	repeats   int // invoices that had been stored although their reply never came
	followed  []api.Event
}

func startLoad(s *site) *load {
	ctx, cancel := context.WithCancel(s.t.Context())
	l := &load{site: s, ctx: ctx, receipts: map[string][]string{}, published: map[string][]string{}, invoices: map[string]uuid.UUID{}}
	s.t.Cleanup(func() {
		cancel()
		l.stop()
	})
	for _, gateway := range gateways {
		l.steady = append(l.steady, l.every(time.Second, func(n int, _ *rand.Rand) { l.push(gateway, n) }))
	}
	for _, key := range publishers {
		l.steady = append(l.steady, l.every(500*time.Millisecond, func(n int, _ *rand.Rand) { l.publish(key, n) }))
	}
	l.steady = append(l.steady, l.every(time.Second, l.postInvoice))
	l.every(500*time.Millisecond, func(int, *rand.Rand) { l.follow() })
	l.every(2*time.Second, l.bill)
	for desk := range 3 {
		l.every(3*time.Second, func(n int, random *rand.Rand) { l.consent(desk, n, random) })
	}
	return l
}

// every starts a client, which pauses for about so long between its turns, and returns their count.
func (l *load) every(pause time.Duration, turn func(n int, random *rand.Rand)) *atomic.Int64 {
	random, done := l.random(), new(atomic.Int64)
	l.clients.Go(func() {
		for !l.ending.Load() && !l.t.Failed() {
			turn(int(done.Load()), random)
			done.Add(1)
			time.Sleep(pause/2 + time.Duration(random.Int64N(int64(pause))))
		}
	})
	return done
}

func (l *load) awaitProgress() {
	l.t.Helper()
	goals := make([]int64, len(l.steady))
	for i, done := range l.steady {
		goals[i] = done.Load() + 2
	}
	for i, done := range l.steady {
		l.await(patience, "the clients to get on", func() bool { return done.Load() >= goals[i] })
	}
}

func (l *load) stop() {
	l.ending.Store(true)
	l.clients.Wait()
}

func (l *load) note(fn func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fn()
}

type reply struct {
	status   int // 0 if none came whole
	location string
	body     string
}

var client = &http.Client{
	Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func send(ctx context.Context, method, address string, header http.Header, body string) reply {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	maps.Copy(req.Header, header)
	res, err := client.Do(req)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{res.StatusCode, res.Header.Get("Location"), string(text)}
}

// insist repeats a request for as long as the answer is none, or says to. Any other error, also a 500, fails the test.
func (l *load) insist(method, address string, header http.Header, body string) reply {
	for pause, deadline := 100*time.Millisecond, time.Now().Add(patience); ; pause = min(2*pause, 2*time.Second) {
		r := send(l.ctx, method, address, header, body)
		later := r.status == 0 || r.status == http.StatusBadGateway || r.status == http.StatusServiceUnavailable || r.status == http.StatusTooManyRequests
		if l.ctx.Err() != nil {
			return reply{}
		}
		if !later || time.Now().After(deadline) {
			assert.True(l.t, !later && r.status < http.StatusBadRequest, "%s %s: %d %.500s", method, address, r.status, r.body[max(strings.Index(r.body, "<main"), 0):])
			return r
		}
		time.Sleep(pause)
	}
}

// call insists on a request to the API, and returns the reply with its status. header is names and values in turn.
func call[T any](l *load, method, path, body string, header ...string) (value T, status int) {
	h := http.Header{"Authorization": {"Bearer " + l.key}, "Content-Type": {"application/json"}}
	for i := 0; i < len(header); i += 2 {
		h.Set(header[i], header[i+1])
	}
	r := l.insist(method, l.balancer.URL+path, h, body)
	if r.status != 0 {
		assert.NoError(l.t, json.Unmarshal([]byte(r.body), &value), "%s %s: %.300s", method, path, r.body)
	}
	return value, r.status
}

// push sends a gateway's next quarter hours. Each value is its own position, so that a lost or doubled one shows.
func (l *load) push(gateway string, n int) {
	values := make([]string, valuesInTrend)
	for i := range values {
		place := n*valuesInTrend + i
		values[i] = fmt.Sprintf(`{"ts": %q, "v": %d}`, firstValue.Add(time.Duration(place)*15*time.Minute).Format(time.RFC3339), place)
	}
	receipt, _ := call[struct{ ID string }](l, http.MethodPost, "/trends", fmt.Sprintf(
		`[{"source": %q, "device": "main", "quantity": "active_energy", "unit": "kWh", "kind": "interval", "resolution": "PT15M", "values": [%s]}]`,
		gateway, strings.Join(values, ",")))
	l.note(func() { l.receipts[gateway] = append(l.receipts[gateway], receipt.ID) })
}

func (l *load) publish(key string, n int) {
	e, _ := call[api.Event](l, http.MethodPost, "/v1/events", fmt.Sprintf(`{"type": %q, "key": %q, "data": {"n": %d}}`, counted, key, n), "Idempotency-Key", fmt.Sprint(key, n))
	l.note(func() { l.published[key] = append(l.published[key], e.ID) })
}

func (l *load) postInvoice(n int, _ *rand.Rand) {
	number := fmt.Sprint("API-", n)
	stored, status := call[struct{ ID uuid.UUID }](l, http.MethodPost, "/v1/invoices", fmt.Sprintf(`{"supplier": "Volt", "number": %q, "issuedOn": "2026-02-03",
		"currency": "EUR", "net": "100.00", "gross": "121.00", "deliveryPoints": ["859182400100000004"], "attachments": [{"name": "note.txt", "data": "SGVsbG8="}]}`, number))
	l.note(func() {
		if l.invoices[number] = stored.ID; status == http.StatusOK {
			l.repeats++
		}
	})
}

// bill has the supplier issue an invoice, and asks for one run. It then waits, as a further run would hide one that was lost.
func (l *load) bill(n int, _ *rand.Rand) {
	number := fmt.Sprint("NEW-", n)
	l.outside.Suppliers.EInvoiceList.Put(supplier.Invoice{Number: number, KWh: 100 + n, NetCents: 3000 + n})
	call[struct{}](l, http.MethodPost, "/v1/external-connectors/"+l.via[supplier.EInvoiceList].String()+"/run", "")
	for deadline := time.Now().Add(patience); l.ctx.Err() == nil && assert.True(l.t, time.Now().Before(deadline), "%s was never fetched", number); time.Sleep(500 * time.Millisecond) {
		if found, _ := call[api.List[struct{}]](l, http.MethodGet, "/v1/invoices?number="+number, ""); len(found.Items) > 0 {
			return
		}
	}
}

// follow reads the feed on from the last event that it has seen, and reports whether there was more.
func (l *load) follow() bool {
	path := "/v1/events?limit=1000"
	if n := len(l.followed); n > 0 {
		path += "&after=" + l.followed[n-1].ID
	}
	page, _ := call[api.List[api.Event]](l, http.MethodGet, path, "")
	l.followed = append(l.followed, page.Items...)
	return len(page.Items) > 0
}

// settle waits until all work is done that the load has caused.
func (s *site) settle() {
	began, left := time.Now(), ""
	defer func() { s.t.Logf("%5.1fs  settle%s", time.Since(began).Seconds(), left) }()
	s.await(patience, "all work to be done", func() bool {
		require.NoError(s.t, s.db.NewRaw(`
			SELECT coalesce(string_agg(E'\n' || what, ''), '') FROM (
				SELECT concat_ws(' ', 'permission', id, status, problem, due_at) FROM permissions WHERE due_at IS NOT NULL
				UNION ALL SELECT 'the run of ' || name FROM connections WHERE running OR failures > 0 OR due_at <= now()
				UNION ALL SELECT 'pushed readings' FROM push_inbox
				UNION ALL SELECT 'an event without a number' FROM pending_events
				UNION ALL SELECT concat_ws(' ', 'delivery to', name, problem, due_at) FROM consumers
				WHERE follows AND position < (SELECT max(number) FROM events WHERE tenant_id = consumers.tenant_id)
				LIMIT 20) AS work (what)`).Scan(s.t.Context(), &left))
		time.Sleep(200 * time.Millisecond)
		return left == ""
	})
}
