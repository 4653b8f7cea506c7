package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const (
	anEvent     = "SELECT number FROM events WHERE tenant_id = ?"
	anEventType = "SELECT name FROM event_definitions WHERE tenant_id = ?"
	visitSchema = `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}, "parts": {"items": {"type": "string"}}}}`
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /events":                             {access: member},
		"GET /events/:id":                         {access: member, record: anEvent},
		"POST /events/retention":                  {access: admin},
		"GET /event-definitions":                  {access: member},
		"GET /new-event-definition":               {access: admin},
		"POST /event-definitions":                 {access: admin},
		"GET /event-definitions/:id":              {access: member, record: anEventType},
		"POST /event-definitions/:id/versions":    {access: admin, record: anEventType},
		"POST /event-definitions/:id/events":      {access: admin, record: anEventType},
		"POST /v1/events":                         {access: writeKey},
		"GET /v1/events/:id":                      {access: readKey, record: anEvent},
		"GET /v1/events/retention":                {access: readKey},
		"PUT /v1/events/retention":                {access: writeKey},
		"GET /v1/event-definitions":               {access: readKey},
		"POST /v1/event-definitions":              {access: writeKey},
		"GET /v1/event-definitions/:id":           {access: readKey, record: anEventType},
		"POST /v1/event-definitions/:id/versions": {access: writeKey, record: anEventType, body: `{"schema": {}}`},
	})
}

func defineVisits(c *hub.Client) *hub.Client {
	c.Send(http.MethodPost, "/v1/event-definitions", `{"name": "crew.visit", "topic": "visits", "schema": `+visitSchema+`}`).Want(201)
	return c
}

func publishVisit(c *hub.Client, members string) hub.Reply {
	return c.Send(http.MethodPost, "/v1/events", `{"type": "crew.visit", `+members+`}`)
}

func withIdempotencyKey(c *hub.Client, key string) *hub.Client {
	c.Header.Set("Idempotency-Key", key)
	return c
}

func TestRealEventsMeetTheirDefinitions(t *testing.T) {
	t.Parallel()
	h, ctx := hub.New(t), t.Context()
	c := h.API(h.A.Key)
	h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	account := hub.Spec("", "")
	account = permission.NeedSpec{Type: "account", Name: account.Name, Description: account.Description, Purpose: account.Purpose, PolicyLink: account.PolicyLink}
	h.A.Ask(account).Accept("house")
	running := h.A.Ask(hub.Spec("-P3D", "P9D")).Accept("house")
	h.A.Connect(market.EnergyCharts, "Own", connection.Values{"history": "P7D"})
	h.Settle()
	c.Send(http.MethodPost, "/v1/permissions/"+running.ID.String()+"/terminate", "").Want(200)
	postInvoice(c, "Volt", "1", "1", "")
	c.Send(http.MethodPost, "/v1/invoices", invoiceJSON("Volt", "1", "99", "")).Want(409)
	h.Settle()

	manual, err := os.ReadFile("../../../docs/events.md")
	require.NoError(t, err)
	topics := map[string]string{}
	for _, d := range hub.All[api.EventDefinition](c, "/v1/event-definitions") {
		topics[d.Name] = d.Topic
		assert.Contains(t, string(manual), "`"+d.Name+"`", "docs/events.md lacks a type")
		assert.ErrorContains(t, h.Events.Check(ctx, h.A.ID, d.Name, []byte(`{}`)), "is missing", d.Name)
	}
	seen := map[string]bool{}
	for _, e := range hub.All[api.Event](c, "/v1/events") {
		seen[e.Type] = true
		require.Equal(t, topics[e.Type], e.Topic, "%s has no definition", e.Type)
		require.Equal(t, 1, e.Version)
		require.NoError(t, h.Events.Check(ctx, h.A.ID, e.Type, e.Data), e.Type)
	}
	require.Subset(t, seen, strings.Fields(`permission.status permission.raw-data permission.readings permission.accounting-point permission.command
		meter.readings meter.identified prices.stored invoice.created invoice.flagged connection.changed`))
}

func TestDefiningAndPublishing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := defineVisits(h.API(h.A.Key))
	place := func(r hub.Reply) string { return hub.JSON[huma.ErrorModel](r).Errors[0].Location }
	for _, name := range []string{"Permission.Status", "meter-data", "a.dlt", "a b", "..", "ep.x", "eddie.termination", strings.Repeat("a", 101)} {
		require.Equal(t, "name", place(c.Send(http.MethodPost, "/v1/event-definitions", `{"name": "`+name+`", "schema": {}}`).Want(422)), name)
		require.Equal(t, "topic", place(c.Send(http.MethodPost, "/v1/event-definitions", `{"name": "a", "topic": "`+name+`", "schema": {}}`).Want(422)), name)
	}
	c.Send(http.MethodPost, "/v1/event-definitions", `{"name": "Crew.Visit", "schema": {}}`).Want(409)

	for members, want := range map[string]string{
		`"data": {}`:                                     "data.n",
		`"data": null`:                                   "data",
		`"data": {"n": 1, "n": 2}`:                       "data.n",
		`"data": {"n": 1, "parts": ["a", 2]}`:            "data.parts[1]",
		`"data": {"n": 1}, "version": 2`:                 "version",
		`"data": {"n": 1}, "key": "\u0000"`:              "key",
		`"data": {"n": 1}, "headers": {"DLT-Cause": ""}`: "headers.DLT-Cause",
		`"data": {"n": 1}, "headers": {"a": "b\nc"}`:     "headers.a",
	} {
		assert.Equal(t, want, place(publishVisit(c, members).Want(422)), members)
	}
	publishVisit(c, `"data": "`+strings.Repeat("x", event.MaxPayloadBytes)+`"`).Want(413)
	require.Equal(t, "type", place(c.Send(http.MethodPost, "/v1/events", `{"type": "prices.stored", "data": {}}`).Want(422)))
	require.Equal(t, "type", place(publishVisit(h.API(h.B.Key), `"data": {"n": 1}`).Want(422)))

	const body = `"key": "k", "headers": {"source": "app"}, "data": {"n": 12345678901234567890, "parts": []}`
	replies := make([]hub.Reply, 8)
	var racers sync.WaitGroup
	for i := range replies {
		racers.Go(func() { replies[i] = publishVisit(withIdempotencyKey(h.API(h.A.Key), "once"), body) })
	}
	racers.Wait()
	for _, r := range replies {
		require.Equal(t, replies[0].Body, r.Want(201).Body)
	}
	first := hub.JSON[api.Event](replies[0])
	require.Equal(t, []api.Event{first}, hub.All[api.Event](c, "/v1/events?key=k"))
	require.Equal(t, `visits 1 k map[source:app] {"n":12345678901234567890,"parts":[]}`, fmt.Sprintf("%s %d %s %v %s", first.Topic, first.Version, first.Key, first.Headers, first.Data))
	require.Empty(t, hub.All[api.Event](c, "/v1/events?key=k&to=2026-11-10"))
	require.NotEqual(t, first.ID, hub.JSON[api.Event](publishVisit(withIdempotencyKey(defineVisits(h.API(h.B.Key)), "once"), body).Want(201)).ID)

	const versions = "/v1/event-definitions/crew.visit/versions"
	require.Contains(t, c.Send(http.MethodPost, versions, `{"schema": `+strings.Replace(visitSchema, "integer", "number", 1)+`}`).Want(409).Body, "data.n: its type changes")
	c.Send(http.MethodPost, "/v1/event-definitions/prices.stored/versions", `{"schema": {}}`).Want(409)
	stricter := c.Send(http.MethodPost, versions, `{"schema": `+strings.Replace(visitSchema, `["n"]`, `["n", "who"]`, 1)+`}`).Want(201)
	require.Len(t, hub.JSON[api.EventDefinition](stricter).Versions, 2)
	publishVisit(c, body).Want(422)
	publishVisit(c, body+`, "version": 1`).Want(201)
	require.Equal(t, 2, hub.JSON[api.Event](publishVisit(c, `"data": {"n": 1, "who": "Ada"}`).Want(201)).Version)

	again := withIdempotencyKey(h.API(h.A.Key), "once")
	require.Equal(t, first, hub.JSON[api.Event](publishVisit(again, strings.ReplaceAll(body, " ", "\n")).Want(201)), "a repeat outlasts a stricter version")
	publishVisit(again, `"data": {"n": 1, "who": "Ada"}`).Want(409)
}

func TestConcurrentPublishersKeepEachKeyInOrder(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := defineVisits(h.API(h.A.Key))
	var writers sync.WaitGroup
	for key := range 16 {
		writers.Go(func() {
			for n := range 10 {
				assert.Equal(t, 201, publishVisit(c, fmt.Sprintf(`"key": "%d", "data": {"n": %d}`, key, n)).Status)
			}
		})
	}
	writers.Wait()
	next, all := map[string]int{}, hub.All[api.Event](c, "/v1/events?type=crew.visit")
	require.Len(t, all, 160)
	for _, e := range all {
		require.JSONEq(t, fmt.Sprintf(`{"n": %d}`, next[e.Key]), string(e.Data))
		next[e.Key]++
	}
}

func TestEventRetention(t *testing.T) {
	t.Parallel()
	h, ctx := hub.New(t), t.Context()
	c := defineVisits(h.API(h.A.Key))
	request := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	h.Settle()
	history := request.Statuses()
	dead := hub.JSON[api.Event](publishVisit(c, `"data": {"n": 1}`).Want(201))
	delivered := hub.JSON[api.Event](publishVisit(withIdempotencyKey(h.API(h.A.Key), "once"), `"data": {"n": 2}`).Want(201))
	waiting := hub.JSON[api.Event](publishVisit(c, `"data": {"n": 3}`).Want(201))
	other := hub.JSON[api.Event](publishVisit(defineVisits(h.API(h.B.Key)), `"data": {"n": 4}`).Want(201))
	require.JSONEq(t, `{"days": 90}`, c.Get("/v1/events/retention").Want(200).Body)
	c.Send(http.MethodPut, "/v1/events/retention", `{"days": 0}`).Want(422)
	c.Send(http.MethodPut, "/v1/events/retention", `{"days": 2}`).Want(200)
	h.Advance(72 * time.Hour)

	consumer := delivery.Consumer{ID: uuid.New(), TenantID: h.A.ID, Name: "slow", Enabled: true, Follows: true, Stopped: true, Position: event.NumberOf(delivered.ID), DueAt: h.Now()}
	_, err := h.DB.NewInsert().Model(&consumer).Exec(ctx)
	require.NoError(t, err)
	_, err = h.DB.NewInsert().Model(&delivery.DeadLetter{ID: uuid.New(), TenantID: h.A.ID, ConsumerID: consumer.ID, State: delivery.Open, EventNumber: event.NumberOf(dead.ID)}).Exec(ctx)
	require.NoError(t, err)

	require.NoError(t, h.PruneEvents(ctx))
	require.Equal(t, []api.Event{dead, waiting}, hub.All[api.Event](c, "/v1/events"))
	require.Equal(t, 2, h.Count("events WHERE tenant_id = ?", h.A.ID)+h.Count("event_payloads"))
	require.Zero(t, h.Count("event_idempotency"))
	require.Equal(t, history, request.Statuses())
	h.API(h.B.Key).Get("/v1/events/" + other.ID).Want(200)
}

func TestEventsInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	b := signedInBrowser(t, h)
	b.ExpectStatus(409)
	b.ExpectStatus(422)
	b.Click("Event types")
	b.Audit("event-types")
	b.Click("Define a type")
	b.Fill("Name", "site.visited")
	b.Audit("event-define")
	b.Click("Define")
	b.Fill("JSON Schema", `{}`)
	b.Click("Add version")
	b.WaitText("data.site: was required")
	b.Audit("event-type")
	b.Click("Publish")
	b.WaitText("data.site: is missing")
	b.Fill("Key", "bakery")
	b.Fill("Payload", `{"site": "<b>Bakery</b>"}`)
	b.Click("Publish")
	b.WaitText("<b>Bakery</b>")
	b.Audit("event")
	b.Click("Event log")
	b.WaitText("connections")
	b.Audit("events")
	b.Fill("Key", "bakery")
	b.WaitUntil(`document.querySelectorAll("#list tbody tr").length === 1`)
	b.Fill("Days to keep events", "30")
	b.Click("Save")
	b.WaitText("The retention is changed")

	site := h.SignIn(h.A.Admin)
	require.Contains(t, site.Get("/events?key=bakery&from=2026-11-10T14:00&to=2026-11-10T16:00").Want(200).Page().Find("#list").Text(), "site.visited")
	require.Contains(t, site.Get("/events?from=2026-11-10T16:00").Want(200).Body, "No events")
}

// BenchmarkPublish has 16 writers post events with idempotency keys.
func BenchmarkPublish(b *testing.B) {
	h := hub.New(b)
	defineVisits(h.API(h.A.Key))
	var sent atomic.Int64
	var writers sync.WaitGroup
	b.ResetTimer()
	for key := range 16 {
		c := h.API(h.A.Key).Unrecorded()
		writers.Go(func() {
			for n := sent.Add(1); n <= int64(b.N); n = sent.Add(1) {
				assert.Equal(b, 201, publishVisit(withIdempotencyKey(c, strconv.FormatInt(n, 10)), fmt.Sprintf(`"key": "%d", "data": {"n": %d}`, key, n)).Status)
			}
		})
	}
	writers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

// BenchmarkEventBrowser opens filtered pages of a log of a million events.
func BenchmarkEventBrowser(b *testing.B) {
	h := hub.New(b)
	_, err := h.DB.ExecContext(b.Context(), `
		INSERT INTO events SELECT nextval('event_numbers'), ?0, 'type-' || i % 7, md5((i % 999)::text)::uuid, ?1::timestamptz - (1e6 - i) * interval '5 s', gen_random_uuid(), 2, 'topic'
		FROM generate_series(1, 1000000) AS i; ANALYZE events`, h.A.ID, h.Now())
	require.NoError(b, err)
	site := h.SignIn(h.A.Admin).Unrecorded()
	for _, query := range []string{"type=", "type=type-3&to=2026-10-01", "type=none", "to=2026-10-01", "key=none", "key=c4ca4238-a0b9-2382-0dcc-509a6f75849b"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				site.Get("/events?" + query).Want(200)
			}
		})
	}
}
