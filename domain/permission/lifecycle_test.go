package permission_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const day = 24 * time.Hour

var outage = sandbox.Fault{Mode: sandbox.RateLimited, RetryAfter: time.Hour, PathPrefix: "/api"}

func withFooBar(t *testing.T) *hub.Hub {
	t.Helper()
	h := hub.New(t)
	h.A.AddFooBar()
	return h
}

func submit(t *testing.T, h *hub.Hub, order permission.Order) permission.Command {
	t.Helper()
	cmd, err := h.Permissions.Submit(t.Context(), h.A.ID, order)
	require.NoError(t, err)
	h.Settle()
	cmd, err = h.Permissions.Command(t.Context(), h.A.ID, cmd.ID)
	require.NoError(t, err)
	return cmd
}

func terminate(t *testing.T, h *hub.Hub, r hub.Request) permission.Result {
	t.Helper()
	return submit(t, h, permission.Order{Kind: permission.Termination, PermissionID: r.ID.String()}).Result
}

// emitted returns a permission's messages of readings.
func emitted(t *testing.T, h *hub.Hub, r hub.Request) (messages []permission.ReadingsMessage) {
	t.Helper()
	for _, e := range hub.All[api.Event](h.API(h.A.Key), "/v1/events?type=permission.readings&subject="+r.ID.String()) {
		var message permission.ReadingsMessage
		require.NoError(t, json.Unmarshal(e.Data, &message))
		messages = append(messages, message)
	}
	return messages
}

// requireOnce checks that each of a foo-bar meter's quarter hours in a span is stored and was emitted, once, and no other.
func requireOnce(t *testing.T, h *hub.Hub, r hub.Request, point string, span calendar.Span) {
	t.Helper()
	var want, sent, stored []string
	describe := func(p meter.Point) string { return p.Start.Format(time.RFC3339) + " " + p.Value.String() }
	for at := span.From; at.Before(span.To); at = at.Add(15 * time.Minute) {
		want = append(want, describe(meter.Point{Start: at, Value: decimal.New(int64(foobar.Wh(point, at)), -3)}))
	}
	for _, message := range emitted(t, h, r) {
		for _, p := range message.Series[0].Points {
			sent = append(sent, describe(p))
		}
	}
	meters, err := h.Permissions.Meters(t.Context(), r.Load())
	require.NoError(t, err)
	require.Len(t, meters, 1)
	for _, reading := range hub.All[api.Reading](h.API(h.A.Key), "/v1/meters/"+meters[0].ID.String()+"/readings") {
		stored = append(stored, describe(meter.Point{Start: reading.Start, Value: decimal.RequireFromString(reading.Value)}))
	}
	slices.Sort(sent)
	require.Equal(t, want, sent)
	require.Equal(t, want, stored)
}

func requireNoCredential(t *testing.T, h *hub.Hub) {
	t.Helper()
	require.Zero(t, h.Count("credentials WHERE owner_id IN (SELECT id FROM permissions)")+h.Count("permission_tickets"))
}

func TestEveryTransitionThroughTheSandbox(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	past, ongoing := hub.Spec("-P4D", "-P3D"), hub.Spec("-P4D", "P1M")
	ends := func(r hub.Request, statuses string) {
		t.Helper()
		h.Settle()
		require.Contains(t, fmt.Sprint(r.Statuses()), statuses+"]")
	}
	const external = " REQUIRES_EXTERNAL_TERMINATION EXTERNALLY_TERMINATED"

	need, err := h.Permissions.Need(t.Context(), h.A.ID, h.A.AddNeed(hub.Spec("-P9Y", "P0D")))
	require.NoError(t, err)
	_, err = h.Permissions.Apply(t.Context(), permission.Application{
		RegionID: foobar.Provider, Customer: "too early", Needs: []permission.Need{need}, Values: connection.Values{"meteringPointId": "10000000"},
	})
	require.Equal(t, fault.Unsupported, fault.KindOf(err))

	ends(h.A.Apply(past, "10000001").Accept(""), "ACCEPTED FULFILLED"+external)
	ends(h.A.Apply(past, "90000002").Accept(""), "ACCEPTED UNFULFILLABLE"+external)
	ends(h.A.Apply(past, "00000003"), "INVALID")
	rejected := h.A.Apply(past, "10000004")
	require.Equal(t, "DENIED", h.Callback(rejected.Decide(utility.Choice{})))
	ends(rejected, "REJECTED")

	revoked, terminated, silent := h.A.Apply(ongoing, "10000005").Accept(""), h.A.Apply(ongoing, "10000006").Accept(""), h.A.Apply(past, "10000007")
	h.Fault(foobar.Provider, outage)
	unsent := h.A.Apply(past, "10000008")
	require.Equal(t, permission.Success, terminate(t, h, terminated))
	ends(unsent, "VALIDATED UNABLE_TO_SEND")
	ends(terminated, "TERMINATED REQUIRES_EXTERNAL_TERMINATION FAILED_TO_TERMINATE")
	require.NotZero(t, h.Count("credentials WHERE owner_id = ?", terminated.ID), "the external termination still needs them")
	require.Equal(t, "accepted", h.Sandbox.FooBar.Status(terminated.ID.String()))

	h.Sandbox.ClearFault(foobar.Provider)
	require.NoError(t, h.Sandbox.FooBar.Revoke(revoked.ID.String()))
	h.Advance(day)
	ends(unsent, "UNABLE_TO_SEND VALIDATED SENT_TO_PERMISSION_ADMINISTRATOR")
	ends(terminated, "FAILED_TO_TERMINATE"+external)
	require.Equal(t, "terminated", h.Sandbox.FooBar.Status(terminated.ID.String()))
	ends(revoked, "ACCEPTED REVOKED")

	h.Advance(6*day - time.Hour)
	ends(silent, "SENT_TO_PERMISSION_ADMINISTRATOR")
	h.Advance(time.Hour)
	ends(silent, "TIMED_OUT")

	var seen []string
	require.NoError(t, h.DB.NewRaw(`
		SELECT DISTINCT coalesce(lag(status) OVER (PARTITION BY permission_id ORDER BY version), '') || '>' || status FROM permission_events`).Scan(t.Context(), &seen))
	require.ElementsMatch(t, transitions, seen)
	requireNoCredential(t, h)
}

func TestFortyDays(t *testing.T) {
	t.Parallel()
	h := withFooBar(t)
	midnight := hub.Epoch.Truncate(day)
	spec := hub.Spec("-P3D", "P35D")
	stays, leaves, american := h.A.Apply(spec, "10000001").Accept(""), h.A.Apply(spec, "20000002").Accept(""), h.A.Ask(spec).Accept("house")
	for today := 1; today <= 40; today++ {
		switch today {
		case 5: // a whole day and a few hours come late
			for _, source := range []*utility.Withholding{&h.Sandbox.FooBar.Withholding, &h.Sandbox.Utility.Withholding} {
				source.Withhold(midnight.Add(4*day), midnight.Add(5*day))
				source.Withhold(midnight.Add(6*day+7*time.Hour), midnight.Add(6*day+9*time.Hour))
			}
		case 10:
			require.Len(t, new(stays.Load().Progress).Gaps(calendar.Span{From: midnight, To: midnight.Add(9 * day)}), 2)
			h.Sandbox.FooBar.Release()
			h.Sandbox.Utility.Release()
		case 15:
			h.Fault(foobar.Provider, outage)
			h.Fault(utility.Provider, outage)
		case 25: // longer than a hole is waited for
			require.NotEmpty(t, stays.Load().Problem)
			h.Sandbox.ClearFault(foobar.Provider)
			h.Sandbox.ClearFault(utility.Provider)
		case 30:
			require.NoError(t, h.Sandbox.FooBar.Revoke(leaves.ID.String()))
		}
		h.Advance(day / 2)
		h.Advance(day / 2)
	}

	require.Equal(t, permission.Fulfilled, stays.Load().Ending)
	requireOnce(t, h, stays, "10000001", stays.Load().Span())
	require.Equal(t, permission.Revoked, leaves.Load().Status)
	requireOnce(t, h, leaves, "20000002", calendar.Span{From: midnight.Add(-3 * day), To: midnight.Add(29 * day)})
	require.Equal(t, permission.Fulfilled, american.Load().Status)
	require.Empty(t, american.Load().Message, "no gap is reported")
	count := 0
	for _, message := range emitted(t, h, american) {
		count += len(message.Series[0].Points)
	}
	require.Equal(t, 39*96, count)
	require.Equal(t, 3, h.Count("meters"), "the neighbours' readings are not stored")
	require.NotContains(t, h.Dump(), "10000002")
	require.Less(t, h.Count("calls WHERE subject = ? AND outcome = 'succeeded'", stays.ID), 45, "about one call a day")
	requireNoCredential(t, h)
}

func TestAReplyInFlightIsDroppedAfterAnEnding(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Fault(utility.Provider, sandbox.Fault{Mode: sandbox.Hang, PathPrefix: "/api/Batch"})
	r := h.A.Ask(hub.Spec("-P90D", "-P2D"))
	require.Equal(t, "OK", h.Callback(r.Decide(utility.Choice{Allow: true, Household: "house"})))
	fetches := func() int { return strings.Count(fmt.Sprint(h.Sandbox.Requests(utility.Provider)), "/Batch/") }
	require.Eventually(t, func() bool { return fetches() == 1 }, time.Minute, 10*time.Millisecond)
	_, err := h.Permissions.Submit(t.Context(), h.A.ID, permission.Order{Kind: permission.Termination, PermissionID: r.ID.String()})
	require.NoError(t, err)
	h.Sandbox.ClearFault(utility.Provider)
	h.Advance(day)

	require.Equal(t, permission.ExternallyTerminated, r.Load().Status)
	require.True(t, h.Sandbox.Utility.Authorizations()[0].Revoked)
	require.Equal(t, 1, fetches())
	require.Zero(t, h.Count("meters")+strings.Count(h.Dump(), "rawPayload"))
	requireNoCredential(t, h)
}

func TestANotificationBringsTheFetchForward(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Sandbox.Utility.Withhold(hub.Epoch.Add(-9*day), hub.Epoch)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	h.Advance(day)
	h.Sandbox.Utility.Release()
	notify := func(via uuid.UUID) permission.Status {
		address := h.LocalURL + "/region-connectors/us-green-button/notifications/" + via.String()
		require.NoError(t, h.Sandbox.Utility.Notify(t.Context(), h.Sandbox.Utility.Authorizations()[0].Subscription, address))
		h.Settle()
		return r.Load().Status
	}
	require.Equal(t, permission.Accepted, notify(h.B.Utility))
	require.Equal(t, permission.Fulfilled, notify(h.A.Utility))
}

func TestSeveralNeedsInOneRequest(t *testing.T) {
	t.Parallel()
	h, details := withFooBar(t), hub.Spec("", "")
	details.Type = permission.AccountData
	needs, err := h.Permissions.PublicNeeds(t.Context(), []string{h.A.AddNeed(hub.Spec("-P3D", "-P2D")).String(), h.A.AddNeed(details).String()})
	require.NoError(t, err)
	started, err := h.Permissions.Apply(t.Context(), permission.Application{
		RegionID: foobar.Provider, Customer: "both", Needs: needs, Values: connection.Values{"meteringPointId": "10000123"},
	})
	require.NoError(t, err)
	h.Settle()
	callback, err := demo.Customer{MeteringPoint: "10000123"}.Decide(t.Context(), started.URL.String(), utility.Choice{Allow: true})
	require.NoError(t, err)
	require.Equal(t, "OK", h.Callback(callback))
	h.Settle()

	require.Equal(t, 2, h.Count("permissions WHERE ending = 'FULFILLED'"))
	meters, err := h.Permissions.Meters(t.Context(), started.Permissions[0])
	require.NoError(t, err)
	point, err := h.Permissions.Account(t.Context(), meters[0])
	require.NoError(t, err)
	require.Equal(t, "Sample Street 123", point.Street)
}

func TestRetransmission(t *testing.T) {
	t.Parallel()
	h, details := withFooBar(t), hub.Spec("", "")
	details.Type = permission.AccountData
	h.Sandbox.FooBar.Withhold(time.Date(2026, 11, 3, 0, 0, 0, 0, time.UTC), time.Date(2026, 11, 4, 0, 0, 0, 0, time.UTC))
	active, waiting := h.A.Apply(hub.Spec("2026-10-01", "2026-12-31"), "10000001").Accept(""), h.A.Apply(hub.Spec("-P3D", "P0D"), "10000002")
	fulfilled, account := h.A.Ask(hub.Spec("2026-11-01", "2026-11-05")).Accept("house"), h.A.Ask(details).Accept("house")
	foreign := h.B.Ask(hub.Spec("-P3D", "P3D")).Accept("house")
	ask := func(r hub.Request, region string, from, to calendar.Date) (permission.Result, int) {
		before := len(emitted(t, h, r))
		cmd := submit(t, h, permission.Order{Kind: permission.Retransmission, PermissionID: r.ID.String(), RegionID: region, From: from, To: to})
		require.NotEmpty(t, cmd.Reason)
		count := 0
		for _, message := range emitted(t, h, r)[before:] {
			require.Equal(t, map[bool]string{true: "store", false: "source"}[r.ID == fulfilled.ID], message.Resent)
			count += len(message.Series[0].Points)
		}
		return cmd.Result, count
	}
	for i, tc := range []struct {
		r        hub.Request
		region   string
		from, to calendar.Date
		want     permission.Result
		readings int
	}{
		{active, "nowhere", "", "", permission.ServiceNotFound, 0},
		{active, "us-green-button", "", "", permission.PermissionNotFound, 0},
		{foreign, "", "", "", permission.PermissionNotFound, 0},
		{waiting, "", "", "", permission.NoActivePermission, 0},
		{account, "", "", "", permission.NotSupported, 0},
		{active, "", "2026-09-30", "2026-10-02", permission.NoPermissionForTimeFrame, 0},
		{active, "", "2026-11-01", "2026-11-10", permission.NotSupported, 0},
		{active, "", "2026-11-02", "2026-11-01", permission.MalformedRequest, 0},
		{active, "", "2026-11-03", "2026-11-03", permission.DataNotAvailable, 0},
		{active, "foo-bar", "2026-11-01", "2026-11-02", permission.Success, 2 * 96},
		{active, "", "", "", permission.Success, 39 * 96},
		{fulfilled, "", "2026-11-01", "2026-11-02", permission.Success, 100 + 96},
	} {
		result, count := ask(tc.r, tc.region, tc.from, tc.to)
		require.Equal(t, tc.want, result, "case %d", i)
		require.Equal(t, tc.readings, count, "case %d", i)
	}
	h.Fault(foobar.Provider, outage)
	result, _ := ask(active, "", "", "")
	require.Equal(t, permission.Failure, result)
	require.Equal(t, permission.NoActivePermission, terminate(t, h, fulfilled))
	require.Equal(t, permission.PermissionNotFound, terminate(t, h, foreign))
	require.Equal(t, permission.Accepted, foreign.Load().Status)
}
