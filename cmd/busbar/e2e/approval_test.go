package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/region/foobar"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /approvals":                   {access: member},
		"POST /approvals":                  {access: admin},
		"GET /v1/approvals":                {access: readKey},
		"POST /v1/approvals":               {access: writeKey},
		"POST /v1/permissions/:id/approve": {access: writeKey, record: aPermission},
		"POST /v1/permissions/:id/refuse":  {access: writeKey, record: aPermission},

		"PATCH /region-connectors/:region/permission-request/:id/accepted":   {record: aPermission},
		"PATCH /region-connectors/:region/permission-request/:id/rejected":   {record: aPermission},
		"OPTIONS /region-connectors/:region/permission-request/:id/accepted": {record: aPermission},
		"OPTIONS /region-connectors/:region/permission-request/:id/rejected": {record: aPermission},
	})
}

// sharedRegion stands in for foo-bar as a region with no callback, shared access and a quota of ten fetches an hour.
type sharedRegion struct {
	permission.Region
	hub          *hub.Hub
	consents     sync.Map // since when, by metering point
	looks, ended atomic.Int32
}

func newSharedRegion(t *testing.T) (*hub.Hub, *sharedRegion) {
	t.Helper()
	r := &sharedRegion{Region: foobar.New(nil)}
	r.hub = hub.New(t, func(o *app.Options) { o.Regions = []permission.Region{r} })
	r.hub.A.AddFooBar()
	r.hub.B.AddFooBar()
	return r.hub, r
}

func (r *sharedRegion) Info() permission.RegionInfo {
	info := r.Region.Info()
	info.Unprompted, info.SharedAccess = true, true
	return info
}

func (r *sharedRegion) Confirm(_ context.Context, a permission.Access, _ url.Values) (permission.Grant, error) {
	r.looks.Add(1)
	point := a.Input.Values["meteringPointId"]
	if since, given := r.consents.Load(point); given {
		return permission.Grant{MeteringPoint: point, Since: since.(time.Time)}, nil
	}
	return permission.Grant{}, permission.ErrUndecided
}

func (r *sharedRegion) Terminate(context.Context, permission.Access) error {
	r.ended.Add(1)
	return nil
}

func (r *sharedRegion) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	answered, err := r.hub.Connections.Reserve(ctx, a.Target, []connection.Allowance{{Quotas: []connection.Quota{{Calls: 10, Per: time.Hour}}}})
	if err != nil {
		return d, err
	}
	s := meter.Series{
		Meter:    meter.Identity{Identifier: a.Input.Values["meteringPointId"], EnergyType: meter.Electricity},
		Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.P1D,
	}
	for at := span.From; at.Before(span.To); at = at.Add(day) {
		keep.Add(&s, meter.Point{Start: at, End: at.Add(day), Quality: meter.Measured})
	}
	d.Series = []meter.Series{s}
	return d, answered(ctx)
}

// handRequest is a request that was made through EDDIE's route.
type handRequest struct {
	PermissionID, BearerToken, RedirectURI string

	hub    *hub.Hub
	tenant hub.Tenant
}

func (r *sharedRegion) ask(t hub.Tenant, customer, point, start string) handRequest {
	body := fmt.Sprintf(`{"connectionId": %q, "dataNeedId": %q, "meteringPointId": %q}`, customer, t.AddNeed(hub.Spec(start, "P30D")), point)
	made := hub.JSON[handRequest](r.hub.Visitor().Send(http.MethodPost, "/region-connectors/foo-bar/permission-request", body).Want(201))
	made.hub, made.tenant = r.hub, t
	return made
}

func (r handRequest) say(word string) hub.Reply {
	return r.hub.API(r.BearerToken).Send(http.MethodPatch, "/region-connectors/foo-bar/permission-request/"+r.PermissionID+"/"+word, "")
}

func (r handRequest) load() api.PermissionDetail {
	r.hub.Settle()
	return hub.JSON[api.PermissionDetail](r.hub.API(r.tenant.Key).Get("/v1/permissions/" + r.PermissionID).Want(200))
}

func (r handRequest) review(key, decision string) hub.Reply {
	return r.hub.API(key).Send(http.MethodPost, "/v1/permissions/"+r.PermissionID+"/"+decision, "")
}

func (r *sharedRegion) accepted(t hub.Tenant, customer, point, start string) handRequest {
	made := r.ask(t, customer, point, start)
	r.consents.Store(point, r.hub.Now())
	made.say("accepted").Want(200)
	r.hub.Settle()
	return made
}

func TestARequestWithoutCallbackIsConfirmedOnlyByTheAdministrator(t *testing.T) {
	t.Parallel()
	h, region := newSharedRegion(t)
	r := region.ask(h.A, "anna", "11111111", "-P3D")
	for range 10 {
		r.say("accepted").Want(200)
		h.Settle()
	}
	require.Equal(t, permission.Sent, r.load().Status)
	require.EqualValues(t, 1+6, region.looks.Load(), "the first look, and six in a minute")

	region.consents.Store("11111111", h.Now().Truncate(day)) // only the date is known
	h.Advance(2 * time.Minute)
	require.Equal(t, permission.Accepted, r.load().Status)
	r.say("rejected").Want(400)
	require.Equal(t, "OK", h.Callback(r.RedirectURI))

	other := region.ask(h.A, "ben", "22222222", "-P3D")
	handRequest{PermissionID: other.PermissionID, BearerToken: r.BearerToken, hub: h}.say("rejected").Want(401)
	other.say("rejected").Want(200)
	other.say("rejected").Want(200)
	require.Equal(t, "DENIED", h.Callback(other.RedirectURI))
	h.Advance(2 * time.Hour)
	require.Equal(t, "ERROR", h.Callback(other.RedirectURI))
	require.NoError(t, h.Permissions.Sweep(t.Context()))
	require.Zero(t, h.Count("permission_tickets"))
}

func TestDoubtfulConsentsWaitForApproval(t *testing.T) {
	t.Parallel()
	h, region := newSharedRegion(t)
	first := region.accepted(h.A, "anna", "11111111", "-P3D")
	region.consents.Store("22222222", h.Now().Add(-time.Hour))
	region.consents.Store("33333333", h.Now().Truncate(day))
	taken, old, sameDay := region.ask(h.A, "ben", "11111111", "-P3D"), region.ask(h.A, "carl", "22222222", "-P3D"), region.ask(h.A, "dora", "33333333", "-P3D")
	for r, doubt := range map[*handRequest]permission.Doubt{&taken: permission.OtherCustomer, &old: permission.OlderConsent, &sameDay: permission.OlderConsent} {
		p := r.load()
		require.Equal(t, doubt, p.AwaitsApproval)
		require.Equal(t, permission.Sent, p.Status)
		require.Empty(t, p.Message, "the customer's status stream tells nothing")
		require.Empty(t, p.MeterIDs)
		require.Equal(t, "PENDING", h.Callback(r.RedirectURI))
	}
	site := h.SignIn(h.A.Admin)
	require.Contains(t, site.Get("/").Want(200).Page().Text(), "3 permissions")
	require.Contains(t, site.Get("/permissions/"+old.PermissionID).Want(200).Page().Text(), permission.OlderConsent.Reason())
	require.Equal(t, 3, site.Get("/approvals").Want(200).Page().Find("[name=permissionIds]").Length())

	old.review(h.B.Key, "approve").Want(404)
	old.review(h.A.Key, "approve").Want(200)
	old.review(h.A.Key, "refuse").Want(409)
	require.Len(t, old.load().MeterIDs, 1)
	site.Form("/approvals", "decision", "refuse", "permissionIds", taken.PermissionID, "permissionIds", "unknown")
	require.Equal(t, permission.Rejected, taken.load().Status)
	require.Zero(t, h.Count("credentials WHERE owner_id = ?", taken.PermissionID))

	// Tenant B uses the same account.
	foreign := region.ask(h.B, "erik", "11111111", "-P3D")
	require.Equal(t, permission.OtherTenant, foreign.load().AwaitsApproval)
	foreign.review(h.B.Key, "approve").Want(403)
	sameDay.review(h.A.Key, "approve").Want(403)
	seen := h.SignIn(h.B.Admin).Get("/approvals").Want(200).Page().Text()
	require.Contains(t, seen, "The operator decides")
	require.NotRegexp(t, "anna|dora|Alpha", seen)
	operator := h.API(h.Installation().Key)
	require.Len(t, hub.All[api.Approval](operator, "/v1/approvals?limit=1"), 2)
	operator.Send(http.MethodPost, "/v1/approvals", `{"decision": "approve", "permissionIds": ["`+foreign.PermissionID+`"]}`).Want(201)
	require.Equal(t, permission.Accepted, foreign.load().Status)

	first.review(h.A.Key, "terminate")
	require.Equal(t, permission.ExternallyTerminated, first.load().Status)
	require.Zero(t, region.ended.Load(), "the other tenant still needs the consent")
	foreign.review(h.B.Key, "terminate")
	h.Advance(permission.ApprovalWait)
	require.Equal(t, permission.TimedOut, sameDay.load().Status)
	require.EqualValues(t, 1, region.ended.Load())
}

func TestOneConsentGoesToNeitherOfTwoOpenRequests(t *testing.T) {
	t.Parallel()
	h, region := newSharedRegion(t)
	both := []handRequest{region.ask(h.A, "anna", "11111111", "-P3D"), region.ask(h.B, "anna", "11111111", "-P3D")}
	region.consents.Store("11111111", h.Now())
	h.Advance(2 * time.Minute)
	for _, r := range both {
		assert.Equal(t, permission.OtherTenant, r.load().AwaitsApproval)
	}
	require.Zero(t, h.Count("meters"))
}

func TestFirstDataDoesNotWaitBehindABackfill(t *testing.T) {
	t.Parallel()
	h, region := newSharedRegion(t)
	long := region.accepted(h.A, "anna", "11111111", "-P1Y")
	p := long.load()
	require.Contains(t, p.AwaitsQuota, "10 calls an hour")
	require.WithinDuration(t, h.Now().Add(time.Hour), p.BackfillEndsAt, 5*time.Minute)
	require.Len(t, p.Gaps, 1)
	require.Equal(t, hub.Epoch.Truncate(day).Add(-8*31*day), p.Gaps[0].To.UTC(), "newest first, with four fifths of the quota")
	text := h.SignIn(h.A.Admin).Get("/permissions/" + long.PermissionID).Want(200).Page().Text()
	require.Contains(t, text, "Waiting for quota")
	require.Contains(t, text, "should be done by")

	fresh := region.accepted(h.B, "ben", "22222222", "-P10D").load()
	require.Len(t, fresh.MeterIDs, 1)
	require.Empty(t, fresh.Gaps)

	h.Advance(62 * time.Minute)
	p = long.load()
	require.Empty(t, p.Gaps)
	require.Empty(t, p.AwaitsQuota)
	require.Zero(t, p.BackfillEndsAt)
}
