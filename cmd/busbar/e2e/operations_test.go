package e2e

import (
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/tennet"
	"github.com/busbar-energy/busbar/domain/operations"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /jobs":            {access: operator},
		"POST /jobs/interrupt": {access: operator},
		"GET /v1/jobs":         {access: operatorKey},
	})
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	h := hub.New(t, func(o *app.Options) { o.MetricsListener = listener })
	r := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	c := h.API(h.B.Key)
	c.Get("/v1/permissions/" + r.ID.String()).Want(http.StatusNotFound)
	c.Get("/metrics").Want(http.StatusNotFound)
	c.Send("MISTYPED", "/mistyped", "")
	c.Send(http.MethodPost, "/trends", `[{"source": "unknown", "device": "main", "quantity": "active_energy", "unit": "kWh",
		"kind": "interval", "resolution": "PT15M", "values": [{"ts": "2026-11-01T00:00:00Z", "v": 1}]}]`).Want(http.StatusAccepted)
	h.Settle()

	text := hub.NewClient(t, "http://"+listener.Addr().String(), "").Get("/metrics").Want(http.StatusOK).Body
	for line := range strings.Lines(`busbar_http_request_duration_seconds_count{method="GET",route="/v1/permissions/:id",status="404"} 1
		busbar_http_request_duration_seconds_count{method="POST",route="/trends",status="202"} 1
		busbar_call_duration_seconds_count{outcome="succeeded",provider="us-green-button"}
		busbar_jobs{queue="consent",state="completed"}
		busbar_backlog{kind="permissions"} 0
		busbar_backlog{kind="parked_values"} 1
		busbar_backlog_age_seconds{kind="parked_values"}
		busbar_failing_connections{provider="us-green-button"} 0
		busbar_processes{role="all"} 1
		busbar_database_up 1
		busbar_pool_max_connections
		go_goroutines`) {
		require.Contains(t, text, strings.TrimSpace(line))
	}
	require.NotContains(t, strings.ToLower(text), "mistyped")
	require.NotContains(t, text, r.ID.String())
}

func TestTheOperatorSeesAndInterruptsJobs(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	connectToTenneT(h.B)
	h.Settle()
	h.Fault(tennet.Production, sandbox.Fault{Mode: sandbox.Hang, Times: 1})
	address := startInvocation(h.API(h.B.Key), settlement+dates("2026-11-01", "2026-11-02"))
	require.Eventually(t, func() bool { return len(h.Sandbox.Requests(tennet.Production)) > 0 }, time.Minute, 20*time.Millisecond)
	_, err := h.DB.ExecContext(t.Context(), `
		INSERT INTO river_job (kind, args, max_attempts, state, attempted_at, finalized_at, errors)
		VALUES ('prune', '{}', 1, 'discarded', now(), now(), ARRAY['{"error": "prune calls: the disk is full"}'::jsonb])`)
	require.NoError(t, err)

	work := hub.JSON[operations.Workload](h.API(h.Installation().Key).Get("/v1/jobs").Want(http.StatusOK))
	require.Equal(t, "prune calls: the disk is full", work.Failed[0].Error)
	var hung operations.Job
	for _, job := range work.Running {
		if "/v1/invocations/"+job.Subject == address {
			hung = job
		}
	}
	require.Equal(t, "Beta Energy", hung.Tenant)

	user := h.SignIn(h.A.Admin)
	require.Contains(t, user.Get("/jobs").Want(http.StatusOK).Body, hung.Subject)
	user.Form("/jobs/interrupt", "job", "999999").Want(http.StatusNotFound)
	user.Form("/jobs/interrupt", "job", strconv.FormatInt(hung.ID, 10)).Want(http.StatusSeeOther)
	require.EqualValues(t, "succeeded", followInvocation(h, h.API(h.B.Key), address).Status, "its step starts again")
	require.Eventually(t, func() bool { return h.Count("river_job WHERE id = ? AND state = 'cancelled'", hung.ID) == 1 }, 20*time.Second, 20*time.Millisecond)

	b := signedInBrowser(t, h)
	b.Click("Jobs")
	b.WaitText("the disk is full")
	b.Audit("jobs")
}

func TestLinksGoOnceTheyHaveNoUse(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	share := func(r hub.Request) string {
		link, err := h.Permissions.SharingLink(t.Context(), h.A.ID, r.Load().Customer)
		require.NoError(t, err)
		return link
	}
	ended := share(h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house"))
	active := share(h.A.Ask(hub.Spec("P200D", "P300D")).Accept("house"))
	pruneAfter := func(days time.Duration) {
		h.Skip(days * 24 * time.Hour)
		require.NoError(t, h.Permissions.Prune(t.Context()))
	}
	pruneAfter(89)
	h.Visitor().Get(ended).Want(http.StatusOK)
	require.Equal(t, 2, h.Count("consent_links"))
	pruneAfter(60)
	h.Visitor().Get(ended).Want(http.StatusNotFound)
	h.Visitor().Get(active).Want(http.StatusOK)
	require.Zero(t, h.Count("consent_links"))

	_, err := h.DB.ExecContext(t.Context(), "INSERT INTO leases VALUES ('of a killed process', gen_random_uuid(), now() - interval '2 hours')")
	require.NoError(t, err)
	require.NoError(t, h.Operations.Prune(t.Context()))
	require.Zero(t, h.Count("leases WHERE name = 'of a killed process'"))
}

func TestATerminationIsNotTriedForEver(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	r := h.A.Apply(hub.Spec("P2D", "P30D"), "12345678").Accept("")
	h.Fault(foobar.Provider, sandbox.Fault{Mode: sandbox.RateLimited, RetryAfter: time.Hour})
	h.API(h.A.Key).Send(http.MethodPost, "/v1/permissions/"+r.ID.String()+"/terminate", "").Want(http.StatusOK)
	h.Settle()
	require.Equal(t, permission.FailedToTerminate, r.Load().Status)
	_, err := h.DB.ExecContext(t.Context(), "UPDATE permissions SET failures = 174") // a week later
	require.NoError(t, err)
	h.Advance(2 * time.Hour)
	require.Zero(t, r.Load().DueAt)
	require.Contains(t, r.Load().Problem, "stopped trying")

	h.Sandbox.ClearFault(foobar.Provider)
	h.Skip(2 * time.Hour)
	_, err = h.Permissions.Retry(t.Context(), h.A.ID, r.ID)
	require.NoError(t, err)
	h.Settle()
	require.Equal(t, permission.ExternallyTerminated, r.Load().Status)
}
