package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/mailserver"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /attention":                  {access: user},
		"GET /attention/open":             {access: user},
		"GET /attention/silent-meters":    {access: member},
		"GET /account/digest":             {access: user},
		"POST /account/digest":            {access: user},
		"POST /account/digest/send":       {access: user},
		"GET /v1/attention":               {access: readKey},
		"GET /v1/attention/silent-meters": {access: readKey},
	})
}

// needsAttention surveys the meters, and returns the names on a tenant's list.
func needsAttention(t *testing.T, h *hub.Hub, in hub.Tenant) map[attention.Kind][]string {
	t.Helper()
	require.NoError(t, h.Attention.Survey(t.Context()))
	names := map[attention.Kind][]string{}
	for _, g := range hub.All[api.AttentionGroup](h.API(in.Key), "/v1/attention") {
		for _, item := range g.Items {
			names[g.Kind] = append(names[g.Kind], item.Name)
		}
	}
	return names
}

// pushReading pushes one reading of the gateway "gw", which it registers if need be.
func pushReading(h *hub.Hub, in hub.Tenant, device, resolution string, start time.Time) {
	c := h.API(in.Key)
	c.Send(http.MethodPost, "/v1/data-sources", `{"key": "gw", "timeZone": "UTC"}`)
	c.Send(http.MethodPost, "/trends", fmt.Sprintf(`[{"source": "gw", "device": %q, "quantity": "active_energy", "unit": "kWh", "kind": "interval",
		"resolution": %q, "values": [{"ts": %q, "v": 1}]}]`, device, resolution, start.Format(time.RFC3339))).Want(http.StatusAccepted)
	h.Settle()
}

func hubWithMail(t *testing.T) (*hub.Hub, *mailserver.Server) {
	server, err := mailserver.Start(t.Context(), nil, false)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return hub.New(t, func(o *app.Options) { o.SMTP = demo.SMTP(server) }), server
}

func TestSilentMeters(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	pushReading(h, h.A, "fresh", "PT1H", hub.Epoch.Add(-24*time.Hour))
	pushReading(h, h.A, "silent", "PT1H", hub.Epoch.Add(-26*time.Hour))
	pushReading(h, h.A, "retired", "PT1H", hub.Epoch.AddDate(0, 0, -32))
	pushReading(h, h.A, "monthly", "P1M", time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC))
	require.Equal(t, map[attention.Kind][]string{attention.SilentMeter: {"gw/silent"}}, needsAttention(t, h, h.A))
	silent := hub.All[api.SilentMeter](h.API(h.A.Key), "/v1/attention/silent-meters")
	require.Equal(t, hub.Epoch.Add(-25*time.Hour), silent[0].Since)
	require.Empty(t, needsAttention(t, h, h.B))
	pushReading(h, h.A, "silent", "PT1H", hub.Epoch.Add(-time.Hour))
	require.Empty(t, needsAttention(t, h, h.A))

	h.B.Ask(hub.Spec("-P3D", "P1Y")).Accept("house")
	h.B.Ask(hub.Spec("-P3D", "-P2D")).Accept("shop") // fulfilled, so nothing more is awaited
	h.Fault(utility.Provider, sandbox.Fault{Mode: "5xx"})
	h.Advance(4 * 24 * time.Hour)
	found := needsAttention(t, h, h.B)
	require.Empty(t, found[attention.SilentMeter])
	require.Len(t, found[attention.DelayedPermission], 1)
	require.Equal(t, []string{utility.Lakeside.Name}, found[attention.FailingConnection])
	h.Advance(24 * time.Hour)
	require.Len(t, needsAttention(t, h, h.B)[attention.SilentMeter], 1)
}

func TestAttentionAcrossTenants(t *testing.T) {
	t.Parallel()
	h, server := hubWithMail(t)
	ending := h.A.Ask(hub.Spec("-P3D", "P10D")).Accept("house").Load()
	addDeadLetters(h, "Billing hook", 2)
	for i := range 6 {
		pushReading(h, h.B, fmt.Sprint("pump-", i), "PT1H", hub.Epoch.Add(-48*time.Hour))
	}
	_, err := h.DB.ExecContext(t.Context(), "UPDATE connections SET failure = 'the utility answered <b>503</b>', failing_since = ? WHERE id = ?", h.Now(), h.B.Utility)
	require.NoError(t, err)
	require.Equal(t, map[attention.Kind][]string{attention.EndingConsent: {ending.Customer}, attention.DeadLetters: {"Billing hook"}}, needsAttention(t, h, h.A))

	c := h.SignIn(h.A.Admin)
	require.NotContains(t, c.Get("/attention").Want(http.StatusOK).Body, "pump", "the operator's role opens no tenant")
	c.Get(attention.Link(h.B.ID, "/meters")).Want(http.StatusNotFound)
	c.Get(attention.Link(h.A.ID, "//elsewhere.example")).Want(http.StatusNotFound)
	link := attention.Link(h.A.ID, "/permissions?status=delayed")
	require.Equal(t, "/sign-in?next="+url.QueryEscape(link), h.Visitor().Get(link).Header.Get("Location"))
	h.B.AddUser(h.A.Admin, tenant.Viewer)

	b := signedInBrowser(t, h)
	b.Click("Attention")
	b.WaitText("The utility answered <b>503</b>.")
	b.Audit("attention")
	b.Click("See all")
	b.WaitText("You are now working in Beta Energy.")
	b.WaitText("gw/pump-0")
	b.Audit("silent-meters")
	b.Click("Attention")
	b.Click(ending.Customer)
	require.Equal(t, h.PublicURL+"/permissions/"+ending.ID.String(), b.URL())
	b.WaitText("You are now working in Alpha Energy.")

	b.Click(h.A.Admin)
	b.Click("E-mail digest")
	b.Check("Weekly")
	b.Fill("Time zone", "Europe/Prague")
	b.Click("Save")
	b.WaitText("16 Nov 2026")
	b.Click("Send it now")
	b.WaitText("The mail server has taken a message")
	b.Audit("digest")
	sent := server.Messages()[0]
	require.Equal(t, "Busbar: 2 tenants need attention", sent.Subject)
	require.Contains(t, sent.Text, "Silent meters: 6")
	require.Contains(t, sent.Text, h.PublicURL+attention.Link(h.B.ID, "/attention/silent-meters"))
	t.Log(sent.Text)
}

func TestDigest(t *testing.T) {
	t.Parallel()
	h, server := hubWithMail(t)
	const day = 24 * time.Hour
	choose := func(email, frequency string) *hub.Client {
		c := h.SignIn(email)
		c.Form("/account/digest", "frequency", frequency, "timeZone", "UTC").Want(http.StatusSeeOther)
		return c
	}
	count := func(to string) (n int) {
		for _, m := range server.Messages() {
			if strings.Join(m.Recipients, " ") == to {
				n++
			}
		}
		return n
	}
	daily, weekly, unknown := h.A.Admin, h.A.AddUser("weekly@alpha.example", tenant.Viewer), h.A.AddUser("unknown@alpha.example", tenant.Viewer)
	c := choose(daily, "daily")
	choose(weekly, "weekly")
	refused := choose(unknown, "daily")
	choose(h.B.Admin, "daily")
	c.Form("/account/digest", "frequency", "hourly", "timeZone", "UTC").Want(http.StatusUnprocessableEntity)
	c.Form("/account/digest", "frequency", "daily", "timeZone", "Mars").Want(http.StatusUnprocessableEntity)
	h.Advance(day)
	require.Empty(t, server.Messages(), "there is nothing to say")

	addDeadLetters(h, "Účtárna <b>hook</b>", 1)
	h.Settle()
	h.Skip(day)
	var replicas errgroup.Group
	for range 4 {
		replica, id := *h.Attention, h.A.UserID(daily)
		replicas.Go(func() error { return replica.Step(t.Context(), id) })
	}
	require.NoError(t, replicas.Wait())
	h.Settle()
	require.Len(t, server.Messages(), 1)
	require.Equal(t, 1, count(daily))
	require.Contains(t, server.Messages()[0].Text, "- Účtárna <b>hook</b>: 1 to replay or discard")
	require.Contains(t, refused.Get("/account/digest").Body, "The operator finds the cause")
	require.Zero(t, h.Count("digests WHERE failures > 0"), "an unknown recipient is not tried again")

	server.Down.Store(true)
	h.Advance(day)
	h.Advance(time.Minute)
	require.Contains(t, c.Get("/account/digest").Body, "Service not available")
	server.Down.Store(false)
	h.Advance(2 * time.Minute)
	require.Equal(t, 2, count(daily))
	require.NotContains(t, c.Get("/account/digest").Body, "could not be sent")

	choose(daily, "off")
	h.Advance(3 * day) // Monday
	require.Equal(t, []int{2, 1, 0}, []int{count(daily), count(weekly), count(h.B.Admin)})
	_, removal := h.Tenants.RemoveMember(t.Context(), h.A.ID, h.A.UserID(weekly))
	require.NoError(t, removal)
	h.Advance(7 * day)
	require.Equal(t, 1, count(weekly), "they have left the tenant")

	c = h.SignIn(h.B.Admin)
	for range 5 {
		c.Form("/account/digest/send").Want(http.StatusSeeOther)
	}
	c.Form("/account/digest/send").Want(http.StatusTooManyRequests)
	require.Equal(t, "Busbar: nothing needs attention", server.Messages()[0].Subject)
	require.NotContains(t, h.Logs.String()+h.Seen.String()+h.Dump(), mailserver.Password)
}

// BenchmarkAttention has 1,000,000 active permissions, which end evenly over a year, and 100,000 pushed meters, a tenth of them silent.
func BenchmarkAttention(b *testing.B) {
	h := hub.New(b)
	model := h.A.Ask(hub.Spec("-P3D", "P1Y")).Accept("house")
	_, err := h.DB.ExecContext(b.Context(), `
		INSERT INTO permissions (id, tenant_id, customer, version, status, message, created_at, updated_at, ending, type, party_id, need_id, region_id, via,
			company_id, country, zone, first_day, last_day, granularity, turn, failures, problem, progress, reference)
		SELECT lpad(to_hex(n), 32, '0')::uuid, tenant_id, n, version, status, '', created_at, updated_at, '', type, '', need_id, '', via,
			'', '', '', first_day, first_day + n % 365, '', 0, 0, '', '{}', '' FROM permissions, generate_series(1, 1000000) n WHERE id = ?0;
		INSERT INTO meters (id, tenant_id, identifier, name, energy_type, time_zone, created_at)
		SELECT gen_random_uuid(), ?1, n, n, 'ELECTRICITY', 'UTC', ?2 FROM generate_series(1, 100000) n;
		INSERT INTO meter_series (tenant_id, meter_id, origin, quantity, direction, resolution) SELECT tenant_id, id, 'push', 'active_energy', 'import', 'PT15M' FROM meters;
		INSERT INTO meter_days (series_id, first_start, last_end, day, count, quality, total, data)
		SELECT id, ?2, ?2::timestamptz - (id % 10 = 0)::int * interval '2 days', n, 1, 0, 0, '' FROM meter_series, generate_series(1, 3) n WHERE origin = 'push';
		ANALYZE`, model.ID, h.A.ID, h.Now())
	require.NoError(b, err)
	require.NoError(b, h.Attention.Survey(b.Context()))
	require.InDelta(b, 10_000, h.Count("silent_meters"), 1)
	b.Run("survey", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, h.Attention.Survey(b.Context()))
		}
	})
	c := h.SignIn(h.A.Admin).Unrecorded()
	b.Run("page", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, 2, strings.Count(c.Get("/attention").Body, ": over 100"))
		}
	})
}
