package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/operations"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// newCluster starts a worker, which it returns, and two web processes that take turns behind a proxy at the public URL.
func newCluster(t *testing.T) *hub.Hub {
	t.Helper()
	var loopback config.Network
	require.NoError(t, loopback.UnmarshalText([]byte("127.0.0.1")))
	var webs [2]*url.URL
	var turn atomic.Int64
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{Transport: &http.Transport{DisableKeepAlives: true}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(webs[turn.Add(1)%2])
		r.Out.Host, r.Out.Header["X-Forwarded-For"] = r.In.Host, r.In.Header["X-Forwarded-For"]
		r.SetXForwarded()
	}})
	t.Cleanup(proxy.Close)
	h := hub.New(t, func(o *app.Options) { o.Role, o.PublicURL = config.Worker, "http://"+proxy.Listener.Addr().String() })
	for i := range webs {
		web := addReplica(t, h, func(o *app.Options) { o.Role, o.TrustedProxies = config.Web, []config.Network{loopback} })
		var err error
		webs[i], err = url.Parse(web.LocalURL)
		require.NoError(t, err)
	}
	proxy.Start()
	return h
}

func TestWebAndWorkerProcessesBehindAProxy(t *testing.T) {
	t.Parallel()
	h := newCluster(t)
	client := func(key string) *hub.Client { return hub.NewClient(t, h.PublicURL, key) }

	t.Log("a worker answers only the health checks")
	h.Visitor().Get("/healthz").Want(http.StatusOK)
	h.Visitor().Get("/readyz").Want(http.StatusOK)
	h.Visitor().Get("/sign-in").Want(http.StatusNotFound)
	var roles []string
	for _, p := range hub.JSON[operations.Workload](client(h.Installation().Key).Get("/v1/jobs").Want(http.StatusOK)).Processes {
		roles = append(roles, p.Role)
	}
	require.Contains(t, roles, "worker")

	t.Log("a session and its end hold on both")
	user := client("")
	user.Form("/sign-in", "email", h.A.Admin, "password", hub.Password).Want(http.StatusSeeOther)
	for range 2 {
		user.Get("/permissions").Want(http.StatusOK)
	}
	user.Form("/sign-out").Want(http.StatusSeeOther)
	for range 2 {
		user.Get("/permissions").Want(http.StatusSeeOther)
	}

	t.Log("a consent hops between them, its callback waits for the worker, and a stream shows what the worker wrote")
	reply := client("").Send(http.MethodPost, greenButtonRequests, requestFor(h.A.AddNeed(hub.Spec("-P3D", "-P2D")))).Want(http.StatusCreated)
	made := hub.JSON[publicRequest](reply)
	next := followStatuses(t, h.PublicURL+reply.Header.Get("Location"), made.BearerToken, "")
	first, _ := next()
	require.Equal(t, permission.Created, first.Status)
	callback, err := demo.Customer{}.Decide(t.Context(), made.RedirectURI, allow)
	require.NoError(t, err)
	require.Equal(t, "OK", h.Callback(callback))
	for _, want := range []permission.Status{permission.Validated, permission.Sent, permission.Accepted, permission.Fulfilled} {
		message, _ := next()
		require.Equal(t, want, message.Status)
	}
	require.Equal(t, permission.Fulfilled, h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house").Load().Status, "by a consent link too")

	t.Log("the worker stores what is pushed to them")
	gateway := client(h.A.Key)
	gateway.Send(http.MethodPost, "/v1/data-sources", `{"key": "gw"}`).Want(http.StatusCreated)
	receipt := gateway.Send(http.MethodPost, "/trends", `[{"source": "gw", "device": "main", "quantity": "active_energy", "unit": "kWh",
		"kind": "interval", "resolution": "PT15M", "values": [{"ts": "2026-11-01T00:00:00Z", "v": 1}]}]`).Want(http.StatusAccepted).Header.Get("Location")
	h.Settle()
	require.Contains(t, gateway.Get(receipt).Want(http.StatusOK).Body, `"stored":1`)
}

func TestALimitHoldsAcrossReplicasForTheClientsOwnAddress(t *testing.T) {
	t.Parallel()
	h := newCluster(t)
	signIn := func(base, forwardedFor, password string) hub.Reply {
		c := hub.NewClient(t, base, "")
		c.Header.Set("X-Forwarded-For", forwardedFor)
		return c.Form("/sign-in", "email", h.A.Admin, "password", password)
	}
	for range 5 {
		signIn(h.PublicURL, "192.0.2.1", "mistyped").Want(http.StatusUnprocessableEntity)
	}
	signIn(h.PublicURL, "192.0.2.1", hub.Password).Want(http.StatusTooManyRequests)
	signIn(h.PublicURL, "192.0.2.2, 192.0.2.1", hub.Password).Want(http.StatusTooManyRequests) // 192.0.2.1 is no trusted proxy
	signIn(h.PublicURL, "192.0.2.2", hub.Password).Want(http.StatusSeeOther)

	direct := addReplica(t, h, func(o *app.Options) { o.Role = config.Web })
	signIn(direct.LocalURL, "192.0.2.1", hub.Password).Want(http.StatusSeeOther) // without a trusted proxy the header counts for nothing

	require.Eventually(t, func() bool { return h.Count("processes WHERE role = 'web'") == 3 }, time.Minute, 20*time.Millisecond)
	other := h.Options
	var err error
	other.Key, err = secret.ParseKey(secret.NewKeyText())
	require.NoError(t, err)
	_, err = app.New(t.Context(), other)
	require.ErrorIs(t, err, connection.ErrWrongKey)
}
