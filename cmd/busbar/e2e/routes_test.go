package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// access is the least that a route asks for.
type access int

const (
	open     access = iota // or guarded by a token in its address
	user                   // any session
	member                 // a session in the tenant
	admin                  // an admin's session
	operator               // the operator's session
	readKey
	writeKey
	operatorKey
)

// rule says who may use a route, and which of tenant A's records its :id stands for.
type rule struct {
	access access
	record string // a query for the id
	body   string // JSON or a form that gets past validation; for a GET, the query
}

const (
	aPermission = "SELECT id FROM permissions WHERE tenant_id = ?"
	aNeed       = "SELECT id FROM data_needs WHERE tenant_id = ?"
	aMeter      = "SELECT id FROM meters WHERE tenant_id = ?"
	aConnection = "SELECT id FROM connections WHERE tenant_id = ?"
	aCall       = "SELECT id FROM calls WHERE tenant_id = ?"
	aCommand    = "SELECT id FROM permission_commands WHERE tenant_id = ?"
	aProvider   = "SELECT 'cnb' FROM tenants WHERE id = ?"
	aUser       = "SELECT user_id FROM memberships WHERE tenant_id = ? AND role = 'viewer'"
	aKey        = "SELECT id FROM api_keys WHERE tenant_id = ?"
	aInvitation = "SELECT id FROM invitations WHERE tenant_id = ?"
)

// aCustomer names one of tenant A's customers.
const aCustomer = "connectionId=customer-12345678"

var rules = map[string]rule{
	"GET /healthz":              {},
	"GET /readyz":               {},
	"GET /openapi.json":         {},
	"GET /provider.schema.json": {},
	"GET /static/*":             {},
	"GET /sign-in":              {},
	"POST /sign-in":             {},
	"GET /setup/:token":         {},
	"POST /setup/:token":        {},
	"GET /invitations/:token":   {},
	"POST /invitations/:token":  {},
	"GET /consent/:token":       {},
	"POST /consent/:token":      {},
	"GET /sharing/:token":       {},
	"POST /sharing/:token":      {},

	"GET /region-connectors/:region/authorization-callback":      {},
	"GET /region-connectors/:region/permission-request/callback": {},
	"POST /region-connectors/:region/notifications/:connection":  {},

	"GET /commands":                  {access: member},
	"GET /health":                    {access: member},
	"GET /customers":                 {access: member, body: aCustomer},
	"GET /customers/export":          {access: member, body: aCustomer},
	"POST /customers/sharing-link":   {access: admin},
	"POST /customers/erase":          {access: admin},
	"POST /commands":                 {access: admin},
	"POST /permissions/:id/commands": {admin, aPermission, "kind=termination"},
	"POST /data-needs/preview":       {access: admin},
	"GET /data-needs/upload":         {access: admin},
	"POST /data-needs/upload":        {access: admin},
	"POST /data-needs/:id/delete":    {access: admin, record: aNeed},

	"GET /v1/commands":                    {access: readKey},
	"GET /v1/commands/:id":                {access: readKey, record: aCommand},
	"GET /v1/health":                      {access: readKey},
	"GET /v1/customers/export":            {access: readKey, body: aCustomer},
	"GET /v1/data-needs/:id/preview":      {access: readKey, record: aNeed},
	"POST /v1/commands":                   {access: writeKey},
	"POST /v1/permissions/:id/terminate":  {access: writeKey, record: aPermission},
	"POST /v1/permissions/:id/retransmit": {access: writeKey, record: aPermission},
	"POST /v1/consent-links/bulk":         {access: writeKey},
	"POST /v1/customers/sharing-link":     {access: writeKey},
	"POST /v1/customers/erase":            {access: writeKey},
	"POST /v1/data-needs/preview":         {access: writeKey},
	"POST /v1/data-needs/import":          {access: writeKey},
	"DELETE /v1/data-needs/:id":           {access: writeKey, record: aNeed},

	"GET /account":        {access: user},
	"POST /account":       {access: user},
	"GET /api-docs":       {access: user},
	"POST /sign-out":      {access: user},
	"POST /switch-tenant": {access: user},

	"GET /":                 {access: member},
	"GET /permissions":      {access: member},
	"GET /permissions/:id":  {access: member, record: aPermission},
	"GET /data-needs":       {access: member},
	"GET /data-needs/:id":   {access: member, record: aNeed},
	"GET /meters":           {access: member},
	"GET /meters/:id":       {access: member, record: aMeter},
	"GET /meters/:id/chart": {access: member, record: aMeter},
	"GET /connections":      {access: member},
	"GET /connections/:id":  {access: member, record: aConnection},
	"GET /prices":           {access: member},
	"GET /prices/chart":     {access: member},
	"GET /prices/export":    {access: member},
	"GET /calls":            {access: member},
	"GET /calls/:id":        {access: member, record: aCall},

	"POST /permissions/:id/retry":          {access: admin, record: aPermission},
	"GET /consent-links/new":               {access: admin},
	"POST /consent-links":                  {access: admin},
	"GET /data-needs/new":                  {access: admin},
	"POST /data-needs":                     {access: admin},
	"POST /data-needs/:id/enabled":         {access: admin, record: aNeed},
	"GET /meters/new":                      {access: admin},
	"POST /meters":                         {access: admin},
	"POST /meters/:id":                     {admin, aMeter, "name=x"},
	"GET /meters/import":                   {access: admin},
	"POST /meters/import":                  {access: admin},
	"GET /connections/new":                 {access: admin},
	"POST /connections":                    {access: admin},
	"GET /connections/:id/edit":            {access: admin, record: aConnection},
	"POST /connections/:id":                {access: admin, record: aConnection},
	"POST /connections/:id/enabled":        {access: admin, record: aConnection},
	"POST /connections/:id/test":           {access: admin, record: aConnection},
	"POST /connections/:id/run":            {access: admin, record: aConnection},
	"POST /calls/:id/retry":                {access: admin, record: aCall},
	"POST /calls/retry":                    {access: admin},
	"POST /calls/retention":                {access: admin},
	"GET /users":                           {access: admin},
	"POST /users":                          {access: admin},
	"POST /users/:id/role":                 {admin, aUser, "role=admin"},
	"POST /users/:id/remove":               {access: admin, record: aUser},
	"POST /users/invitations/:id/withdraw": {access: admin, record: aInvitation},
	"GET /keys":                            {access: admin},
	"POST /keys":                           {access: admin},
	"POST /keys/:id/revoke":                {access: admin, record: aKey},

	"GET /tenants":                {access: operator},
	"POST /tenants":               {access: operator},
	"GET /providers":              {access: operator},
	"GET /providers/new":          {access: operator},
	"POST /providers":             {access: operator},
	"GET /providers/:id":          {access: operator, record: aProvider},
	"POST /providers/:id":         {access: operator, record: aProvider},
	"POST /providers/:id/retired": {access: operator, record: aProvider},
	"POST /operators/:id":         {access: operator, record: aUser},

	"GET /v1/permissions":                  {access: readKey},
	"GET /v1/permissions/:id":              {access: readKey, record: aPermission},
	"GET /v1/data-needs":                   {access: readKey},
	"GET /v1/data-needs/:id":               {access: readKey, record: aNeed},
	"GET /v1/meters":                       {access: readKey},
	"GET /v1/meters/:id":                   {access: readKey, record: aMeter},
	"GET /v1/meters/:id/readings":          {access: readKey, record: aMeter},
	"GET /v1/price-series":                 {access: readKey},
	"GET /v1/energy-prices":                {access: readKey},
	"GET /v1/energy-prices/corrections":    {access: readKey},
	"GET /v1/providers":                    {access: readKey},
	"GET /v1/calls":                        {access: readKey},
	"GET /v1/calls/retention":              {access: readKey},
	"GET /v1/events":                       {access: readKey},
	"GET /v1/external-connectors":          {access: readKey},
	"GET /v1/external-connectors/:id":      {access: readKey, record: aConnection},
	"GET /v1/external-connectors/:id/logs": {access: readKey, record: aConnection},

	"POST /v1/permissions/:id/retry":     {access: writeKey, record: aPermission},
	"POST /v1/consent-links":             {access: writeKey},
	"POST /v1/data-needs":                {access: writeKey},
	"PATCH /v1/data-needs/:id":           {writeKey, aNeed, `{"enabled": false}`},
	"POST /v1/meters":                    {access: writeKey},
	"PATCH /v1/meters/:id":               {writeKey, aMeter, `{"name": "x"}`},
	"POST /v1/meters/import":             {access: writeKey},
	"POST /v1/external-connectors":       {access: writeKey},
	"PATCH /v1/external-connectors/:id":  {writeKey, aConnection, `{"name": "x"}`},
	"DELETE /v1/external-connectors/:id": {access: writeKey, record: aConnection},

	"POST /v1/external-connectors/:id/run":  {access: writeKey, record: aConnection},
	"POST /v1/external-connectors/:id/test": {access: writeKey, record: aConnection},
	"POST /v1/calls/:id/retry":              {access: writeKey, record: aCall},
	"POST /v1/calls/retry":                  {access: writeKey},
	"PUT /v1/calls/retention":               {access: writeKey},

	"POST /v1/providers":         {access: operatorKey, body: `{"definition": ""}`},
	"POST /v1/providers/preview": {access: operatorKey, body: `{"definition": "", "reply": ""}`},
	"PATCH /v1/providers/:id":    {operatorKey, aProvider, `{"retired": true}`},
	"DELETE /v1/providers/:id":   {access: operatorKey, record: aProvider},
}

// TestEveryRouteIsGuarded walks every route without credentials, as a viewer and as another tenant.
func TestEveryRouteIsGuarded(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	h.A.AddFooBar()
	waiting := h.A.Apply(hub.Spec("-P3D", "-P2D"), "12345678")
	h.API(h.A.Key).Send(http.MethodPost, "/v1/permissions/"+waiting.ID.String()+"/terminate", "").Want(http.StatusOK)
	h.Installation().Connect(market.OTEElectricity, "OTE", week)
	h.A.Connect(market.EnergyCharts, "Alpha's own", connection.Values{"history": "P7D"})
	addDeadLetters(h, "Alpha's hook", 1)
	addInvocation(t, h)
	postTariff(h.API(h.A.Key), flatTariff)
	addReadingUpload(t, h)
	h.API(h.A.Key).Send(http.MethodPost, "/trends", "[]").Want(http.StatusAccepted)
	h.API(h.A.Key).Send(http.MethodPost, "/v1/data-sources", `{"key": "alpha-gateway"}`).Want(http.StatusCreated)
	h.Settle()
	postInvoice(h.API(h.A.Key), "Alpha's supplier", "1", "1", `, "attachments": [{"name": "a", "data": "QQ=="}]`)
	addFinding(h, "2", "150")
	storeFile(t, h, file.Details{Name: "alpha.json", Tags: []string{"alpha"}}, "{}")
	defineVisits(h.API(h.A.Key))
	viewerEmail := h.A.AddUser("viewer@alpha.example", tenant.Viewer)
	_, err := h.Tenants.Invite(t.Context(), h.A.ID, "invited@alpha.example", tenant.Viewer)
	require.NoError(t, err)

	ids := map[string]string{}
	for _, r := range rules {
		if r.record != "" {
			var id string
			require.NoError(t, h.DB.NewRaw(r.record+" LIMIT 1", h.A.ID).Scan(t.Context(), &id))
			ids[r.record] = id
		}
	}
	viewer, stranger := h.SignIn(viewerEmail), h.SignIn(h.B.Admin)
	readOnly, strangersKey := h.API(h.A.AddKey(tenant.ReadOnly)), h.API(h.B.Key)

	walked := 0
	for _, route := range h.Router.Routes() {
		if route.Method == echo.RouteNotFound {
			continue
		}
		name := route.Method + " " + route.Path
		r, known := rules[name]
		if !assert.True(t, known, "%s has no rule: decide who may use it", name) {
			continue
		}
		walked++
		require.Equal(t, strings.Contains(route.Path, ":id"), r.record != "", name)
		send := func(c *hub.Client) hub.Reply {
			contentType := "application/x-www-form-urlencoded"
			if r.access >= readKey {
				contentType = "application/json"
			}
			address := strings.Replace(route.Path, ":id", ids[r.record], 1)
			if route.Method == http.MethodGet && r.body != "" {
				address += "?" + r.body
			}
			reply := c.Do(route.Method, address, contentType, strings.NewReader(r.body))
			require.Less(t, reply.Status, 500, name)
			return reply
		}
		hides := func(reply hub.Reply) {
			for record, id := range ids {
				if record != r.record && record != aProvider && record != aReceipt && record != anEvent {
					require.NotContains(t, reply.Body, id, name)
				}
			}
			require.NotContains(t, strings.ToLower(reply.Body), "alpha", name)
			require.NotContains(t, reply.Body, "energy-charts-de-lu", name)
		}

		anonymous := send(h.Visitor())
		hides(anonymous)
		insider, outsider := viewer, stranger
		switch {
		case r.access == open:
			continue
		case r.access >= readKey:
			anonymous.Want(http.StatusUnauthorized)
			send(viewer).Want(http.StatusUnauthorized) // a session is no key
			insider, outsider = readOnly, strangersKey
		default:
			require.True(t, strings.HasPrefix(anonymous.Want(http.StatusSeeOther).Header.Get("Location"), "/sign-in"), name)
			send(readOnly).Want(http.StatusSeeOther) // nor a key a session
		}
		if name == "POST /sign-out" {
			insider, outsider = h.SignIn(viewerEmail), h.SignIn(h.B.Admin)
		}

		switch r.access {
		case member, readKey:
			send(insider).Want(http.StatusOK)
		case user:
			require.NotEqual(t, http.StatusForbidden, send(insider).Status, name)
		default:
			send(insider).Want(http.StatusForbidden)
		}

		foreign := send(outsider)
		hides(foreign)
		if r.access == operator || r.access == operatorKey {
			foreign.Want(http.StatusForbidden)
		} else if r.record != "" || r.body == aCustomer {
			foreign.Want(http.StatusNotFound)
		}
	}
	require.Len(t, rules, walked, "a rule names a route that is gone")
}
