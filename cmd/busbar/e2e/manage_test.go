package e2e

import (
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

// consentAtFooBar takes a customer from a new consent link to their acceptance, and returns the permission.
func consentAtFooBar(t *testing.T, h *hub.Hub, via uuid.UUID, customer, point string, spec permission.NeedSpec) api.Permission {
	t.Helper()
	need, visitor := h.A.AddNeed(spec).String(), h.Visitor()
	link, err := h.Permissions.CreateLink(t.Context(), h.A.ID, customer, need)
	require.NoError(t, err)
	portal := visitor.Form(link.URL, "utility", via.String(), "meteringPointId", point).Want(http.StatusSeeOther).Header.Get("Location")
	require.Equal(t, "OK", h.Callback(visitor.Form(portal, "decision", "allow").Header.Get("Location")))
	h.Settle()
	return hub.All[api.Permission](h.API(h.A.Key), "/v1/permissions?dataNeedId="+need)[0]
}

func TestNeedsArePreviewedAndDeleted(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c, admin := h.API(h.A.Key), h.SignIn(h.A.Admin)
	spec := hub.Spec("-P1M", "-P1D")
	spec.Duration.Sticky, spec.Regions = "MONTH", &permission.RegionFilter{Type: permission.Blocklist, IDs: []string{foobar.Provider}}

	previews := hub.JSON[api.List[api.RegionPreview]](c.Send(http.MethodPost, "/v1/data-needs/preview", asJSON(t, spec)).Want(200)).Items
	require.Len(t, previews, len(h.Permissions.Regions()))
	for _, p := range previews {
		if p.RegionConnectorID == foobar.Provider {
			require.Contains(t, p.Unsupported, "blocklist")
		} else if len(p.Utilities) > 0 {
			require.Equal(t, permission.Timeframe{Start: "2026-10-01", End: "2026-11-09"}, p.Energy)
		}
	}
	require.Zero(t, h.Count("data_needs"))
	unused := "/data-needs/" + h.A.AddNeed(spec).String()
	require.Equal(t, previews, hub.All[api.RegionPreview](c, "/v1"+unused+"/preview"))

	used := "/data-needs/" + h.A.Ask(spec).Load().NeedID.String()
	c.Send(http.MethodDelete, "/v1"+used, "").Want(409)
	require.Contains(t, admin.Form(used+"/delete").Want(409).Body, "can only be disabled")
	c.Send(http.MethodDelete, "/v1"+unused, "").Want(200)
	c.Get("/v1" + unused).Want(404)
}

func TestNeedsAreImportedWithTheirIDs(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	file := reference.Read(t, "eddie/examples/data-needs.json")
	c := h.API(h.A.Key)
	imported := hub.JSON[permission.ImportedNeeds](c.Send(http.MethodPost, "/v1/data-needs/import", string(file)).Want(200))
	require.Len(t, imported.Added, 3)
	require.Len(t, imported.Skipped, 5)
	const id = "b35dc783-a25e-487a-a914-6064bdd7feb5"
	require.Equal(t, "P-3M", hub.JSON[api.DataNeed](c.Get("/v1/data-needs/"+id).Want(200)).Duration.Start)

	for _, free := range imported.Added[:2] {
		c.Send(http.MethodDelete, "/v1/data-needs/"+free.String(), "").Want(200)
	}
	require.Contains(t, h.SignIn(h.B.Admin).Upload("/data-needs/upload", file).Want(409).Body, id+" is taken")
	require.Equal(t, 1, h.Count("data_needs"), "the needs before the clash are not kept")
	c.Send(http.MethodPost, "/v1/data-needs/import", `{"name": "x"}`).Want(422)
	require.Contains(t, c.Send(http.MethodPost, "/v1/data-needs/import", "[\n{},\n]").Want(422).Body, "line 3")
}

func TestCommandsSinglyAndInBulk(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	first, foreign := h.A.Ask(hub.Spec("-P5D", "P10D")).Accept("house"), h.B.Ask(hub.Spec("-P2D", "P10D")).Accept("house")
	second := consentAtFooBar(t, h, h.A.AddFooBar(), "second", "12345678", hub.Spec("-P2D", "P60D"))
	path := "/v1/permissions/" + first.ID.String()

	soon := hub.All[api.Permission](c, "/v1/permissions?endingSoon=true")
	require.Len(t, soon, 1)
	require.Equal(t, first.ID, soon[0].ID)

	for body, want := range map[string]permission.Result{
		``: permission.Success, `{"from": "2026-11-06", "to": "2026-11-07"}`: permission.Success,
		`{"from": "2026-01-01"}`: permission.NoPermissionForTimeFrame, `{"from": "6.11.2026"}`: permission.MalformedRequest,
	} {
		cmd := hub.JSON[permission.Command](c.Send(http.MethodPost, path+"/retransmit?wait=true", body).Want(200))
		require.Equal(t, want, cmd.Result, body)
		require.Equal(t, cmd, hub.JSON[permission.Command](c.Get("/v1/commands/"+cmd.ID.String()).Want(200)))
	}

	bulk := api.CommandsRequest{Kind: permission.Termination, PermissionIDs: []string{"nonsense", first.ID.String(), foreign.ID.String(), second.ID.String(), first.ID.String()}}
	var results []permission.Result
	for _, cmd := range hub.JSON[api.List[permission.Command]](c.Send(http.MethodPost, "/v1/commands", asJSON(t, bulk)).Want(201)).Items {
		results = append(results, cmd.Result)
	}
	require.Equal(t, []permission.Result{permission.PermissionNotFound, permission.Success, permission.PermissionNotFound, permission.Success, permission.NoActivePermission}, results)
	h.Advance(3 * day)
	require.Equal(t, permission.Accepted, foreign.Load().Status)
	require.Len(t, hub.All[api.Permission](c, "/v1/permissions?ending=TERMINATED"), 2)
	ended := hub.JSON[api.PermissionDetail](c.Get("/v1/permissions/" + second.ID.String()))
	require.Equal(t, permission.ExternallyTerminated, ended.Status)
	require.Equal(t, permission.Terminated, ended.Ending)
	require.Empty(t, ended.Gaps, "the days after the ending are not missing")

	bulk.PermissionIDs = make([]string, permission.MaxBulk+1)
	c.Send(http.MethodPost, "/v1/commands", asJSON(t, bulk)).Want(422)
	require.Len(t, hub.All[permission.Command](c, "/v1/commands?limit=4"), 9)
	require.Len(t, hub.All[permission.Command](c, "/v1/commands?permissionId="+second.ID.String()), 1)
}

func TestConsentLinksInBulk(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	need := h.A.AddNeed(hub.Spec("-P2D", "-P1D")).String()
	made := h.SignIn(h.A.Admin).Form("/consent-links", "dataNeedId", need, "connectionId", " Novák, \"Jan\" \r\n\r\n=1+1\r\n=1+1\r\n").Want(200)
	_, encoded, _ := strings.Cut(made.Page().Find("a[download]").AttrOr("href", ""), ",")
	file, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(file))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	require.Equal(t, []string{`Novák, "Jan"`, "'=1+1"}, []string{rows[1][0], rows[2][0]})
	h.Visitor().Get(rows[2][1]).Want(200)

	request := api.ConsentLinksRequest{DataNeedID: need}
	for i := range permission.MaxBulk {
		request.ConnectionIDs = append(request.ConnectionIDs, fmt.Sprint("c", i))
	}
	c := h.API(h.A.Key)
	links := hub.JSON[api.List[api.ConsentLink]](c.Send(http.MethodPost, "/v1/consent-links/bulk", asJSON(t, request)).Want(200)).Items
	require.Equal(t, "c999", links[999].ConnectionID)
	h.Visitor().Get(links[999].URL).Want(200)

	require.Len(t, hub.JSON[permission.Export](c.Get("/v1/customers/export?connectionId=c999").Want(200)).Links, 1)
	c.Send(http.MethodPost, "/v1/customers/erase", `{"connectionId": "c999"}`).Want(200)
	h.Visitor().Get(links[999].URL).Want(404)
}

func TestGapsAndHealthAreReported(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	from := time.Date(2026, 11, 7, 12, 0, 0, 0, time.UTC)
	h.Sandbox.Utility.Withhold(from, from.Add(2*time.Hour))
	r := h.A.Ask(hub.Spec("-P5D", "P10D")).Accept("house")
	require.Equal(t, []calendar.Span{{From: from, To: from.Add(2 * time.Hour)}}, hub.JSON[api.PermissionDetail](c.Get("/v1/permissions/"+r.ID.String())).Gaps)
	cells := h.SignIn(h.A.Admin).Get("/permissions/" + r.ID.String()).Want(200).Page().Find(".calendar td")
	require.Equal(t, "✓✓½✓✓", cells.Text())
	require.Equal(t, "½", cells.Eq(6).Text())

	health := func() map[string]string {
		all := map[string]string{}
		for _, region := range hub.All[api.RegionHealth](c, "/v1/health") {
			all[region.RegionConnectorID] = fmt.Sprint(region.Status, " ", region.Administrators[0].Active, region.Administrators[0].Delayed)
		}
		return all
	}
	h.A.AddFooBar()
	require.Equal(t, map[string]string{"us-green-button": "UP 1 0", foobar.Provider: "UNKNOWN 0 0"}, health())
	h.Fault(foobar.Provider, sandbox.Fault{Mode: sandbox.RateLimited, RetryAfter: time.Hour})
	h.A.Apply(hub.Spec("-P2D", "-P1D"), "12345678")
	require.Equal(t, map[string]string{"us-green-button": "UP 1 0", foobar.Provider: "DOWN 0 1"}, health())
}

func TestACustomerIsExportedAndErased(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	const name, point = "Žofie/Q7 & sons?#%", "87654321"
	c, via := h.API(h.A.Key), h.A.AddFooBar()
	bystander := consentAtFooBar(t, h, via, "bystander", "11112222", hub.Spec("-P3D", "-P2D"))
	kept, rowsBefore := readingsOf(t, c, bystander.ID.String()), h.Count("meter_days")

	running := consentAtFooBar(t, h, via, name, point, hub.Spec("-P3D", "P30D"))
	consentAtFooBar(t, h, via, name, point, accountSpec())
	c.Send(http.MethodPost, "/v1/permissions/"+running.ID.String()+"/retransmit?wait=true", "").Want(200)
	readings := readingsOf(t, c, running.ID.String())
	meterID := hub.All[api.Meter](c, "/v1/meters?identifier="+point)[0].ID.String()
	account := hub.JSON[api.MeterDetail](c.Get("/v1/meters/" + meterID)).Account
	require.NotEmpty(t, account.Street)

	query, body := "?connectionId="+url.QueryEscape(name), asJSON(t, api.CustomerRequest{ConnectionID: name})
	reply := c.Get("/v1/customers/export" + query).Want(200)
	require.JSONEq(t, reply.Body, h.SignIn(h.A.Admin).Get("/customers/export"+query).Want(200).Body)
	require.NotContains(t, reply.Body, "11112222")
	export := hub.JSON[permission.Export](reply)
	require.Equal(t, name, export.ConnectionID)
	require.Len(t, export.Links, 2)
	require.Len(t, export.Permissions, 2)
	require.Equal(t, *account, export.Permissions[0].Accounts[0])
	own := export.Permissions[1]
	require.Equal(t, permission.Accepted, own.History[len(own.History)-1].Status)
	require.Len(t, own.Commands, 1)
	require.Len(t, own.RawData, 2, "the fetch and the retransmission")
	require.Contains(t, own.RawData[0].RawPayload, point)
	require.Len(t, own.Calls, h.Count("calls WHERE subject = ?", running.ID))
	require.Equal(t, "send request", own.Calls[0].Operation)
	require.Equal(t, point, own.Meters[0].Identifier)
	require.NotEmpty(t, readings)
	require.Len(t, own.Series[0].Points, len(readings))
	for i, p := range own.Series[0].Points {
		require.Equal(t, readings[i].Value, p.Value.String())
	}

	sharing := hub.JSON[api.SharingLink](c.Send(http.MethodPost, "/v1/customers/sharing-link", body).Want(200)).URL
	require.Contains(t, h.Visitor().Get(sharing).Want(200).Body, "You are sharing this")
	h.API(h.B.Key).Send(http.MethodPost, "/v1/customers/erase", body).Want(404)
	h.SignIn(h.A.Admin).Form("/customers/erase" + query).Want(422)
	traces := []string{"Q7 ", point, account.CustomerName, account.Street}
	for _, trace := range traces {
		require.Contains(t, h.Dump(), trace)
	}

	require.Equal(t, 2, hub.JSON[api.Erasure](c.Send(http.MethodPost, "/v1/customers/erase", body).Want(200)).Permissions)
	h.Advance(2 * day)
	for row := range strings.Lines(h.Dump()) {
		for _, trace := range traces {
			require.NotContains(t, row, trace)
		}
	}
	require.Equal(t, rowsBefore, h.Count("meter_days"))
	require.Equal(t, kept, readingsOf(t, c, bystander.ID.String()))
	require.Equal(t, "terminated", h.Sandbox.FooBar.Status(running.ID.String()))
	h.Visitor().Get(sharing).Want(404)
	c.Get("/v1/meters/" + meterID).Want(404)
	require.NotContains(t, h.Payloads(), meterID)
	c.Get("/v1/customers/export" + query).Want(404)
	h.SignIn(h.A.Admin).Get("/permissions/" + running.ID.String()).Want(200)
}
