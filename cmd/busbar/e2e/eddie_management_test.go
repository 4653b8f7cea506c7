package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

const (
	outbound       = "/outbound-connectors/rest"
	outboundStatus = outbound + "/agnostic/connection-status-messages"
	terminations   = outbound + "/cim_0_82/termination-md"
	retransmits    = outbound + "/cim_0_91_08/redistribution-transaction-rd"
	adminConsole   = "/outbound-connectors/admin-console"
	managedNeeds   = "/data-needs/management"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /management/region-connectors/supported-data-needs": {access: readKey},
		"GET /management/region-connectors/supported-features":   {access: readKey},

		"GET " + managedNeeds:                      {access: readKey},
		"GET " + managedNeeds + "/:id":             {access: readKey, record: aNeed},
		"POST " + managedNeeds:                     {access: writeKey},
		"PATCH " + managedNeeds + "/:id":           {writeKey, aNeed, `{"isEnabled": false}`},
		"DELETE " + managedNeeds + "/:id":          {access: writeKey, record: aNeed},
		"POST " + terminations:                     {access: writeKey},
		"POST " + retransmits:                      {access: writeKey},
		"POST " + adminConsole + "/terminate/:id":  {access: writeKey, record: aPermission},
		"POST " + adminConsole + "/retransmit/:id": {access: writeKey, record: aPermission},
	})
	for _, kind := range cim.Kinds {
		rules["GET "+outbound+kind.Path] = rule{access: readKey}
	}
}

func accepting(h *hub.Hub, form string) *hub.Client {
	client := h.API(h.A.Key).Unrecorded()
	client.Header.Set("Accept", form)
	return client
}

func accountSpec() permission.NeedSpec {
	spec := hub.Spec("P0D", "P0D")
	spec.Type = permission.AccountData
	return spec
}

func TestManagementOfDataNeeds(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client := h.API(h.A.Key)
	require.JSONEq(t, "[]", client.Get(managedNeeds).Want(200).Body)
	const body = `{"type": "validated", "id": "ignored", "name": "n", "description": "d", "purpose": "p", "policyLink": "https://example.com",
		"energyType": "ELECTRICITY", "minGranularity": "PT15M", "maxGranularity": "P1D", "duration": {"type": "relativeDuration", "start": "-P3M", "end": null}}`
	created := client.Send("POST", managedNeeds, body).Want(201)
	need := hub.JSON[api.DataNeed](created)
	path := "/data-needs/" + created.Header.Get("Location")
	require.Equal(t, managedNeeds+"/"+need.ID.String(), path)
	require.True(t, need.Enabled)
	require.Equal(t, "P-3M", need.Duration.Start)

	require.Contains(t, client.Send("PATCH", path, `{"enabled": false}`).Want(400).Body, "isEnabled: must be true or false")
	client.Send("PATCH", path, `{"isEnabled": false}`).Want(204)
	require.False(t, hub.JSON[[]api.DataNeed](client.Get(managedNeeds))[0].Enabled)
	client.Send("DELETE", path, "").Want(204)
	require.JSONEq(t, fmt.Sprintf(`{"errors": [{"message": "No data need with ID '%s' found."}]}`, need.ID), client.Get(path).Want(404).Body)

	for bad, message := range map[string]string{
		"{": "Invalid request body.", strings.Replace(body, `"n"`, "7", 1): `"name: must not be a JSON number`, strings.Replace(body, `"p"`, `" "`, 1): `"purpose: `,
	} {
		require.Contains(t, client.Send("POST", managedNeeds, bad).Want(400).Body, message)
	}
	used := h.A.Ask(hub.Spec("-P3D", "-P2D")).Load().NeedID
	client.Send("DELETE", managedNeeds+"/"+used.String(), "").Want(409)
	h.API(h.Installation().Key).Send("POST", managedNeeds, body).Want(403)

	require.Contains(t, client.Get("/management/region-connectors/supported-data-needs").Body, `{"regionConnectorId":"foo-bar","dataNeeds":["validated","account"]}`)
	require.Contains(t, client.Get("/management/region-connectors/supported-features").Body, `"supportsValidatedHistoricalDataMarketDocumentsV1_04":true`)
}

func TestOutboundDocumentsFitTheirSchemas(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	gas := hub.Spec("2026-10-30", "2026-11-02")
	gas.EnergyType, gas.MaxGranularity = meter.NaturalGas, meter.P1D
	for _, r := range []hub.Request{
		h.A.Ask(hub.Spec("2026-10-01", "2026-11-02")).Accept("solar"), h.A.Ask(hub.Spec("2026-03-08", "2026-03-08")).Accept("house"),
		h.A.Ask(gas).Accept("dual"), h.A.Ask(accountSpec()).Accept("dual"),
		h.A.Apply(hub.Spec("-P3D", "-P2D"), "10000001").Accept(""), h.A.Apply(gas, "90000001").Accept(""), h.A.Apply(accountSpec(), "10000001").Accept(""),
	} {
		require.Contains(t, r.Statuses(), permission.Fulfilled)
	}
	for _, kind := range cim.Kinds {
		var asJSON, asXML [][]byte
		for _, document := range hub.JSON[[]json.RawMessage](accepting(h, "application/json").Get(outbound + kind.Path).Want(200)) {
			asJSON = append(asJSON, document)
		}
		list := accepting(h, "application/xml").Get(outbound + kind.Path).Want(200).Body
		require.True(t, strings.HasPrefix(list, xml.Header+"<"+kind.ListRoot+"><"))
		decoder := xml.NewDecoder(strings.NewReader(list))
		for {
			from := decoder.InputOffset()
			token, err := decoder.Token()
			if token == nil {
				require.ErrorIs(t, err, io.EOF)
				break
			}
			if element, ok := token.(xml.StartElement); ok && element.Name.Local != kind.ListRoot {
				require.NoError(t, decoder.Skip())
				asXML = append(asXML, []byte(list[from:decoder.InputOffset()]))
			}
		}
		for i := range asXML {
			require.Less(t, max(len(asXML[i]), len(asJSON[i])), 1_000_000, kind.Path)
		}
		reference.ValidateEDDIE(t, kind.Path, asJSON, asXML)
	}
}

func TestOutboundListsAreFiltered(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	early := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	h.B.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	h.Advance(time.Hour)
	between := url.QueryEscape(h.Now().Add(-time.Minute).In(time.FixedZone("", 7200)).Format(time.RFC3339))
	late := h.A.Apply(hub.Spec("-P3D", "-P2D"), "10000001").Accept("")
	client, p := h.API(h.A.Key), early.Load()
	first, second := len(early.Statuses()), len(late.Statuses())
	require.NotEqual(t, first, second)
	count := func(path, query string) int {
		return len(hub.JSON[[]json.RawMessage](client.Get(path + "?" + query).Want(200)))
	}
	for query, want := range map[string]int{
		"": first + second, "permissionId=" + p.ID.String(): first, "permissionId=x": 0, "connectionId=" + p.Customer: first,
		"dataNeedId=" + late.Load().NeedID.String(): second, "regionConnectorId=foo-bar": second, "regionConnectorId=foo-bar&connectionId=" + p.Customer: 0,
		"countryCode=US": first, "countryCode=us": first, "countryCode=NUS": first, "countryCode=NL": 0,
		"from=" + between: second, "to=" + between: first, "from=2030-01-01T00:00:00Z": 0,
	} {
		require.Equal(t, want, count(outboundStatus, query), query)
		require.Equal(t, want, count(outbound+"/cim_0_82/permission-md", query), query)
	}
	require.Contains(t, client.Get(outboundStatus+"?from=yesterday").Want(400).Body, "from: must be")
	accepting(h, "text/csv").Get(outboundStatus).Want(406)
	for accept, want := range map[string]string{"*/*": "application/json", "application/json;q=0.5, application/xml": "application/xml"} {
		require.Contains(t, accepting(h, accept).Get(outboundStatus+"?permissionId=x").Want(200).Header.Get("Content-Type"), want)
	}

	_, err := h.Permissions.Erase(t.Context(), h.A.ID, p.Customer)
	require.NoError(t, err)
	require.Equal(t, second, count(outboundStatus, ""))
}

// outboundStream is an open stream of server-sent events.
type outboundStream struct {
	t     *testing.T
	lines *bufio.Scanner
	id    string
}

func openOutbound(t *testing.T, address, key, accept, lastID string) *outboundStream {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	require.NoError(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Accept": {accept}, "Last-Event-Id": {lastID}}
	reply, err := http.DefaultClient.Do(req) //nolint:bodyclose // cancel does
	require.NoError(t, err)
	require.Equal(t, "text/event-stream no", reply.Header.Get("Content-Type")+" "+reply.Header.Get("X-Accel-Buffering"))
	return &outboundStream{t: t, lines: bufio.NewScanner(reply.Body)}
}

// next returns the data of the next event, or nothing once the server has ended the stream in good order.
func (s *outboundStream) next() string {
	for s.lines.Scan() {
		switch field, value, _ := strings.Cut(s.lines.Text(), ":"); field {
		case "id":
			s.id = value
		case "data":
			return value
		}
	}
	require.NoError(s.t, s.lines.Err())
	return ""
}

func TestOutboundStreamsFollowFilterAndResume(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	old := h.A.Apply(hub.Spec("-P3D", "P3D"), "10000001")
	h.Advance(time.Minute)
	address := h.LocalURL + outboundStatus
	all := openOutbound(t, address, h.A.Key, "text/event-stream", "")
	one := openOutbound(t, address+"?connectionId=customer-10000002", h.A.Key, "application/vnd.eddie.energy.sse+xml", "")
	h.B.Ask(hub.Spec("-P3D", "P3D"))
	american, wanted := h.A.Ask(hub.Spec("-P3D", "P3D")), h.A.Apply(hub.Spec("-P3D", "P3D"), "10000002")

	require.Regexp(t, american.ID.String()+`.*"CREATED"`, all.next())
	require.Regexp(t, "^<ConnectionStatusMessage>.*"+wanted.ID.String()+".*>CREATED<", one.next())
	require.Contains(t, openOutbound(t, address, h.A.Key, "text/event-stream", all.id).next(), `"VALIDATED"`)
	require.Contains(t, openOutbound(t, address+"?from=2026-01-01T00:00:00Z", h.A.Key, "text/event-stream", "").next(), old.ID.String())
	bad := accepting(h, "text/event-stream")
	bad.Header.Set("Last-Event-ID", "x")
	require.Contains(t, bad.Get(outboundStatus).Want(400).Body, "Last-Event-ID")

	// Another process's event, on a server that then shuts down.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	serving, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- app.Serve(serving, listener, h.Router, h.Log) }()
	other := openOutbound(t, "http://"+listener.Addr().String()+outboundStatus+"?permissionId="+old.ID.String(), h.A.Key, "text/event-stream", "")
	require.NoError(t, h.DB.InTx(t.Context(), func(tx *postgres.Tx) error {
		return permission.StatusChanged.Append(t.Context(), event.NewLog(h.DB, h.Now), tx, h.A.ID, old.ID, permission.StatusMessage{Message: "from afar"})
	}))
	require.Contains(t, other.next(), "from afar")
	stop()
	require.Empty(t, other.next())
	require.NoError(t, <-stopped)
}

// recorded returns the command that a reply's Location names, and demands that its body has the same result.
func recorded(t *testing.T, h *hub.Hub, reply hub.Reply) permission.Command {
	cmd, err := h.Permissions.Command(t.Context(), h.A.ID, uuid.MustParse(strings.TrimPrefix(reply.Header.Get("Location"), "/v1/commands/")))
	require.NoError(t, err)
	if reply.Status != http.StatusNoContent {
		said := hub.JSON[permission.Command](reply)
		require.Equal(t, string(cmd.Result)+cmd.Reason, string(said.Result)+said.Reason)
	}
	return cmd
}

func TestOutboundTermination(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	ongoing := hub.Spec("-P2D", "P9D")
	active, other, foreign := h.A.Ask(ongoing).Accept("house"), h.A.Ask(ongoing).Accept("house"), h.B.Ask(ongoing).Accept("house")
	client := h.API(h.A.Key)
	document := func(id uuid.UUID, region, code string) string {
		return fmt.Sprintf(`<Permission_Envelope><Permission_MarketDocument><mRID>%s</mRID><type>Z01</type><PermissionList><Permission>
			<MktActivityRecordList><MktActivityRecord><type>%s</type></MktActivityRecord></MktActivityRecordList>
			<ReasonList><Reason><code>%s</code></Reason></ReasonList></Permission></PermissionList></Permission_MarketDocument></Permission_Envelope>`, id, region, code)
	}
	for _, c := range []struct {
		body   string
		status int
		want   permission.Result
	}{
		{"<", 400, permission.MalformedRequest},
		{document(active.ID, "us-green-button", "Z02"), 202, permission.MalformedRequest},
		{document(active.ID, "foo-bar", "Z03"), 202, permission.PermissionNotFound},
		{document(foreign.ID, "us-green-button", "Z03"), 202, permission.PermissionNotFound},
		{document(active.ID, "us-green-button", "Z03"), 202, permission.Success},
		{document(active.ID, "us-green-button", "Z03"), 202, permission.NoActivePermission},
	} {
		cmd := recorded(t, h, client.Do("POST", terminations, "application/xml", strings.NewReader(c.body)).Want(c.status))
		require.Equal(t, c.want, cmd.Result, c.body)
		require.Equal(t, c.want == permission.Success, cmd.Reason == "")
	}
	require.Equal(t, permission.Success, recorded(t, h, client.Send("POST", adminConsole+"/terminate/"+other.ID.String(), "").Want(200)).Result)
	require.Contains(t, active.Statuses(), permission.Terminated)
	require.Contains(t, other.Statuses(), permission.Terminated)
	require.Equal(t, permission.Accepted, foreign.Load().Status)
}

func TestOutboundRetransmission(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	spec := hub.Spec("2026-11-01", "2026-11-30")
	active, waiting, details := h.A.Apply(spec, "10000001").Accept(""), h.A.Apply(spec, "10000002"), h.A.Ask(accountSpec()).Accept("house")
	client := h.API(h.A.Key)
	ask := func(id uuid.UUID, region string, from, to, status int, want permission.Result) {
		t.Helper()
		require.Equal(t, want, recorded(t, h, client.Send("POST", retransmits, fmt.Sprintf(`{
			"messageDocumentHeader.metaInformation.permissionId": %q, "messageDocumentHeader.metaInformation.region.connector": %q,
			"marketDocument.period.timeInterval": {"start": "2026-11-%02dT00:00Z", "end": "2026-%02d-%02dT00:00Z"}}`, id, region, from, 11+to/31, to%31)).Want(status)).Result)
	}
	documents := func() int {
		return len(hub.JSON[[]json.RawMessage](client.Get(outbound + "/cim_1_04/validated-historical-data-md")))
	}
	ask(active.ID, "foo-bar", 3, 2, 400, permission.MalformedRequest)
	ask(active.ID, "nowhere", 2, 3, 404, permission.ServiceNotFound)
	ask(uuid.New(), "foo-bar", 2, 3, 404, permission.PermissionNotFound)
	ask(waiting.ID, "foo-bar", 2, 3, 410, permission.NoActivePermission)
	ask(details.ID, "us-green-button", 2, 3, 409, permission.NotSupported)
	ask(active.ID, "foo-bar", 2, 32, 409, permission.NoPermissionForTimeFrame)
	ask(active.ID, "foo-bar", 2, 10, 409, permission.NotSupported)
	before := documents()
	ask(active.ID, "foo-bar", 2, 3, 200, permission.Success)
	require.Equal(t, before+1, documents())
	client.Send("POST", adminConsole+"/retransmit/"+active.ID.String(), "").Want(200)
	h.Settle()
	require.Equal(t, before+2, documents())

	h.Sandbox.FooBar.Withhold(hub.Epoch.AddDate(0, -1, 0), hub.Epoch)
	ask(active.ID, "foo-bar", 2, 3, 204, permission.DataNotAvailable)
	h.Fault(foobar.Provider, sandbox.Fault{Mode: "401"})
	ask(active.ID, "foo-bar", 2, 3, 500, permission.Failure)
}

// BenchmarkOutbound times the lists of EDDIE's REST connector over HTTP, for a meter with a year of quarter hours.
func BenchmarkOutbound(b *testing.B) {
	h := hub.New(b)
	h.A.Ask(hub.Spec("-P367D", "-P2D")).Accept("house")
	for _, path := range []string{"/cim_0_82/validated-historical-data-md", "/cim_1_04/validated-historical-data-md", "/agnostic/raw-data-messages"} {
		for _, form := range []string{"json", "xml"} {
			b.Run(path[1:]+"/"+form, func(b *testing.B) {
				client := accepting(h, "application/"+form)
				for b.Loop() {
					b.SetBytes(int64(len(client.Get(outbound + path).Want(200).Body)))
				}
			})
		}
	}
}

func TestRefusalsBeforeARouteHaveEddiesShape(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c, huge := h.API(h.A.Key), `{"name": "`+strings.Repeat("x", 1<<20)+`"}`
	const tooLarge = "the request is larger than the limit of 1 MiB"
	requireEddieErrors(t, c.Send(http.MethodPost, "/data-needs/management", huge), 413, tooLarge)
	requireEddieErrors(t, h.Visitor().Send(http.MethodPost, greenButtonRequests, huge), 413, tooLarge)
	requireEddieErrors(t, c.Get("/outbound-connectors/rest/cim_1_12/request-permission-md"), 404, "Not Found")
	requireEddieErrors(t, c.Get("/data-needs/api/?data-need-id=%00"), 400, "the address must be correctly escaped UTF-8 text without NUL characters")
	for _, path := range []string{"cim_0_82/termination-md", "cim_0_91_08/redistribution-transaction-rd"} {
		reply := c.Send(http.MethodPost, "/outbound-connectors/rest/"+path, huge)
		requireEddieErrors(t, reply, 413, tooLarge)
		require.Equal(t, permission.MalformedRequest, recorded(t, h, reply).Result)
	}
}
