package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/receiver"
	"github.com/busbar-energy/busbar/connectors/webhook"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	const (
		aWebhook = "SELECT id FROM consumers WHERE tenant_id = ? AND provider_id = 'webhook'"
		aLetter  = "SELECT id FROM dead_letters WHERE tenant_id = ?"
	)
	maps.Copy(rules, map[string]rule{
		"GET /destinations":              {access: member},
		"GET /destinations/:id":          {access: member, record: aWebhook},
		"POST /destinations/:id/resume":  {access: admin, record: aWebhook},
		"POST /destinations/:id/replay":  {admin, aWebhook, "from=2026-01-01T00:00"},
		"POST /connections/:id/secret":   {access: admin, record: aWebhook},
		"GET /dead-letters":              {access: member},
		"GET /dead-letters/:id":          {access: member, record: aLetter},
		"POST /dead-letters/replay":      {access: admin, body: "scope=all"},
		"POST /dead-letters/discard":     {access: admin, body: "scope=all"},
		"POST /dead-letters/:id/replay":  {access: admin, record: aLetter},
		"POST /dead-letters/:id/discard": {access: admin, record: aLetter},

		"GET /v1/destinations":                    {access: readKey},
		"GET /v1/destinations/:id":                {access: readKey, record: aWebhook},
		"POST /v1/destinations/:id/resume":        {access: writeKey, record: aWebhook},
		"POST /v1/destinations/:id/replay":        {writeKey, aWebhook, `{"from": "2026-01-01T00:00:00Z"}`},
		"POST /v1/external-connectors/:id/secret": {access: writeKey, record: aWebhook},
		"GET /v1/dead-letters":                    {access: readKey},
		"GET /v1/dead-letters/:id":                {access: readKey, record: aLetter},
		"POST /v1/dead-letters/replay":            {access: writeKey, body: `{"all": true}`},
		"POST /v1/dead-letters/discard":           {access: writeKey, body: `{"all": true}`},
		"POST /v1/dead-letters/:id/replay":        {access: writeKey, record: aLetter},
		"POST /v1/dead-letters/:id/discard":       {access: writeKey, record: aLetter},
	})
}

// putNotes adds an event of the type note for each text, and waits for what follows.
func putNotes(h *hub.Hub, to hub.Tenant, texts ...string) {
	ctx := context.Background()
	for _, text := range texts {
		data, _ := json.Marshal(map[string]string{"text": text})
		err := h.DB.InTx(ctx, func(tx *postgres.Tx) error {
			return h.Events.Put(ctx, tx, event.Event{TenantID: to.ID, Type: "note", Subject: to.ID, Data: data, Headers: map[string]string{"source": "<i>desk</i>"}})
		})
		if err != nil {
			panic(err)
		}
	}
	h.Settle()
}

// addDeadLetters gives tenant A a webhook that has refused so many events.
func addDeadLetters(h *hub.Hub, name string, n int) uuid.UUID {
	id := h.A.Connect(webhook.Provider, name, connection.Values{"url": h.SandboxURL.String() + "/webhook/status/413", "events": "note"})
	for i := range n {
		putNotes(h, h.A, fmt.Sprint("<b>note</b> ", i))
	}
	return id
}

// hook is a hub whose tenant A has a webhook to an endpoint that the test controls.
type hook struct {
	*hub.Hub
	t      *testing.T
	c      *hub.Client
	made   api.Connector
	mu     sync.Mutex
	got    []receiver.Delivery
	answer func(w http.ResponseWriter, body string)
}

const hookPath = "/in//a%2Fb/../path-token/?z=1&a=query-token%20+&flag"

func newHook(t *testing.T, filter string) *hook {
	t.Helper()
	k := &hook{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.got = append(k.got, receiver.Delivery{URI: r.RequestURI, Header: r.Header, Body: string(body)}); k.answer != nil {
			k.answer(w, string(body))
		}
		_, _ = io.WriteString(w, r.RequestURI+string(body)+strings.Repeat(".", 100<<10))
	}))
	t.Cleanup(server.Close)
	k.Hub = hub.New(t, func(o *app.Options) { o.AllowAddress = []string{server.Listener.Addr().String()} })
	k.c = k.API(k.A.Key)
	_, err := k.Events.AddDefinition(t.Context(), k.A.ID, event.Definition{Name: "note"}, []byte(`{"type": "object"}`))
	require.NoError(t, err)
	k.made = hub.JSON[api.Connector](k.c.Send(http.MethodPost, "/v1/external-connectors",
		fmt.Sprintf(`{"provider": "webhook", "settings": {"url": %q, "events": "Not*, Permission.Command", "filter": %q}}`, server.URL+hookPath, filter)).Want(201))
	return k
}

// refuse has the endpoint answer with a status, and pairs of headers, to the bodies that hold a text.
func (k *hook) refuse(text string, status int, headers ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.answer = func(w http.ResponseWriter, body string) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		if strings.Contains(body, text) {
			w.WriteHeader(status)
		}
	}
}

func (k *hook) take() (got []receiver.Delivery) {
	k.Settle()
	k.mu.Lock()
	defer k.mu.Unlock()
	got, k.got = k.got, nil
	return got
}

// texts returns the notes that came since the last time.
func (k *hook) texts() string {
	var texts []string
	for _, d := range k.take() {
		var body struct{ Data struct{ Text string } }
		require.NoError(k.t, json.Unmarshal([]byte(d.Body), &body))
		texts = append(texts, body.Data.Text)
	}
	return strings.Join(texts, " ")
}

func (k *hook) state() api.Destination {
	return hub.JSON[api.Destination](k.c.Get("/v1/destinations/" + k.made.ID.String()).Want(200))
}

func (k *hook) post(list, action, body string) hub.Reply {
	return k.c.Send(http.MethodPost, "/v1/"+list+"/"+k.made.ID.String()+"/"+action, body)
}

// retry moves the clock to the next try, and returns the wait.
func (k *hook) retry() time.Duration {
	wait := k.state().NextTry.Sub(k.Now())
	k.Advance(max(wait, 0))
	return wait
}

func signedWith(t *testing.T, secret string, d receiver.Delivery) bool {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	return verifier.VerifyIgnoringTimestamp([]byte(d.Body), d.Header) == nil // the hub has its own clock
}

func TestWebhookIsSignedAndKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	k := newHook(t, `.data.text != "skipped"`)
	first := k.made.SigningSecret
	putNotes(k.Hub, k.B, "foreign")
	putNotes(k.Hub, k.A, "skipped", "confidential")
	got := k.take()
	require.Len(t, got, 1)
	require.Equal(t, hookPath, got[0].URI)
	require.Contains(t, got[0].Body, `"data":{"text":"confidential"}`)
	require.JSONEq(t, k.c.Get("/v1/events/"+strings.TrimPrefix(got[0].Header.Get("Webhook-Id"), "evt_")).Want(200).Body, got[0].Body)
	require.True(t, signedWith(t, first, got[0]))
	stamp, _ := strconv.Atoi(got[0].Header.Get("Webhook-Timestamp"))
	require.InDelta(t, k.Now().Unix(), stamp, 120)
	require.Equal(t, 1, k.Count("calls WHERE connection_id = ? AND outcome = 'succeeded'", k.made.ID))
	require.Zero(t, k.Count("calls c WHERE c::text ~ 'confidential|path-token|query-token'"))

	second := hub.JSON[api.Connector](k.post("external-connectors", "secret", "").Want(200)).SigningSecret
	require.NotEqual(t, first, second)
	for _, oldSigns := range []bool{true, true, false} {
		require.True(t, hub.JSON[api.ConnectorVerdict](k.post("external-connectors", "test", "").Want(200)).OK)
		trial := k.take()[0]
		require.Contains(t, trial.Body, `"type":"busbar.test"`)
		require.True(t, signedWith(t, second, trial))
		require.Equal(t, oldSigns, signedWith(t, first, trial))
		k.Skip(23 * time.Hour)
	}

	path := "/v1/external-connectors/" + k.made.ID.String()
	require.Contains(t, k.c.Send(http.MethodPatch, path, `{"credentials": {"secret": "hunter2"}}`).Want(422).Body, "Base64")
	require.Contains(t, k.c.Send(http.MethodPatch, path, `{"settings": {"filter": ".a =="}}`).Want(422).Body, "jq condition")
	require.Contains(t, k.c.Send(http.MethodPatch, path, `{"settings": {"events": "note, permission.staus"}}`).Want(422).Body, "permission.staus")
	k.c.Send(http.MethodPost, "/v1/external-connectors", `{"provider": "webhook", "name": "New", "settings": {"url": "`+k.PublicURL+`", "events": "invoce.*"}}`).Want(422)
	moved := k.c.Send(http.MethodPatch, path, `{"settings": {"url": "`+k.PublicURL+`/hook"}}`).Want(200)
	require.Contains(t, k.post("external-connectors", "test", "").Body, "--allow-address")
	require.NotContains(t, moved.Body+k.c.Get(path).Body+k.Dump()+k.Logs.String(), second[len("whsec_"):])
}

func TestOnlyEditorsSeeAWebhooksWholeURL(t *testing.T) {
	t.Parallel()
	k := newHook(t, "")
	k.refuse("", 503)
	putNotes(k.Hub, k.A, "one")
	id := k.made.ID.String()
	reader, viewer, admin := k.API(k.A.AddKey(tenant.ReadOnly)), k.SignIn(k.A.AddUser("viewer@alpha.example", tenant.Viewer)), k.SignIn(k.A.Admin)
	require.Contains(t, k.c.Get("/v1/external-connectors/"+id).Body, "path-token")
	require.Contains(t, admin.Get("/connections/"+id).Body, "path-token")
	for _, path := range []string{"/v1/external-connectors", "/v1/external-connectors/" + id, "/v1/destinations", "/v1/events"} {
		require.NotRegexp(t, "(path|query)-token", reader.Get(path).Want(200).Body, path)
	}
	for _, path := range []string{"/", "/connections", "/connections/" + id, "/destinations", "/destinations/" + id, "/calls"} {
		require.NotRegexp(t, "(path|query)-token", viewer.Get(path).Want(200).Body, path)
	}
}

func TestAWebhookThatLimitsItsRateCatchesUp(t *testing.T) {
	t.Parallel()
	k := newHook(t, "")
	k.c.Send(http.MethodPatch, "/v1/external-connectors/"+k.made.ID.String(), `{"settings": {"events": ""}}`).Want(200)
	k.take()
	calls := 0
	k.mu.Lock()
	k.answer = func(w http.ResponseWriter, _ string) {
		if calls++; calls%2 == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	k.mu.Unlock()
	putNotes(k.Hub, k.A, "one")
	for range 3 {
		k.retry()
	}
	require.EqualValues(t, "up_to_date", k.state().State)
	require.Equal(t, 1, k.Count("events WHERE type = 'connection.failing'"))
}

func TestWebhookIsRetriedForDaysAndThenStops(t *testing.T) {
	t.Parallel()
	k := newHook(t, "")
	k.refuse("", 503, "Retry-After", "600")
	putNotes(k.Hub, k.A, "one", "two")
	for i, minutes := range []int{10, 10, 30, 120, 300, 600, 840, 1200, 1440} {
		require.EqualValues(t, "retrying", k.state().State, i)
		require.InDelta(t, minutes, k.retry().Minutes(), 1)
	}
	got := k.take()
	require.Len(t, got, 10)
	for _, d := range got {
		require.Equal(t, got[0].Header.Get("Webhook-Id"), d.Header.Get("Webhook-Id"))
	}
	require.EqualValues(t, "stopped", k.state().State)
	require.Equal(t, 2, k.Count("events WHERE type = 'connection.failing'"), "at the first failure, and at the stop")
	require.Contains(t, k.SignIn(k.A.Admin).Get("/").Body, "Destination stopped")
	k.refuse("", 200)
	k.Advance(48 * time.Hour)
	require.Empty(t, k.texts())

	require.Empty(t, hub.JSON[api.Destination](k.post("destinations", "resume", "").Want(200)).Problem)
	require.Equal(t, "one two", k.texts())
	require.EqualValues(t, "up_to_date", k.state().State)
	require.Equal(t, 1, k.Count("events WHERE type = 'connection.recovered'"))

	since := k.Now()
	k.refuse("", 307, "Location", "/elsewhere")
	putNotes(k.Hub, k.A, "three")
	require.Contains(t, k.state().Problem, "redirects")
	k.refuse("", 410)
	k.retry()
	require.EqualValues(t, "stopped", k.state().State)
	require.Equal(t, "three three", k.texts())

	k.refuse("", 200)
	k.post("destinations", "replay", `{"from": "2099-01-01T00:00:00Z"}`).Want(422)
	k.post("destinations", "replay", `{"from": "`+since.Format(time.RFC3339)+`"}`).Want(200)
	require.Equal(t, "three", k.texts())
	k.post("destinations", "replay", `{"from": "2026-01-01T00:00:00Z"}`).Want(200)
	require.Equal(t, "one two three", k.texts())
}

func TestWebhookRefusalsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	k := newHook(t, `.data.text != "odd" or error("no such site")`)
	for _, status := range []int{422, 500} {
		k.refuse(`"bad"`, status)
		putNotes(k.Hub, k.A, "bad", "good")
		for k.state().State == "retrying" {
			k.retry()
		}
		require.Equal(t, "bad bad bad bad bad bad good", k.texts())
		require.Equal(t, status/500, k.Count("events WHERE type = 'connection.failing'"), "a refusal is no outage")
	}
	putNotes(k.Hub, k.A, "odd", "even")
	require.Equal(t, "even", k.texts())

	letters := hub.All[api.DeadLetter](k.c, "/v1/dead-letters?state=open")
	require.Len(t, letters, 3)
	require.Contains(t, letters[0].Cause, "no such site")
	refused := "/v1/dead-letters/" + letters[2].ID.String()
	detail := hub.JSON[api.DeadLetterDetail](k.c.Get(refused).Want(200))
	require.Equal(t, `the endpoint refused the event (HTTP 422) 6 {"text":"bad"}`, fmt.Sprint(detail.Cause, " ", detail.Attempts, " ", detail.Payload))

	k.refuse("", 200)
	k.c.Send(http.MethodPost, refused+"/replay", "").Want(200)
	require.Equal(t, "bad", k.texts())
	k.c.Send(http.MethodPost, refused+"/discard", "").Want(409)
	k.c.Send(http.MethodPost, "/v1/dead-letters/discard", `{}`).Want(422)
	require.JSONEq(t, `{"count": 0}`, k.c.Send(http.MethodPost, "/v1/dead-letters/discard", `{"ids": []}`).Body)
	require.JSONEq(t, `{"count": 1}`, k.c.Send(http.MethodPost, "/v1/dead-letters/discard", `{"all": true, "cause": "SUCH site"}`).Body)
	require.JSONEq(t, `{"count": 1}`, k.c.Send(http.MethodPost, "/v1/dead-letters/replay", `{"all": true}`).Body)
	require.Equal(t, "bad", k.texts())
	require.Zero(t, k.state().DeadLetters)
}

func TestDestinationsInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	b := signedInBrowser(t, h)
	b.Click("Destinations")
	b.Click("New webhook")
	b.Fill("Name", "CRM")
	b.Fill("URL", h.SandboxURL.String()+"/webhook/status/410")
	b.Eval(`document.querySelector('[value="connection.changed"]').click()`)
	b.Audit("webhook-form")
	b.Click("Save")
	b.WaitText("Copy the signing secret now")
	secret := b.Text(".copy-field code")
	b.Audit("webhook-secret")
	b.Click("Continue")
	b.WaitText("Rotate secret")
	require.NotContains(t, b.Text("main"), "Run now")
	require.Contains(t, b.Text("main"), "connection.changed")
	b.Audit("webhook-connection")

	helpdesk := addDeadLetters(h, "Helpdesk", 4)
	require.True(t, slices.ContainsFunc(h.Sandbox.Receiver.Deliveries(), func(d receiver.Delivery) bool { return signedWith(t, secret, d) }))
	b.Click("Destinations")
	b.WaitText("Stopped")
	b.Audit("destinations")
	b.Click("Dashboard")
	b.WaitText("4 dead letters")
	b.Audit("dashboard-delivery")
	b.Click("CRM")
	b.WaitText("Latest attempts")
	b.Audit("destination")
	mend := connection.Edit{Values: connection.Values{"url": h.SandboxURL.String() + "/webhook/ok"}}
	_, err := h.Connections.Update(t.Context(), h.A.ID, helpdesk, mend)
	require.NoError(t, err)
	b.Click("Resume")
	b.WaitText("Delivery goes on")
	b.Eval(`document.querySelector('[name=from]').value = '2026-11-01T00:00'`)
	b.Click("Replay events")
	b.WaitText("The replay has started")

	b.Open(h.PublicURL + "/dead-letters")
	b.Audit("dead-letters")
	b.Check("Tick note")
	b.Click("Discard ticked")
	b.WaitText("Dead letters discarded: 1.")
	b.Click("note")
	b.WaitText("<i>desk</i>")
	b.Audit("dead-letter")
	b.Click("Replay")
	b.WaitText("Replayed")
	b.Click("Dead letters")
	b.Click("Replay all that match")
	b.WaitText("Dead letters queued for a replay: 2.")
	h.Settle()
	require.Equal(t, 3, h.Count("dead_letters WHERE state = 'replayed'"))
}
