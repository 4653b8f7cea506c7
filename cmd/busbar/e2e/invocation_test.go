package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/tennet"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const (
	settlement  = `"systemId": "api-tennet-eu", "resourcePath": "v1/settlement-prices"`
	eachMorning = `{"name": "Mornings", "cron": "30 10 * * *", "timeZone": "Europe/Amsterdam", "range": "yesterday", ` + settlement + `}`
)

func init() {
	const anInvocation, aSchedule = "SELECT id FROM invocations WHERE tenant_id = ?", "SELECT id FROM schedules WHERE tenant_id = ?"
	maps.Copy(rules, map[string]rule{
		"GET /invocations":                {access: member},
		"GET /invocations/new":            {access: admin},
		"POST /invocations":               {access: admin},
		"GET /invocations/:id":            {access: member, record: anInvocation},
		"POST /invocations/:id/cancel":    {access: admin, record: anInvocation},
		"POST /invocations/:id/again":     {access: admin, record: anInvocation},
		"GET /schedules":                  {access: member},
		"GET /schedules/new":              {access: admin},
		"POST /schedules":                 {access: admin},
		"GET /schedules/:id":              {access: member, record: aSchedule},
		"GET /schedules/:id/edit":         {access: admin, record: aSchedule},
		"POST /schedules/:id":             {access: admin, record: aSchedule},
		"POST /schedules/:id/delete":      {access: admin, record: aSchedule},
		"GET /v1/invocations":             {access: readKey},
		"POST /v1/invocations":            {access: writeKey},
		"GET /v1/invocations/:id":         {access: readKey, record: anInvocation},
		"POST /v1/invocations/:id/cancel": {access: writeKey, record: anInvocation},
		"POST /v1/invocations/:id/again":  {access: writeKey, record: anInvocation},
		"GET /v1/schedules":               {access: readKey},
		"POST /v1/schedules":              {access: writeKey},
		"GET /v1/schedules/:id":           {access: readKey, record: aSchedule},
		"PUT /v1/schedules/:id":           {access: writeKey, record: aSchedule, body: eachMorning},
		"DELETE /v1/schedules/:id":        {access: writeKey, record: aSchedule},
	})
}

func connectToTenneT(owner hub.Tenant) {
	owner.Connect(tennet.Production, "TenneT", connection.Values{"apiKey": tennet.ProductionKey})
}

func addInvocation(t *testing.T, h *hub.Hub) {
	t.Helper()
	connectToTenneT(h.A)
	startInvocation(h.API(h.A.Key), settlement+dates("2026-11-01", "2026-11-02"))
	h.API(h.A.Key).Send(http.MethodPost, "/v1/schedules", eachMorning).Want(http.StatusCreated)
}

func dates(from, to string) string {
	return fmt.Sprintf(`, "params": {"date_from": %q, "date_to": %q}`, from, to)
}

// startInvocation returns the address of the new invocation.
func startInvocation(c *hub.Client, members string) string {
	return "/v1/invocations/" + hub.JSON[api.Invocation](c.Send(http.MethodPost, "/v1/invocations", "{"+members+"}").Want(http.StatusAccepted)).ID.String()
}

// followInvocation skips the waits of up to an hour, and returns the invocation once it has ended or waits longer.
func followInvocation(h *hub.Hub, c *hub.Client, address string) api.InvocationWithFiles {
	for {
		h.Settle()
		v := hub.JSON[api.InvocationWithFiles](c.Get(address).Want(http.StatusOK))
		wait := v.ResumesAt.Sub(h.Now())
		if !v.EndedAt.IsZero() || wait > time.Hour {
			return v
		}
		h.Skip(max(wait, 0))
	}
}

func addReplica(t *testing.T, h *hub.Hub, change ...func(*app.Options)) *app.App {
	t.Helper()
	options := h.Options
	var err error
	options.DB, err = postgres.Open(t.Context(), h.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(options.DB.Close)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	options.LocalURL = "http://" + listener.Addr().String()
	for _, fn := range change {
		fn(&options)
	}
	replica, err := app.New(t.Context(), options)
	require.NoError(t, err)
	stopped := make(chan error)
	go func() { stopped <- replica.Run(t.Context(), listener) }()
	t.Cleanup(func() { require.NoError(t, <-stopped) })
	return replica
}

func TestInvocationsTakeISODatesAndKeepTheirTrace(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.Connect(tennet.Acceptance, "TenneT", connection.Values{"apiKey": tennet.AcceptanceKey})
	c := h.API(h.A.Key)
	const python = "2006-01-02T15:04:05.000000"
	now := h.Now()
	for path, params := range map[string]string{
		"reconciliation-prices": dates("2024-01-01T00:00:00", "2024-02-01T00:00:00"),
		"settlement-prices":     dates(now.Format(python), now.Add(time.Hour).Format(python)),
		"balance-delta":         dates(now.Format(python), now.AddDate(0, 0, 1).Format(python)),
	} {
		v := followInvocation(h, c, startInvocation(c, fmt.Sprintf(
			`"systemId": "api-dev-tennet-eu", "resourcePath": "v1/%s", "traceId": "trace-%[1]s", "tags": ["mine"], "payloadType": "application/json"%s`, path, params)))
		require.Equal(t, invocation.Succeeded, v.Status, v.Cause)
		require.Len(t, v.Files, 1)
		assert.Equal(t, file.Ingested, v.Files[0].State)
		assert.Contains(t, v.Files[0].Tags, "mine")
		assert.Len(t, hub.All[api.Invocation](c, "/v1/invocations?traceId=trace-"+path), 1)
		assert.Len(t, hub.All[api.Call](c, "/v1/calls?traceId=trace-"+path), 1)
		assert.Contains(t, h.Logs.String(), "trace=trace-"+path)
	}
	assert.NotContains(t, h.Dump()+h.Seen.String()+h.Logs.String(), tennet.AcceptanceKey)
}

func TestBackfillFromTwoReplicasKeepsTheQuota(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	replica := addReplica(t, h)
	connectToTenneT(h.A)
	connectToTenneT(h.B) // with the same key
	a, b := h.API(h.A.Key), h.API(h.B.Key)

	year := startInvocation(a, settlement+dates("2025-01-01", "2026-01-01"))
	started, err := replica.Invocations.Start(t.Context(), h.B.ID, invocation.Request{
		SystemID: tennet.Production, ResourcePath: "v1/settlement-prices", Params: map[string]string{"date_from": "2027-01-01", "date_to": "2027-03-01"},
	})
	require.NoError(t, err)
	v := followInvocation(h, a, year)
	require.Equal(t, invocation.Succeeded, v.Status, v.Cause)
	require.Len(t, v.Files, 12)
	require.Equal(t, invocation.Succeeded, followInvocation(h, b, "/v1/invocations/"+started.ID.String()).Status)

	long := startInvocation(b, settlement+dates("2028-01-01", "2030-01-01"))
	v = followInvocation(h, b, long)
	require.Equal(t, []int{11, 24}, []int{v.CallsDone, v.Calls})
	assert.Contains(t, v.Cause, "25 calls a day")
	assert.WithinDuration(t, hub.Epoch.Add(24*time.Hour), v.ResumesAt, 5*time.Minute)
	assert.Zero(t, h.Count("connections WHERE failure <> ''"))
	h.Skip(v.ResumesAt.Sub(h.Now()))
	ended := followInvocation(h, b, long)
	require.Equal(t, invocation.Succeeded, ended.Status, ended.Cause)
	assert.WithinDuration(t, v.FinishesAt, ended.EndedAt, time.Minute)
	assert.Len(t, h.Sandbox.Requests(tennet.Production), 38)
	assert.Zero(t, h.Sandbox.TenneT.Refused())
}

func TestInvocationsStayWithinTheirSystem(t *testing.T) {
	t.Parallel()
	var strayed atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	t.Cleanup(other.Close)
	large := strings.Repeat("0123456789", 300_000)
	system := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path, inside := strings.CutPrefix(r.URL.Path, "/base/"); {
		case !inside:
			strayed.Add(1)
		case path == "go":
			w.Header().Set("Location", r.FormValue("to"))
			w.WriteHeader(http.StatusFound)
		case path == "echo":
			body, _ := io.ReadAll(r.Body)
			_, _ = fmt.Fprintln(w, r.Method, r.Header.Get("Content-Type"), r.Header.Get("Accept"), r.Header.Get("Custom"), r.URL.RawQuery, string(body))
		default:
			_, _ = io.WriteString(w, large)
		}
	}))
	t.Cleanup(system.Close)
	h := hub.New(t, func(o *app.Options) {
		o.AllowAddress = []string{system.Listener.Addr().String(), other.Listener.Addr().String()}
	})
	_, err := h.Connections.AddProvider(t.Context(), `{id: own, name: Own, category: open-data, urls: {api: "`+system.URL+`/base"},
 auth: {type: api-key, header: X-Door}, resources: [{path: /echo, method: POST}, {path: /small, maxReplyBytes: 1000000}, {path: /rare, quotas: [{calls: 5, per: 24h}]}]}`)
	require.NoError(t, err)
	id := h.A.Connect("own", "Own", connection.Values{"apiKey": "door-key"})
	connectToTenneT(h.A)
	c := h.API(h.A.Key)

	refused := func(field, members string) {
		reply := c.Send(http.MethodPost, "/v1/invocations", "{"+members+"}").Want(http.StatusUnprocessableEntity)
		assert.Contains(t, reply.Body, `"location":"`+field+`"`, members)
	}
	for _, path := range []string{
		"../x", "a/../../x", "%2e%2e/x", "%252e%252e/x", "a%2f..%2f..", "..;/x", `..\x`, "..%5cx", "．．/x", "a?b", "a%0d%0a", other.URL, other.URL[len("http:"):],
	} {
		refused("resourcePath", fmt.Sprintf(`"systemId": "own", "resourcePath": %q`, path))
	}
	const echo = `"systemId": "own", "resourcePath": "echo"`
	for _, name := range []string{"x-DOOR", "AUTHORIZATION", "X-Api-Key", "Cookie", "Host", "Transfer-Encoding", "X-Forwarded-Host", "a b"} {
		refused("headers", echo+`, "headers": {"`+name+`": "x"}`)
	}
	refused("params", echo+`, "params": {"API_KEY": "x"}`)
	refused("params", echo+`, "params": {"_method": "DELETE"}`)
	refused("accept", echo+`, "accept": "text/html"`)
	refused("payloadType", echo+`, "payloadType": "unheard-of"`)
	refused("params.date_to", settlement+dates("2025-02-01", "2025-01-01"))
	for _, name := range []string{"nobody", "us-green-button", h.A.Utility.String(), h.B.Utility.String()} {
		refused("systemId", `"systemId": "`+name+`", "resourcePath": "x"`)
	}

	run := func(members string) api.InvocationWithFiles {
		return followInvocation(h, c, startInvocation(c, members))
	}
	redirected := func(to string) api.InvocationWithFiles {
		return run(`"systemId": "own", "resourcePath": "go", "params": {"to": "` + to + `"}`)
	}
	for _, to := range []string{other.URL + "/base/x", "/outside", "/base-two/x", "/base/%2e%2e/x"} {
		assert.Contains(t, redirected(to).Cause, "redirects to", to)
	}
	assert.Zero(t, strayed.Load())
	stored := func(v api.InvocationWithFiles, want string) {
		require.Len(t, v.Files, 1, v.Cause)
		sum := sha256.Sum256([]byte(want))
		assert.Equal(t, 1, h.Count("files WHERE id = ? AND sha256 = ?", v.Files[0].ID, hex.EncodeToString(sum[:])), "%.100s", want)
		assert.Equal(t, file.OnlyStored, v.Files[0].State)
	}
	stored(redirected("/base/large"), large)
	assert.Equal(t, 1, h.Count("calls WHERE reply_size = ? AND length(reply) < 9000", len(large)))
	stored(run(echo+`, "data": "hi", "accept": "text/csv", "headers": {"custom": "v"}, "params": {"q": "a&b"}`), "POST application/json text/csv v q=a%26b hi\n")
	assert.Contains(t, run(`"systemId": "own", "resourcePath": "small"`).Cause, "larger than the limit")

	// Background work leaves the fifth call of the day to others.
	target, err := h.Connections.Open(t.Context(), h.A.ID, id)
	require.NoError(t, err)
	reserve := func(allowances []connection.Allowance) bool {
		_, err := h.Connections.Reserve(t.Context(), target, allowances)
		return !connection.FailureOf(err).Waiting()
	}
	rare, once := target.Provider.Allowances([]string{"rare"}), []connection.Allowance{{Key: "query", Quotas: []connection.Quota{{Calls: 1, Per: time.Hour}}}}
	target.Background = true
	assert.Equal(t, []bool{true, true, true, true, false}, []bool{reserve(rare), reserve(rare), reserve(rare), reserve(rare), reserve(rare)})
	target.Background = false
	assert.Equal(t, []bool{true, false, true, false}, []bool{reserve(rare), reserve(rare), reserve(once), reserve(once)})
}

const ownKey = "own-key/0123456789"

// hubWithSystem connects tenant A to a server of the test's own, as the system "own" with these resources.
func hubWithSystem(t *testing.T, resources string, serve http.HandlerFunc, change ...func(*app.Options)) *hub.Hub {
	t.Helper()
	system := httptest.NewServer(serve)
	t.Cleanup(system.Close)
	h := hub.New(t, append(change, func(o *app.Options) { o.AllowAddress = []string{system.Listener.Addr().String()} })...)
	_, err := h.Connections.AddProvider(t.Context(), `{id: own, name: Own, category: open-data, urls: {api: "`+system.URL+`/base"},
 auth: {type: api-key, query: door}, resources: [{path: /plain}, `+resources+`]}`)
	require.NoError(t, err)
	h.A.Connect("own", "Own", connection.Values{"apiKey": ownKey})
	return h
}

func invokeOwn(h *hub.Hub, path string) api.InvocationWithFiles {
	c := h.API(h.A.Key)
	return followInvocation(h, c, startInvocation(c, fmt.Sprintf(`"systemId": "own", "resourcePath": %q`, path)))
}

func TestAReplyThatRepeatsACredentialIsNotStored(t *testing.T) {
	t.Parallel()
	h := hubWithSystem(t, "", func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/base/link":
			_, _ = fmt.Fprintf(w, `{"next": %q}`, r.URL)
		case "/base/late": // across the end of the head, which is read on its own
			_, _ = io.WriteString(w, strings.Repeat("a", 64<<10-5)+ownKey)
		default:
			http.Error(w, ownKey, http.StatusUnauthorized)
		}
	})
	for path, cause := range map[string]string{"link": "repeats the connection's credentials", "late": "repeats the connection's credentials", "refused": "HTTP 401"} {
		v := invokeOwn(h, path)
		assert.Equal(t, invocation.Failed, v.Status, path)
		assert.Contains(t, v.Cause, cause, path)
	}
	assert.Zero(t, h.Count("files"))
	assert.NotContains(t, h.Dump()+h.Seen.String()+h.Logs.String(), "own-key")
}

func TestRedirectsAndOtherSpellingsKeepTheQuota(t *testing.T) {
	t.Parallel()
	var rare atomic.Int32
	h := hubWithSystem(t, "{path: /rare, quotas: [{calls: 1, per: 1s}, {calls: 2, per: 24h}]}", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/base/rare") {
			rare.Add(1)
		}
		if r.URL.Path != "/base/rare/" {
			http.Redirect(w, r, "/base/rare/", http.StatusFound)
		}
	})
	v := invokeOwn(h, "rare")
	require.Equal(t, invocation.Succeeded, v.Status, v.Cause)
	assert.Equal(t, 1, h.Count("calls"), "the redirect sat out the second")
	for _, path := range []string{"moved", "rare;v=1", "rare."} {
		v = invokeOwn(h, path)
		assert.Contains(t, v.Cause, "2 calls a day is used up", path)
		assert.WithinDuration(t, h.Now().Add(24*time.Hour), v.ResumesAt, 5*time.Minute, path)
	}
	assert.EqualValues(t, 2, rare.Load())
	assert.Zero(t, h.Count("connections WHERE failure <> ''"))
}

func TestARangeInTheRepeatedHourIsWidened(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	connectToTenneT(h.A)
	c := h.API(h.A.Key)
	v := followInvocation(h, c, startInvocation(c, settlement+dates("2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00")))
	require.Equal(t, invocation.Succeeded, v.Status, v.Cause)
	assert.Equal(t, 1, h.Count("calls WHERE url LIKE '%date_from=25-10-2026+01_3A00%date_to=25-10-2026+03_3A00%'"))
	assert.Contains(t, v.Files[0].Outcome, " new")
}

func TestAPermissionWaitsForQuotaWithoutFailing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	provider, err := h.Connections.Provider(t.Context(), "us-green-button")
	require.NoError(t, err)
	_, err = h.Connections.EditProvider(t.Context(), provider.ID, provider.Source+"\nquotas: [{calls: 3, per: 10m}]\n")
	require.NoError(t, err)
	h.Settle()
	r := h.A.Ask(hub.Spec("2026-06-01", "2026-10-31")).Accept("house")
	calls := func() int { return h.Count("calls WHERE connection_id = ?", h.A.Utility) }
	waits, before := 0, 0
	for p := r.Load(); p.Status != permission.Fulfilled; p = r.Load() {
		waits++
		require.Less(t, waits, 10, p.Status)
		made := calls()
		require.Contains(t, []int{2, 3}, made-before, "a backfill leaves part of the quota to first data")
		before = made
		require.Zero(t, p.Failures, p.Problem)
		require.WithinDuration(t, h.Now().Add(10*time.Minute), p.DueAt, time.Minute)
		h.Advance(9 * time.Minute)
		require.Equal(t, made, calls(), "no call is made early")
		h.Advance(2 * time.Minute)
	}
	assert.Positive(t, waits)
	assert.Zero(t, h.Count("calls WHERE outcome <> 'succeeded'")+h.Count("connections WHERE failure <> ''"))
}

func TestARunWaitsForQuotaWithoutFailing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	p, err := h.Connections.Provider(t.Context(), "ote-electricity")
	require.NoError(t, err)
	_, err = h.Connections.EditProvider(t.Context(), p.ID, p.Source+"\nquotas: [{calls: 1, per: 1h}]\n")
	require.NoError(t, err)
	id := h.Installation().Connect(p.ID, "OTE", connection.Values{"history": "P3M"})
	for calls := 1; calls <= 2; calls++ {
		h.Advance(time.Minute)
		require.Equal(t, calls, h.Count("calls WHERE connection_id = ?", id))
		require.Equal(t, 1, h.Count("connections WHERE id = ? AND running AND failures = 0 AND failure = ''", id))
		h.Advance(61 * time.Minute)
	}
}

func TestSchedulesCatchUpOnceAcrossReplicas(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	replica := addReplica(t, h)
	connectToTenneT(h.A)
	c := h.API(h.A.Key)
	for _, cron := range []string{"", "61 * * * *", "0 0 30 2 *", "TZ=UTC", "@every 1s"} {
		reply := c.Send(http.MethodPost, "/v1/schedules", strings.Replace(eachMorning, "30 10 * * *", cron, 1)).Want(http.StatusUnprocessableEntity)
		assert.Contains(t, reply.Body, `"location":"cron"`)
	}
	s := hub.JSON[api.Schedule](c.Send(http.MethodPost, "/v1/schedules", eachMorning).Want(http.StatusCreated))
	assert.Equal(t, time.Date(2026, 11, 11, 9, 30, 0, 0, time.UTC), s.NextRuns[0].At)

	h.Skip(72 * time.Hour)
	swept := make(chan error)
	go func() { swept <- replica.Invocations.Sweep(t.Context()) }()
	require.NoError(t, h.Invocations.Sweep(t.Context()))
	require.NoError(t, <-swept)
	var asked []string
	for _, v := range hub.All[api.Invocation](c, "/v1/invocations?scheduleId="+s.ID.String()) {
		asked = append(asked, v.Params["date_from"])
		assert.Equal(t, invocation.Succeeded, followInvocation(h, c, "/v1/invocations/"+v.ID.String()).Status)
	}
	assert.Equal(t, []string{"2026-11-12T00:00:00+01:00", "2026-11-11T00:00:00+01:00", "2026-11-10T00:00:00+01:00"}, asked)

	c.Send(http.MethodPut, "/v1/schedules/"+s.ID.String(), `{"enabled": false,`+eachMorning[1:]).Want(http.StatusOK)
	h.Advance(48 * time.Hour)
	c.Send(http.MethodPut, "/v1/schedules/"+s.ID.String(), eachMorning).Want(http.StatusOK)
	h.Settle()
	assert.Equal(t, 3, h.Count("invocations"))
	h.Skip(60 * 24 * time.Hour)
	require.NoError(t, h.Invocations.Sweep(t.Context()))
	assert.Equal(t, 53, h.Count("invocations"))
	assert.Contains(t, c.Get("/v1/schedules").Body, "10 missed runs")
}

func TestInvocationsInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	connectToTenneT(h.A)
	b := signedInBrowser(t, h)
	b.ExpectStatus(http.StatusUnprocessableEntity)

	b.Click("Invocations")
	b.Click("New invocation")
	b.Fill("Resource path", "v1/balance-delta-high-res")
	b.Fill("Parameters", "date_from=2027-01-05\ndate_to=2027-01-01")
	b.Click("Start")
	b.WaitText("Must be after date_from")
	b.Audit("invocation-form")
	b.Fill("Parameters", "date_from=2027-01-01\ndate_to=2027-01-05")
	b.Click("Start")
	b.WaitText("8 calls a day is used up")
	b.Audit("invocation")
	c, address := h.API(h.A.Key), "/v1"+b.URL()[strings.Index(b.URL(), "/invocations/"):]
	c.Send(http.MethodPost, address+"/cancel", "").Want(http.StatusOK)
	c.Send(http.MethodPost, address+"/cancel", "").Want(http.StatusConflict)
	b.WaitText("Run the rest")
	b.Click("Run the rest")
	b.WaitText("0 of 16")

	b.Click("Schedules")
	b.Click("New schedule")
	b.Fill("Name", "Mornings")
	b.Fill("Resource path", "v1/settlement-prices")
	b.Select("Range", "Yesterday")
	b.Click("Save")
	b.Click("Edit")
	b.Fill("Time zone", "Europe/Amsterdam")
	b.Click("Save")
	b.WaitText("Next runs")
	b.Audit("schedule")
}
