package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/eddie"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /data-needs/api": {access: readKey},
		"GET /v1/origins":     {access: readKey},
		"PUT /v1/origins":     {access: writeKey},
		"GET /button":         {access: member},
		"POST /button":        {access: admin},

		"GET /actuator/health":                                  {},
		"GET /actuator/health/:group":                           {},
		"GET /lib/eddie-components.js":                          {},
		"GET /lib/eddie-region.js":                              {},
		"GET /lib/eddie-shared.js":                              {},
		"GET /region-connectors/:region/ce.js":                  {},
		"POST /region-connectors/:region/permission-request":    {},
		"OPTIONS /region-connectors/:region/permission-request": {},
	})
	for path := range strings.FieldsSeq(`
		/api/connection-status-messages /data-needs/api/ /data-needs/api/:id /lib/dialog /region-connectors/:region/form
		/api/region-connectors/data-needs /api/region-connectors/data-needs/:id /api/region-connectors/data-need-rule-sets
		/api/region-connectors/:region/data-needs /api/region-connectors/:region/data-needs/:id /api/region-connectors/:region/data-need-rule-set
		/api/region-connectors-metadata /api/application-information
		/european-masterdata/api/permission-administrators /european-masterdata/api/permission-administrators/:company
		/european-masterdata/api/metered-data-administrators /european-masterdata/api/metered-data-administrators/:company`) {
		var r rule
		if strings.Contains(path, ":id") {
			r.record = aNeed
		}
		rules["GET "+path], rules["OPTIONS "+path] = r, r
	}
}

const (
	greenButtonRequests = "/region-connectors/us-green-button/permission-request"
	fooBarRequests      = "/region-connectors/foo-bar/permission-request"
)

type publicRequest struct {
	PermissionID, BearerToken, RedirectURI string
	PermissionIDs                          []string
}

func requestFor(need uuid.UUID) string {
	return fmt.Sprintf(`{"connectionId": "customer-1", "dataNeedId": %q, "countryCode": "US"}`, need)
}

func accountNeedSpec() permission.NeedSpec {
	spec := hub.Spec("-P3D", "-P2D")
	spec.Type = permission.AccountData
	return spec
}

func requireEddieErrors(t *testing.T, reply hub.Reply, status int, messages ...string) {
	t.Helper()
	var got []string
	for _, e := range hub.JSON[struct{ Errors []struct{ Message string } }](reply.Want(status)).Errors {
		got = append(got, e.Message)
	}
	require.Equal(t, messages, got)
}

// followStatuses opens a status stream. Its result returns the next message and its id, or a zero one when the stream has ended.
func followStatuses(t *testing.T, address, token, lastID string) func() (permission.StatusMessage, string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	require.NoError(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Last-Event-Id": {lastID}}
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req) //nolint:bodyclose // cancel does
	require.NoError(t, err)
	require.Equal(t, "text/event-stream", res.Header.Get("Content-Type"))
	require.Equal(t, "no", res.Header.Get("X-Accel-Buffering"))
	lines := bufio.NewScanner(res.Body)
	return func() (message permission.StatusMessage, id string) {
		for lines.Scan() {
			switch name, value, _ := strings.Cut(lines.Text(), ":"); name {
			case "id":
				id = value
			case "data":
				require.NoError(t, json.Unmarshal([]byte(value), &message))
				return message, id
			}
		}
		require.NoError(t, lines.Err())
		return message, ""
	}
}

func TestPublicRequestAndItsStatusStream(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	need := h.A.AddNeed(hub.Spec("-P3D", "-P2D"))
	other := hub.JSON[publicRequest](h.Visitor().Send("POST", greenButtonRequests, requestFor(need)).Want(201))
	reply := h.Visitor().Send("POST", greenButtonRequests, requestFor(need)).Want(201)
	made, location := hub.JSON[publicRequest](reply), reply.Header.Get("Location")
	require.Equal(t, "/api/connection-status-messages?permission-id="+made.PermissionID, location)
	require.NotContains(t, reply.Body, "permissionIds")

	claims := jwt.MapClaims{}
	token, _, err := jwt.NewParser().ParseUnverified(made.BearerToken, claims)
	require.NoError(t, err)
	require.Equal(t, map[string]any{"alg": "HS256", "typ": "JWT"}, token.Header)
	require.Equal(t, jwt.MapClaims{
		"iat": claims["iat"], "exp": claims["iat"].(float64) + 168*3600, "permissions": map[string]any{"us-green-button": []any{made.PermissionID}},
	}, claims)

	// The stream comes from a second process, which takes no part in the work.
	replica, err := app.New(t.Context(), h.Options)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	running, shutDown := context.WithCancel(t.Context())
	stopped := make(chan error, 2)
	go func() { stopped <- app.Serve(running, listener, replica.Router, h.Log) }()
	go func() {
		replica.Events.Run(running, h.Log)
		stopped <- nil
	}()
	next := followStatuses(t, "http://"+listener.Addr().String()+location, made.BearerToken, "")
	expect := func(statuses ...permission.Status) (id string) {
		for _, status := range statuses {
			var message permission.StatusMessage
			message, id = next()
			require.Equal(t, []string{string(status), made.PermissionID, "customer-1"}, []string{string(message.Status), message.PermissionID.String(), message.ConnectionID})
		}
		return id
	}
	expect(permission.Created, permission.Validated)
	callback, err := demo.Customer{}.Decide(t.Context(), made.RedirectURI, allow)
	require.NoError(t, err)
	require.Equal(t, "OK", h.Callback(callback))
	sent := expect(permission.Sent)
	expect(permission.Accepted, permission.Fulfilled)
	shutDown()
	for _, id := next(); id != ""; _, id = next() {
		require.NotEqual(t, sent, id)
	}
	require.NoError(t, <-stopped)
	require.NoError(t, <-stopped)

	next = followStatuses(t, h.LocalURL+location, made.BearerToken, sent)
	expect(permission.Accepted, permission.Fulfilled)

	const refused = "Not authenticated/authorized to access the requested resource"
	wrongKey, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(make([]byte, 32))
	require.NoError(t, err)
	for _, token := range []string{"", "nonsense", other.BearerToken, wrongKey, h.A.Key} {
		requireEddieErrors(t, h.API(token).Get(location), 401, refused)
	}
	requireEddieErrors(t, h.API(made.BearerToken).Get(location+","+other.PermissionID), 401, refused)
	requireEddieErrors(t, h.API(made.BearerToken).Get("/api/connection-status-messages"), 400, "permission-id: must not be blank")
	h.Skip(169 * time.Hour)
	requireEddieErrors(t, h.API(made.BearerToken).Get(location), 401, refused)
}

func TestPublicRequestErrors(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	need, account, tooOld := h.A.AddNeed(hub.Spec("-P3D", "-P2D")), h.A.AddNeed(accountNeedSpec()), h.A.AddNeed(hub.Spec("-P9Y", "-P2D"))
	c := h.Visitor()
	both := func(second uuid.UUID) string {
		return fmt.Sprintf(`{"connectionId": 7, "dataNeedIds": [%q, %q], "meteringPointId": "1234 5678"}`, need, second)
	}
	foreign := h.B.AddNeed(accountNeedSpec())
	for _, row := range [][]string{
		{greenButtonRequests, `{"connectionId"`, "Invalid request body."},
		{greenButtonRequests, `[]`, "Invalid request body."},
		{fooBarRequests, `{"connectionId": null}`, "connectionId: must not be blank", "dataNeedId: must not be blank", "meteringPointId: must not be blank"},
		{fooBarRequests, strings.Replace(both(account), "1234 ", "x", 1), "meteringPointId: does not have the right form"},
		{greenButtonRequests, `{"connectionId": {}, "dataNeedIds": "a"}`, "connectionId: Cannot parse value '{}'.", "dataNeedIds: Cannot parse value 'a'."},
		{greenButtonRequests, `{"connectionId": "c", "dataNeedId": "none"}`, "No data need with ID 'none' found."},
		{greenButtonRequests, strings.Replace(requestFor(need), "countryCode", "companyId", 1), "companyId: must name one of this data need's permission administrators in us-green-button"},
		{greenButtonRequests, both(account), "Multiple data needs not supported"},
		{fooBarRequests, both(foreign), "No data need with ID '" + foreign.String() + "' found."},
	} {
		requireEddieErrors(t, c.Send("POST", row[0], row[1]), 400, row[2:]...)
	}
	requireEddieErrors(t, c.Send("POST", "/region-connectors/none/permission-request", requestFor(need)), 404, `no region connector has the id "none"`)
	require.Zero(t, h.Count("permissions"))

	requireEddieErrors(t, c.Send("POST", greenButtonRequests, requestFor(tooOld)), 400,
		"Region connector 'us-green-button' does not support data need with ID '"+tooOld.String()+"': Earliest start is after start")
	require.Equal(t, 1, h.Count("permissions WHERE status = 'MALFORMED'"))

	reply := c.Send("POST", fooBarRequests, both(account)).Want(201)
	ids := hub.JSON[publicRequest](reply).PermissionIDs
	require.Equal(t, "/api/connection-status-messages?permission-id="+ids[0]+"&permission-id="+ids[1], reply.Header.Get("Location"))
	require.Equal(t, 2, h.Count("permissions WHERE customer = '7'"))

	// Both of this address's counts stand one short of the limit.
	for limit, send := range map[int]func() hub.Reply{
		eddie.CreationsPerMinute: func() hub.Reply { return c.Send("POST", greenButtonRequests, requestFor(need)) },
		eddie.RequestsPerMinute:  func() hub.Reply { return c.Get("/api/region-connectors-metadata") },
	} {
		_, err := h.DB.ExecContext(t.Context(), "UPDATE throttles SET count = ?, resets_at = ?", limit-1, h.Now().Add(time.Minute))
		require.NoError(t, err)
		require.Less(t, send().Status, 300)
		require.NotEmpty(t, send().Want(429).Header.Get("Retry-After"))
		h.Skip(time.Minute)
		require.Less(t, send().Status, 300)
	}
}

func TestPublicLookups(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	disabled := h.A.AddNeed(hub.Spec("-P3D", "-P2D"))
	require.NoError(t, h.Permissions.EnableNeed(t.Context(), h.A.ID, disabled, false))
	beta := h.B.AddNeed(hub.Spec("-P3D", "-P2D"))
	names := strings.NewReplacer(
		"$need", h.A.AddNeed(hub.Spec("-P3D", "P2D")).String(), "$account", h.A.AddNeed(accountNeedSpec()).String(), "$off", disabled.String(), "$beta", beta.String(),
		"$heat", h.A.AddNeed(demo.Need("Heat", "To test.", meter.Heat, "-P3D", "-P2D")).String(), "$lakeside", strings.ToUpper(utility.Lakeside.ID),
		"$name", utility.Lakeside.Name, "$site", h.SandboxURL.String(),
	)
	get := func(path string) hub.Reply { return h.Visitor().Get(names.Replace(path)) }
	const (
		supported = `{"supportsDataNeed": true, "unsupportedDataNeedMessage": null, "granularities": ["PT15M"],
			"permissionTimeframe": {"start": "2026-11-10", "end": "2026-11-12"}, "energyDataTimeframe": {"start": "2026-11-07", "end": "2026-11-12"}}`
		account = `{"supportsDataNeed": true, "unsupportedDataNeedMessage": null, "granularities": null,
			"permissionTimeframe": {"start": "2026-11-10", "end": "2026-11-10"}, "energyDataTimeframe": null}`
		fooBarRules = `[{"type": "validated", "energyType": "ELECTRICITY", "granularities": ["PT15M"]},
			{"type": "validated", "energyType": "NATURAL_GAS", "granularities": ["PT1H"]}, {"type": "account"}, {"allowMultipleDataNeeds": true}]`
		lakeside = `{"country": "us", "company": "$name", "name": "$name", "companyId": "$lakeside", "jumpOffUrl": "$site", "regionConnector": "us-green-button"}`
		regions  = "/api/region-connectors"
		master   = "/european-masterdata/api/"
	)
	for _, row := range [][2]string{
		{regions + "/foo-bar/data-needs/$need", supported},
		{regions + "/foo-bar/data-needs/$heat", `{"supportsDataNeed": false, "unsupportedDataNeedMessage": "Energy type is not supported",
			"granularities": null, "permissionTimeframe": null, "energyDataTimeframe": null}`},
		{regions + "/foo-bar/data-needs?data-need-id=$need,$account,none", `{"$need": ` + supported + `, "$account": ` + account + `, "none": null}`},
		{regions + "/data-needs/$account", `{"foo-bar": ` + account + `, "us-green-button": ` + account + `,
			"fr-enedis": ` + account + `, "dk-energinet": ` + account + `, "es-datadis": ` + account + `}`},
		{regions + "/data-needs?data-need-id=$need", `["us-green-button", "fr-enedis", "dk-energinet", "es-datadis", "foo-bar"]`},
		{regions + "/data-needs?data-need-id=$need&data-need-id=$account", `["es-datadis", "foo-bar"]`},
		{regions + "/data-needs?data-need-id=$need,none", `[]`},
		{regions + "/foo-bar/data-need-rule-set", fooBarRules},
		{regions + "-metadata", `[
			{"id": "us-green-button", "countryCodes": ["US", "CA"], "coveredMeteringPoints": 47000000, "earliestStart": "P-24M", "latestEnd": "P36M", "timeZone": "America/New_York"},
			{"id": "fr-enedis", "countryCodes": ["FR"], "coveredMeteringPoints": 36951446, "earliestStart": "P-3Y", "latestEnd": "P3Y", "timeZone": "Europe/Paris"},
			{"id": "dk-energinet", "countryCodes": ["DK"], "coveredMeteringPoints": 3300000, "earliestStart": "P-4Y", "latestEnd": "P1Y", "timeZone": "Europe/Copenhagen"},
			{"id": "es-datadis", "countryCodes": ["ES"], "coveredMeteringPoints": 30234170, "earliestStart": "P-24M", "latestEnd": "P24M-1D", "timeZone": "Europe/Madrid"},
			{"id": "foo-bar", "countryCodes": ["DE"], "coveredMeteringPoints": 0, "earliestStart": "P-2Y", "latestEnd": "P2Y", "timeZone": "UTC"}]`},
		{"/data-needs/api/", `[]`},
		{master + "permission-administrators", `[]`},
		{master + "permission-administrators?data-need-id=$beta", `[` + lakeside + `]`},
		{master + "permission-administrators/$lakeside?data-need-id=$need", lakeside},
		{master + "metered-data-administrators?data-need-id=$beta", `[{"country": "us", "company": "$name", "companyId": "$lakeside",
			"websiteUrl": "$site", "officialContact": "", "permissionAdministrator": "$name"}]`},
		{"/actuator/health", `{"status": "UP", "components": {"db": {"status": "UP"}}, "groups": ["region-connector-us-green-button",
			"region-connector-fr-enedis", "region-connector-dk-energinet", "region-connector-es-datadis", "region-connector-foo-bar"]}`},
		{"/actuator/health/region-connector-us-green-button", `{"status": "UNKNOWN"}`},
	} {
		require.JSONEq(t, names.Replace(row[1]), get(row[0]).Want(200).Body, row[0])
	}
	require.JSONEq(t, fooBarRules, string(hub.JSON[map[string]json.RawMessage](get(regions + "/data-need-rule-sets"))["foo-bar"]))
	require.JSONEq(t, names.Replace(`{"errors": [{"offendingDataNeedIds": ["$need", "$off"], "message": "Only one energy type allowed for validated historical data need at a time"}]}`),
		get(regions+"/foo-bar/data-needs?data-need-id=$need,$account,$off").Want(400).Body)
	require.Empty(t, get(regions+"/data-needs/$off").Want(410).Body)
	for _, path := range []string{"/data-needs/api/none", regions + "/data-needs/none", regions + "/foo-bar/data-needs/none", "/lib/dialog?data-need-id=none"} {
		requireEddieErrors(t, get(path), 404, "No data need with ID 'none' found.")
	}
	for _, path := range []string{
		regions + "/none/data-needs/$need", regions + "/none/data-need-rule-set", "/region-connectors/none/ce.js", "/actuator/health/none",
		master + "permission-administrators/$lakeside", master + "metered-data-administrators/none?data-need-id=$need",
	} {
		get(path).Want(404)
	}
	require.Contains(t, get("/region-connectors/foo-bar/ce.js").Want(200).Header.Get("Content-Type"), "text/javascript")

	one := get("/data-needs/api/$need").Want(200).Body
	require.Contains(t, one, `"duration":{"type":"relativeDuration","start":"P-3D","end":"P2D"}`)
	require.JSONEq(t, "["+one+"]", get("/data-needs/api/?data-need-id=none,$need,$beta").Body)
	require.JSONEq(t, names.Replace(`[{"id": "$beta", "name": "Test need"}]`), h.API(h.B.Key).Get("/data-needs/api").Want(200).Body)

	type information struct{ EddieID uuid.UUID }
	id := hub.JSON[information](get("/api/application-information"))
	require.NotZero(t, id)
	require.Equal(t, id, hub.JSON[information](get("/api/application-information")))

	h.Fault(utility.Provider, sandbox.Fault{Mode: sandbox.RateLimited, PathPrefix: "/api", RetryAfter: time.Hour})
	h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	require.JSONEq(t, names.Replace(`{"status": "DOWN", "components": {"$lakeside": {"status": "DOWN", "details": {"name": "$name", "regionConnector": "us-green-button"}}}}`),
		get("/actuator/health/region-connector-us-green-button?data-need-id=$need").Want(503).Body)
	get("/actuator/health?data-need-id=$beta").Want(200)
	get("/actuator/health").Want(200)
}

func TestPublicRoutesAllowOnlyListedOrigins(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	need := h.A.AddNeed(hub.Spec("-P3D", "-P2D"))
	const ours, theirs = "https://www.alpha.example", "https://www.beta.example"
	require.JSONEq(t, `{"origins": []}`, h.API(h.A.Key).Get("/v1/origins").Body)
	h.API(h.A.Key).Send("PUT", "/v1/origins", `{"origins": ["*"]}`).Want(422)
	h.API(h.A.Key).Send("PUT", "/v1/origins", `{"origins": ["https://WWW.alpha.example:443/connect"]}`).Want(200)
	h.SignIn(h.B.Admin).Form("/button", "origins", theirs+"/\r\n").Want(303)
	require.JSONEq(t, `{"origins": ["`+ours+`"]}`, h.API(h.A.Key).Get("/v1/origins").Body)
	from := func(origin, token string) *hub.Client {
		c := h.API(token)
		c.Header.Set("Origin", origin)
		c.Header.Set("Sec-Fetch-Site", "cross-site")
		return c
	}

	preflight := from(ours, "").Do("OPTIONS", greenButtonRequests, "", nil).Want(204).Header
	require.Equal(t, ours, preflight.Get("Access-Control-Allow-Origin"))
	require.Equal(t, "POST", preflight.Get("Access-Control-Allow-Methods"))
	from("https://elsewhere.example", "").Do("OPTIONS", greenButtonRequests, "", nil).Want(403)
	reply := from(ours, "").Send("POST", greenButtonRequests, requestFor(need)).Want(201)
	require.Contains(t, reply.Header.Get("Access-Control-Expose-Headers"), "Location")
	require.Empty(t, reply.Header.Get("Access-Control-Allow-Credentials"))

	for _, origin := range []string{theirs, "https://elsewhere.example", "http://www.alpha.example", "null"} {
		c := from(origin, hub.JSON[publicRequest](reply).BearerToken)
		for _, refused := range []hub.Reply{
			c.Send("POST", greenButtonRequests, requestFor(need)), c.Get(reply.Header.Get("Location")), c.Get("/data-needs/api/" + need.String()),
			c.Get("/lib/dialog?data-need-id=" + need.String()), c.Get("/actuator/health?data-need-id=" + need.String()),
			c.Get("/european-masterdata/api/permission-administrators?data-need-id=" + need.String()),
		} {
			requireEddieErrors(t, refused, 403, "The origin "+origin+" is not among those that may use the connect button.")
			require.Empty(t, refused.Header.Get("Access-Control-Allow-Origin"))
		}
	}
	require.Equal(t, 1, h.Count("permissions"))
	from(ours, "").Form("/sign-in", "email", h.A.Admin, "password", hub.Password).Want(403)
}
