package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func TestConsentBringsExactlyTheDataThatWasAskedFor(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	// Two calls' worth, across the night on which clocks go back, from a household that also has gas.
	r := h.A.Ask(hub.Spec("2026-09-25", "2026-11-03")).Accept("dual")

	require.Equal(t, []permission.Status{permission.Created, permission.Validated, permission.Sent, permission.Accepted, permission.Fulfilled}, r.Statuses())
	requireWhole(t, h, r, "dual")
	require.Equal(t, 1, h.Count("meters"), "the gas meter is not stored")
	require.Zero(t, h.Count("credentials WHERE owner_id = ?", r.ID))
	require.Zero(t, h.Count("calls WHERE reply <> '' OR request <> ''"), "no body of a token or data call is logged")

	var order []string
	raw := 0
	for _, e := range hub.All[api.Event](h.API(h.A.Key), "/v1/events?limit=3&subject="+r.ID.String()) {
		var message struct {
			permission.Header
			Status, RawPayload string
		}
		require.NoError(t, json.Unmarshal(e.Data, &message))
		require.Equal(t, permission.DataSource{
			CountryCode: "US", MeteredDataAdministratorID: "LAKESIDE", PermissionAdministratorID: "LAKESIDE", RegionConnectorID: "us-green-button",
		}, message.Source)
		order = append(order, e.Type+" "+message.Status)
		if message.RawPayload == "" {
			continue
		}
		payload, err := espi.Decode([]byte(message.RawPayload))
		require.NoError(t, err)
		require.Len(t, payload.Series, 1)
		require.Equal(t, meter.Electricity, payload.Series[0].Meter.EnergyType)
		points := payload.Series[0].Points
		require.True(t, r.Load().Span().Contains(calendar.Span{From: points[0].Start, To: points[len(points)-1].End}))
		raw += len(points)
	}
	require.Equal(t, 40*96+4, raw, "each reading is emitted once")
	require.Equal(t, []string{
		"permission.status ACCEPTED", "permission.raw-data ", "permission.readings ", "permission.readings ",
		"permission.raw-data ", "permission.readings ", "permission.status FULFILLED",
	}, order[3:])
}

func TestCallbackOutcomes(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	edit := func(callback, name, value string) string {
		u, err := url.Parse(callback)
		require.NoError(t, err)
		query := u.Query()
		query.Set(name, value)
		u.RawQuery = query.Encode()
		return u.String()
	}
	for _, tc := range []struct {
		name   string
		choice utility.Choice
		change func(string) string
		page   string
		status permission.Status
	}{
		{"denied", utility.Choice{Household: "house"}, nil, "DENIED", permission.Rejected},
		{"scope narrowed", utility.Choice{Allow: true, Household: "no-intervals"}, nil, "ERROR", permission.Invalid},
		{"utility's error", allow, func(c string) string { return edit(c, "error", "server_error") }, "ERROR", permission.Invalid},
		{"code that the utility does not confirm", allow, func(c string) string { return edit(c, "code", "made-up") }, "ERROR", permission.Invalid},
		{"forged state", allow, func(c string) string { return edit(c, "state", "made-up") }, "ERROR", permission.Validated},
		{"no code", allow, func(c string) string { return edit(c, "code", "") }, "ERROR", permission.Validated},
		{"another region", allow, func(c string) string { return strings.Replace(c, "us-green-button", "nowhere", 1) }, "ERROR", permission.Validated},
		{"the other path", allow, func(c string) string {
			return strings.Replace(c, "authorization-callback", "permission-request/callback", 1)
		}, "OK", permission.Fulfilled},
	} {
		r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
		callback := r.Decide(tc.choice)
		if tc.change != nil {
			callback = tc.change(callback)
		}
		require.Equal(t, tc.page, h.Callback(callback), tc.name)
		h.Settle()
		require.Equal(t, tc.status, r.Load().Status, tc.name)
		require.Equal(t, tc.status.Waiting(), h.Count("credentials WHERE owner_id = ?", r.ID) > 0, tc.name)
	}

	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	require.Equal(t, "ERROR", h.Callback(edit(r.Decide(allow), "state", r.ID.String())), "the permission's id is no state")
	require.Equal(t, permission.Validated, r.Load().Status)
}

func TestDoubledAndReplayedCallbacksChangeNothing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	callback, denial := r.Decide(allow), r.Decide(utility.Choice{Household: "house"})
	pages := make([]string, 6)
	var group sync.WaitGroup
	for i := range pages {
		group.Go(func() { pages[i] = h.Callback(callback) })
	}
	group.Wait()
	require.ElementsMatch(t, []string{"OK", "ERROR", "ERROR", "ERROR", "ERROR", "ERROR"}, pages)
	h.Settle()

	before := r.Load()
	require.Equal(t, "ERROR", h.Callback(callback))
	require.Equal(t, "ERROR", h.Callback(denial))
	require.Equal(t, before, r.Load())
	require.Equal(t, permission.Fulfilled, before.Status)
	require.Equal(t, 1, h.Count("calls WHERE operation = 'exchange code'"))
	require.Contains(t, h.Visitor().Form(r.Link, "utility", h.A.Utility.String()).Want(200).Body, "You have already answered")
	require.Equal(t, 1, h.Count("permissions"))
}

func TestLateCallbackChangesNothing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	h.Advance(167 * time.Hour)
	require.Equal(t, permission.Validated, r.Load().Status)
	h.Skip(time.Hour)
	require.Equal(t, "ERROR", h.Callback(r.Decide(allow)))
	h.Settle()
	require.Equal(t, []permission.Status{permission.Created, permission.Validated, permission.Sent, permission.TimedOut}, r.Statuses())
	require.Zero(t, h.Count("calls"))
}

func TestConfirmationOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	callback := r.Decide(allow)
	h.Fault(utility.Provider, sandbox.Fault{Mode: sandbox.ServerError})
	require.Equal(t, "PENDING", h.Callback(callback))
	h.Sandbox.ClearFault(utility.Provider)
	h.Advance(time.Minute)
	require.Equal(t, permission.Fulfilled, r.Load().Status)
}

func TestConsentLinks(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client := h.API(h.A.Key)
	create := func(customer, need string) hub.Reply {
		return client.Send(http.MethodPost, "/v1/consent-links", fmt.Sprintf(`{"connectionId": %q, "dataNeedId": %q}`, customer, need))
	}
	tooOld, hydrogen, good := h.A.AddNeed(hub.Spec("-P3Y", "P0D")), hub.Spec("-P1M", "P0D"), h.A.AddNeed(hub.Spec("-P1M", "P0D"))
	hydrogen.EnergyType = meter.Hydrogen
	for need, why := range map[string]string{
		uuid.NewString(): "No data need with ID",
		"nonsense":       "No data need with ID 'nonsense' found.",
		h.B.AddNeed(hub.Spec("-P1M", "P0D")).String(): "No data need with ID",
		tooOld.String():                "Earliest start is after start",
		h.A.AddNeed(hydrogen).String(): "Energy type is not supported",
	} {
		reply := create("c", need).Want(400)
		require.Equal(t, "application/problem+json", reply.Header.Get("Content-Type"))
		require.Contains(t, reply.Body, why)
		require.Contains(t, reply.Body, `"location":"dataNeedId"`)
	}
	require.Contains(t, create(" ", good.String()).Want(422).Body, `"location":"connectionId"`)

	link := hub.JSON[api.ConsentLink](create("c", good.String()).Want(201)).URL
	visitor := h.Visitor()
	text := visitor.Get(link).Want(200).Page().Find("main").Text()
	for _, part := range []string{"Alpha Energy", "electricity readings", "To test.", "10 Oct 2026 to 10 Nov 2026", utility.Lakeside.Name} {
		require.Contains(t, text, part)
	}
	require.Zero(t, h.Count("permissions"), "opening a link, as mail scanners do, starts nothing")
	visitor.Form(link, "utility", h.B.Utility.String()).Want(422)
	for range 2 {
		visitor.Form(link, "utility", h.A.Utility.String()).Want(303)
	}
	require.Equal(t, 1, h.Count("permissions"), "going back and choosing again carries on")

	client.Send(http.MethodPatch, "/v1/data-needs/"+good.String(), `{"enabled": false}`).Want(200)
	visitor.Get(link).Want(400)
	h.Skip(31 * day)
	visitor.Get(link).Want(404)
}

func TestALinkIsAcceptedOnce(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	mesa, err := h.Connections.Create(t.Context(), h.A.ID, utility.Provider, demo.UtilityConnection(utility.Mesa))
	require.NoError(t, err)
	first := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	second := first
	second.Screen, err = demo.Customer{}.Choose(t.Context(), first.Link, mesa.ID)
	require.NoError(t, err)
	first.Accept("house")
	require.Equal(t, "ERROR", h.Callback(second.Decide(allow)))
	require.Equal(t, 1, h.Count("permissions WHERE accepted_at IS NOT NULL"))
}
