package permission_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// as files a request under another customer's name.
func as(t *testing.T, h *hub.Hub, customer string, r hub.Request) hub.Request {
	t.Helper()
	_, err := h.DB.ExecContext(t.Context(), "UPDATE permissions SET customer = ? WHERE id = ?", customer, r.ID)
	require.NoError(t, err)
	return r
}

func TestTheNextOccupantsReadingsAreNotTheFormerOnes(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	former := as(t, h, "former", h.A.Apply(hub.Spec("-P2D", "P30D"), "10000001")).Accept("")
	require.Equal(t, permission.Success, terminate(t, h, former))
	own := h.Count("meter_days")
	as(t, h, "next", h.A.Apply(hub.Spec("P0D", "P30D"), "10000001")).Accept("")
	h.Advance(3 * day)
	require.Greater(t, h.Count("meter_days"), own)

	export, err := h.Permissions.Export(t.Context(), h.A.ID, "former")
	require.NoError(t, err)
	require.Equal(t, 2*96, len(export.Permissions[0].Series[0].Points))

	_, err = h.Permissions.Erase(t.Context(), h.A.ID, "next")
	require.NoError(t, err)
	require.Equal(t, own, h.Count("meter_days"))
}

func TestTheNameOfErasedCustomersIsRefused(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	need, err := h.Permissions.Need(t.Context(), h.A.ID, h.A.AddNeed(hub.Spec("-P3D", "-P2D")))
	require.NoError(t, err)
	_, err = h.Permissions.CreateLink(t.Context(), h.A.ID, permission.Erased, need.ID.String())
	require.ErrorContains(t, err, "connectionId: must not be (erased)")
	_, err = h.Permissions.Apply(t.Context(), permission.Application{
		RegionID: foobar.Provider, Customer: permission.Erased, Needs: []permission.Need{need}, Values: connection.Values{"meteringPointId": "10000001"},
	})
	require.ErrorContains(t, err, "connectionId: must not be (erased)")
}

func TestARenewedConsentNoLongerEndsSoon(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	endingSoon := func() (ids []uuid.UUID) {
		page, err := h.Permissions.List(t.Context(), h.A.ID, permission.Filter{EndingSoon: true}, postgres.Paging{})
		require.NoError(t, err)
		for _, p := range page.Items {
			ids = append(ids, p.ID)
		}
		return ids
	}
	old := h.A.Apply(hub.Spec("-P1D", "P10D"), "10000001").Accept("")
	as(t, h, "customer-10000001", h.A.Apply(hub.Spec("-P1D", "P1Y"), "20000002")).Accept("")
	renewal := h.A.Apply(hub.Spec("-P1D", "P1Y"), "10000001")
	require.Equal(t, []uuid.UUID{old.ID}, endingSoon(), "neither a consent for a second home nor an open request renews it")
	renewal.Accept("")
	require.Empty(t, endingSoon())
	terminate(t, h, renewal)
	require.Equal(t, []uuid.UUID{old.ID}, endingSoon())
}

func TestARequestThatTimesOutIsRecalled(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	spec := hub.Spec("-P3D", "-P2D")
	erased, silent := h.A.Apply(spec, "10000001"), h.A.Apply(spec, "20000002")
	h.Fault(foobar.Provider, outage)
	_, err := h.Permissions.Erase(t.Context(), h.A.ID, "customer-10000001")
	require.NoError(t, err)
	h.Settle()
	require.NotEmpty(t, erased.Load().Problem)
	h.Sandbox.ClearFault(foobar.Provider)
	h.Advance(7 * day)
	for _, r := range []hub.Request{erased, silent} {
		require.Equal(t, "terminated", h.Sandbox.FooBar.Status(r.ID.String()))
		require.Equal(t, permission.TimedOut, r.Load().Status)
		require.Zero(t, r.Load().DueAt)
	}

	unreachable := h.A.Apply(spec, "30000003")
	h.Fault(foobar.Provider, outage)
	h.Advance(7 * day)
	h.Advance(7 * day)
	require.Zero(t, unreachable.Load().DueAt, "the recall is given up")
	requireNoCredential(t, h)
}

func TestARetransmissionThatMeetsARevocationSaysSo(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	r := h.A.Apply(hub.Spec("-P2D", "P10D"), "10000001").Accept("")
	require.NoError(t, h.Sandbox.FooBar.Revoke(r.ID.String()))
	cmd := submit(t, h, permission.Order{Kind: permission.Retransmission, PermissionID: r.ID.String()})
	require.Equal(t, "NoActivePermission: the permission is REVOKED", string(cmd.Result)+": "+cmd.Reason)
}
