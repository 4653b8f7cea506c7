package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func TestFailedFetchStoresNothingAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		fault    sandbox.Fault
		cause    string
		attempts int
	}{
		{sandbox.Fault{Mode: sandbox.ServerError}, "the provider has an outage (HTTP 503)", 3},
		{sandbox.Fault{Mode: sandbox.CutShort}, "the reply was cut short", 3},
		{sandbox.Fault{Mode: sandbox.Oversized}, "the reply is larger than the limit of 32 MiB", 1},
		{sandbox.Fault{Mode: sandbox.RateLimited, RetryAfter: 10 * time.Minute}, "the provider asks for fewer calls (HTTP 429)", 1},
		{sandbox.Fault{Mode: sandbox.NotReady, RetryAfter: 10 * time.Minute}, "the utility is still preparing the data", 1},
	} {
		t.Run(string(tc.fault.Mode), func(t *testing.T) {
			t.Parallel()
			h := hub.New(t)
			tc.fault.PathPrefix = "/api/Batch"
			h.Fault(utility.Provider, tc.fault)
			r := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")

			p := r.Load()
			require.Equal(t, permission.Accepted, p.Status)
			require.Equal(t, tc.cause, p.Problem)
			require.False(t, p.DueAt.Before(p.AcceptedAt.Add(tc.fault.RetryAfter)), "Retry-After is honoured")
			require.Zero(t, h.Count("meters")+strings.Count(h.Dump(), "rawPayload"))
			calls := hub.All[api.Call](h.API(h.A.Key), "/v1/external-connectors/"+h.A.Utility.String()+"/logs?outcome=failed")
			require.Len(t, calls, 1)
			require.Equal(t, tc.cause, calls[0].Cause)
			require.Equal(t, tc.attempts, calls[0].Attempt)
			require.Contains(t, h.SignIn(h.A.Admin).Get("/").Body, tc.cause[1:])

			h.Sandbox.ClearFault(utility.Provider)
			h.Advance(2 * time.Hour) // the access token has expired by then
			require.Equal(t, permission.Fulfilled, r.Load().Status)
			require.Equal(t, 1, h.Count("calls WHERE operation = 'refresh token'"))
			requireWhole(t, h, r, "house")
			require.Contains(t, h.SignIn(h.A.Admin).Get("/").Body, "Nothing needs your attention")
		})
	}
}

func TestRevocationEndsThePermission(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]time.Duration{"found by a 403": 0, "found by the refresh": 2 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := hub.New(t)
			h.Sandbox.Utility.Withhold(hub.Epoch.Add(-3*day), hub.Epoch)
			r := h.A.Ask(hub.Spec("-P5D", "P5D")).Accept("house")
			require.NoError(t, h.Sandbox.Utility.Revoke(h.Sandbox.Utility.Authorizations()[0].Subscription))
			h.Skip(wait)
			h.API(h.A.Key).Send(http.MethodPost, "/v1/permissions/"+r.ID.String()+"/retry", "").Want(200)
			h.Settle()
			require.Equal(t, permission.Revoked, r.Load().Status)
			require.Zero(t, h.Count("credentials WHERE owner_id = ?", r.ID))
			require.Zero(t, h.Count("connections WHERE failure <> ''"), "one customer's refusal says nothing of the connection")
		})
	}
}

func TestDataThatDoesNotFitIsUnfulfillable(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	hourlyGas := hub.Spec("-P5D", "-P2D")
	hourlyGas.EnergyType, hourlyGas.MaxGranularity = meter.NaturalGas, meter.PT1H
	for _, spec := range []permission.NeedSpec{hub.Spec("-P5D", "-P2D"), hourlyGas} {
		require.Equal(t, permission.Unfulfillable, h.A.Ask(spec).Accept("gas").Load().Ending)
	}
	require.Zero(t, h.Count("meters")+strings.Count(h.Dump(), "rawPayload"))
}

func TestHolesAreAskedForAgain(t *testing.T) {
	t.Parallel()
	from := time.Date(2026, 11, 6, 10, 0, 0, 0, time.UTC)
	start := func(t *testing.T) (*hub.Hub, hub.Request) {
		t.Parallel()
		h := hub.New(t)
		h.Sandbox.Utility.Withhold(from, from.Add(2*time.Hour))
		r := h.A.Ask(hub.Spec("-P6D", "-P2D")).Accept("house")
		h.Advance(6 * day)
		require.Equal(t, permission.Accepted, r.Load().Status)
		return h, r
	}
	t.Run("until they fill", func(t *testing.T) {
		h, r := start(t)
		h.Sandbox.Utility.Release()
		h.Advance(day)
		require.Equal(t, permission.Fulfilled, r.Load().Status)
		require.Empty(t, r.Load().Message)
		requireWhole(t, h, r, "house")
	})
	t.Run("for a week", func(t *testing.T) {
		h, r := start(t)
		h.Advance(2 * day)
		require.Equal(t, permission.Fulfilled, r.Load().Status)
		require.Equal(t, "Readings are missing for 2026-11-06 05:00 EST to 2026-11-06 07:00 EST.", r.Load().Message)
	})
}

func TestFixingAConnectionResumesItsPermissions(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client, path := h.API(h.A.Key), "/v1/external-connectors/"+h.A.Utility.String()
	r := h.A.Ask(hub.Spec("-P2D", "P0D")).Accept("house")

	client.Send(http.MethodPatch, path, `{"credentials": {"clientSecret": "expired"}}`).Want(200)
	h.Advance(2 * day)
	require.Equal(t, permission.Accepted, r.Load().Status, "our own wrong secret ends no consent")
	require.Contains(t, hub.JSON[api.Connector](client.Get(path)).Failure, "refused the credentials")

	client.Send(http.MethodDelete, path, "").Want(200)
	h.Advance(time.Hour)
	require.Equal(t, 1, h.Count("calls WHERE outcome = 'skipped'"))

	client.Send(http.MethodPatch, path, `{"enabled": true, "credentials": {"clientSecret": "`+utility.Lakeside.Secret+`"}}`).Want(200)
	h.Settle()
	require.Equal(t, permission.Fulfilled, r.Load().Status)
	require.Empty(t, hub.JSON[api.Connector](client.Get(path)).Failure)
	require.Len(t, hub.All[api.Event](client, "/v1/events?type=connection.failing"), 1)
	require.Len(t, hub.All[api.Event](client, "/v1/events?type=connection.recovered"), 1)
}

func TestAnUnreadableReplyHoldsUpNoOtherDays(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Fault(utility.Provider, sandbox.Fault{Mode: sandbox.Oversized, PathPrefix: "/api/Batch", Times: 1})
	r := h.A.Ask(hub.Spec("-P40D", "-P2D")).Accept("house")
	require.Contains(t, r.Load().Problem, "larger than the limit")
	require.NotEmpty(t, readingsOf(t, h.API(h.A.Key), r.ID.String()), "the older days have come")
	require.Zero(t, h.Count("connections WHERE failure <> ''"))
	h.Advance(time.Hour)
	requireWhole(t, h, r, "house")
}

func TestOneDayOfAnotherCommodityEndsNoConsent(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P1D", "P1Y")).Accept("gas")
	require.Equal(t, permission.Accepted, r.Load().Status)
	h.Advance(3 * day)
	require.Equal(t, permission.Unfulfillable, r.Load().Ending)
}

func TestCustomersTokensDoNotFollowAnEditedHost(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P2D", "P0D")).Accept("house")
	before := len(h.Sandbox.Requests(utility.Provider))
	h.API(h.A.Key).Send(http.MethodPatch, "/v1/external-connectors/"+h.A.Utility.String(),
		`{"settings": {"resourceUrl": "https://elsewhere.example"}, "credentials": {"clientSecret": "any"}}`).Want(200)
	h.Advance(2 * day)
	require.Contains(t, r.Load().Problem, "issued for other hosts")
	require.Len(t, h.Sandbox.Requests(utility.Provider), before)
}
