package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /v1/tenants": {access: operatorKey}, "POST /v1/tenants": {access: operatorKey, body: `{"name": "x", "email": "x@example.com"}`},
		"GET /v1/keys": {access: writeKey}, "POST /v1/keys": {access: writeKey}, "DELETE /v1/keys/:id": {access: writeKey, record: aKey},
		"GET /v1/invitations": {access: writeKey}, "POST /v1/invitations": {access: writeKey}, "DELETE /v1/invitations/:id": {access: writeKey, record: aInvitation},
		"GET /v1/users": {access: writeKey}, "PATCH /v1/users/:id": {writeKey, aUser, `{"role": "admin"}`}, "DELETE /v1/users/:id": {access: writeKey, record: aUser},
	})
}

func TestATenantIsScriptedFromNothing(t *testing.T) {
	t.Parallel()
	h := hub.Empty(t)
	root, err := h.Tenants.CreateKey(t.Context(), tenant.Installation, "Set-up", tenant.ReadWrite)
	require.NoError(t, err)
	operator := h.API(root)
	operator.Send("POST", "/v1/tenants", `{"name": "Gamma", "email": "no address"}`).Want(422)
	require.Empty(t, hub.All[api.TenantEntry](operator, "/v1/tenants"), "a refused request leaves nothing")
	made := hub.JSON[api.NewTenant](operator.Send("POST", "/v1/tenants", `{"name": "Gamma", "email": "Ann@gamma.example"}`).Want(201))
	operator.Send("POST", "/v1/tenants", `{"name": " gamma", "email": "ann@gamma.example"}`).Want(409)
	require.Equal(t, made.ID, hub.All[api.TenantEntry](operator, "/v1/tenants?name=GAMMA")[0].ID)
	key := h.API(made.Key.Token)

	edit := demo.UtilityConnection(utility.Lakeside)
	connection, err := json.Marshal(api.ConnectorRequest{Provider: utility.Provider, Name: new("Lakeside"), Settings: edit.Values})
	require.NoError(t, err)
	need, err := json.Marshal(hub.Spec("-P3D", "-P2D"))
	require.NoError(t, err)
	type record struct{ ID uuid.UUID }
	ensure := func(list, lookUp, body string) uuid.UUID {
		if found := hub.All[record](key, list+"?"+lookUp); len(found) > 0 {
			require.Len(t, found, 1)
			if list != "/v1/data-needs" {
				key.Send("POST", list, body).Want(409)
			}
			return found[0].ID
		}
		return hub.JSON[record](key.Send("POST", list, body).Want(201)).ID
	}
	script := func() []uuid.UUID {
		ids := []uuid.UUID{
			ensure("/v1/external-connectors", "name=lakeside", string(connection)),
			ensure("/v1/data-needs", "name=Test+need", string(need)),
			ensure("/v1/meters", "identifier=M-1", `{"identifier": "M-1"}`),
			ensure("/v1/tariffs", "name=Alpha+flat", flatTariff),
			ensure("/v1/keys", "name=Reports", `{"name": "Reports", "access": "read-only"}`),
		}
		key.Send("POST", "/v1/tariffs/"+ids[3].String()+"/meters", `{"meterId": "`+ids[2].String()+`"}`).Want(200)
		return ids
	}
	ids := script()
	require.Equal(t, ids, script())
	require.Equal(t, 1, h.Count("meter_tariffs"))
	require.Empty(t, hub.All[record](key, "/v1/tariffs?name=another"))

	link := hub.JSON[struct{ URL string }](key.Send("POST", "/v1/consent-links", `{"connectionId": "c-1", "dataNeedId": "`+ids[1].String()+`"}`).Want(201))
	require.NoError(t, demo.Customer{}.Answer(t.Context(), link.URL, ids[0], &utility.Choice{Allow: true, Household: "house"}))
	h.Settle()
	require.Equal(t, "FULFILLED", hub.All[struct{ Status string }](key, "/v1/permissions")[0].Status)

	ann := h.Visitor()
	ann.Form(made.Invitation.URL, "password", hub.Password).Want(303)
	require.Contains(t, ann.Get("/activity").Want(200).Body, "Create a tenant")
	ann.Get("/tenants").Want(403)

	// The installation has a user now, and can still get its operator.
	token, err := h.Tenants.NewSetupToken(t.Context())
	require.NoError(t, err)
	ann.Form("/setup/"+token, "name", "Head office", "email", "ann@gamma.example", "password", "not the password of Ann").Want(422)
	ann.Form("/setup/"+token, "name", "Head office", "email", "ann@gamma.example", "password", hub.Password).Want(303)
	ann.Get("/tenants").Want(200)
}

func TestKeysAndUsersByAPI(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	key, operator := h.API(h.A.Key), h.API(h.Installation().Key)
	for _, access := range []string{"read-only", "push-only"} {
		made := hub.JSON[api.AccessKey](key.Send("POST", "/v1/keys", `{"name": "`+access+`", "access": "`+access+`"}`).Want(201))
		lesser := h.API(made.Token)
		lesser.Send("POST", "/v1/keys", `{"name": "more", "access": "read-write"}`).Want(403)
		require.NotContains(t, key.Get("/v1/keys").Want(200).Body, made.Token)
		require.Equal(t, made.Name, hub.JSON[api.AccessKey](key.Send("DELETE", "/v1/keys/"+made.ID.String(), "").Want(200)).Name)
		lesser.Get("/v1/meters").Want(401)
	}
	h.API(hub.JSON[api.AccessKey](key.Send("POST", "/v1/keys", `{"name": "peer", "access": "read-write"}`).Want(201)).Token).Get("/v1/tenants").Want(403)
	key.Send("POST", "/v1/keys", `{"name": "x", "access": "all"}`).Want(422)

	const invite = `{"email": "bob@alpha.example", "role": "viewer"}`
	operator.Send("POST", "/v1/invitations", invite).Want(403)
	first := hub.JSON[api.Invitation](key.Send("POST", "/v1/invitations", invite).Want(201))
	key.Send("POST", "/v1/invitations", invite).Want(409)
	require.Empty(t, hub.All[api.Invitation](key, "/v1/invitations")[0].URL)
	key.Send("DELETE", "/v1/invitations/"+first.ID.String(), "").Want(200)
	h.Visitor().Get(first.URL).Want(404)
	bob := h.Visitor()
	bob.Form(hub.JSON[api.Invitation](key.Send("POST", "/v1/invitations", invite).Want(201)).URL, "password", hub.Password).Want(303)
	key.Send("POST", "/v1/invitations", strings.Replace(invite, "bob", "BOB", 1)).Want(409)

	users := hub.All[api.User](key, "/v1/users")
	require.Len(t, users, 2)
	key.Send("DELETE", "/v1/users/"+users[0].ID.String(), "").Want(http.StatusConflict)
	bob.Get("/users").Want(403)
	require.Equal(t, api.User{ID: users[1].ID, Email: "bob@alpha.example", Role: tenant.Admin},
		hub.JSON[api.User](key.Send("PATCH", "/v1/users/"+users[1].ID.String(), `{"role": "admin"}`).Want(200)))
	bob.Get("/users").Want(200)
	key.Send("DELETE", "/v1/users/"+users[1].ID.String(), "").Want(200)
	bob.Get("/users").Want(403)
}
