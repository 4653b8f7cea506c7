package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/tenant"
	pages "github.com/busbar-energy/busbar/handlers/admin"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{"GET /activity": {access: admin}, "GET /v1/activity": {access: writeKey}})
}

// trail returns a log as "actor: action", oldest first.
func trail(c *hub.Client, query string) (lines []string) {
	for _, e := range hub.All[api.ActivityEntry](c, "/v1/activity?limit=3&"+query) {
		actor, _, _ := strings.Cut(e.Actor, " (")
		lines = append([]string{actor + ": " + e.Action}, lines...)
	}
	return lines
}

func latestActivity(c *hub.Client) api.ActivityEntry {
	return hub.JSON[api.List[api.ActivityEntry]](c.Get("/v1/activity?limit=1").Want(http.StatusOK)).Items[0]
}

func TestActivityHoldsWhatTookEffect(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	key, operatorsKey := h.API(h.A.Key), h.API(h.Installation().Key)
	asked := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	terminate := "/outbound-connectors/admin-console/terminate/" + h.A.Ask(hub.Spec("-P3D", "P1M")).Accept("house").ID.String()
	h.Visitor().Form("/sign-in", "email", h.A.Admin, "password", "planted wrong").Want(422)
	h.Visitor().Form("/sign-in", "email", "planted-in-the-wrong-field", "password", "x").Want(422)
	session := h.SignIn(h.A.Admin)

	connection := "/v1/external-connectors/" + h.A.Utility.String()
	key.Send("PATCH", connection, `{"name": "Lakeside", "enabled": true, "credentials": {"clientSecret": "planted"}}`).Want(200)
	e := latestActivity(key)
	require.Equal(t, []string{"name", "enabled=true", "credentials.clientSecret"}, e.Fields)
	require.Equal(t, []string{"key", "127.0.0.1", h.A.Utility.String(), "Lakeside", "PATCH /v1/external-connectors/:id"},
		[]string{string(e.ActorKind), e.Address, e.Record, e.RecordName, e.Route})
	require.WithinDuration(t, h.Now(), e.At, time.Minute)

	tariff := postTariff(key, flatTariff)
	require.Equal(t, tariff, latestActivity(key).Record)
	made := session.Form("/meters", "identifier", "planted-meter", "name", "", "energyType", "ELECTRICITY", "timeZone", "UTC", `{"planted": 1}`, "x").Want(303)
	e = latestActivity(key)
	require.Equal(t, made.Header.Get("Location"), "/meters/"+e.Record)
	require.Equal(t, []string{"energyType", "identifier", "timeZone"}, e.Fields)
	require.Equal(t, h.A.UserID(h.A.Admin), e.ActorID)

	key.Send("POST", terminate, "").Want(200)

	// None of these changes anything, or they carry data.
	key.Send("POST", terminate, "").Want(200)
	key.Send("POST", "/v1/permissions/"+asked.ID.String()+"/terminate", "").Want(200)
	key.Send("POST", "/v1/tariffs", flatTariff).Want(409)
	key.Send("POST", "/trends", "[]").Want(202)
	key.Send("POST", connection+"/test", "").Want(200)
	h.API(h.A.AddKey(tenant.ReadOnly)).Send("DELETE", connection, "").Want(403)
	session.Form("/meters", "identifier", "").Want(422)
	session.Form("/dead-letters/replay").Want(303)
	session.Form("/tariffs", "more", "1").Want(200)
	session.Form("/approvals", "decision", "approve", "permissionIds", uuid.NewString()).Want(303)
	session.Form("/switch-tenant", "to", h.A.ID.String()).Want(303)

	customer := asked.Load().Customer
	session.Form("/customers/erase?connectionId="+customer, "confirmed", "true").Want(303)
	link := hub.JSON[api.Invitation](key.Send("POST", "/v1/invitations", `{"email": "new@alpha.example", "role": "viewer"}`).Want(201)).URL
	h.Visitor().Form(link, "password", "planted password").Want(303)
	session.Form("/operators/"+h.A.UserID("new@alpha.example").String(), "operator", "true").Want(303)
	e = latestActivity(operatorsKey)
	require.Equal(t, "new@alpha.example [operator=true]", fmt.Sprint(e.Detail, " ", e.Fields))
	session.Form("/sign-out").Want(303)

	const me = "admin@alpha.example: "
	require.Equal(t, []string{
		me + "Fail to sign in", me + "Sign in", "Test key: Change a connection", "Test key: Create a tariff", me + "Create a meter", "Test key: Terminate a permission",
		me + "Erase a customer", "Test key: Invite a user", "new@alpha.example: Accept an invitation", me + "Sign out",
	}, trail(key, ""))
	require.Equal(t, []string{
		me + "Fail to sign in", "Unknown: Fail to sign in", me + "Sign in", "new@alpha.example: Accept an invitation", me + "Give or take the operator role", me + "Sign out",
	}, trail(operatorsKey, ""))
	require.Empty(t, trail(h.API(h.B.Key), ""))
	for _, private := range []string{"planted", customer, link[strings.LastIndex(link, "/")+1:], h.A.Key} {
		require.Zero(t, h.Count("activity a WHERE strpos(a::text, ?) > 0", private), private)
	}

	require.Equal(t, []string{"Test key: Create a tariff"}, trail(key, "record="+tariff))
	require.Equal(t, []string{me + "Sign in"}, trail(key, "action=Sign+in&actor="+url.QueryEscape(h.A.Admin)))
	require.Len(t, trail(key, "from=2026-11-10&to=2026-11-11"), 10)
	require.Empty(t, trail(key, "to=2026-11-10"))
	key.Get("/v1/activity?from=yesterday").Want(422)

	b := signedInBrowser(t, h)
	b.Click("Activity")
	b.WaitText("credentials.clientSecret")
	b.Audit("activity")
	b.Select("Action", "Create a tariff")
	b.WaitUntil(`document.querySelectorAll("#list tbody tr").length === 1`)
	b.Click("Alpha flat")
	require.Contains(t, b.URL(), tariff)
}

func TestActivityIsOnlyAddedToAndPruned(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	key := h.API(h.A.Key)
	defineVisits(key)
	h.Skip(2 * 24 * time.Hour)
	postTariff(key, flatTariff)
	for _, statement := range []string{"UPDATE activity SET actor = 'x'", "DELETE FROM activity", "TRUNCATE activity"} {
		_, err := h.DB.ExecContext(t.Context(), statement)
		require.ErrorContains(t, err, "is not allowed")
	}
	h.Skip(729 * 24 * time.Hour)
	require.NoError(t, h.Activity.Prune(t.Context()))
	require.Equal(t, []string{"Test key: Create a tariff"}, trail(key, ""))
}

func TestEveryFormHasWordsInTheActivityLog(t *testing.T) {
	t.Parallel()
	forms := map[string]bool{}
	for name, r := range rules {
		if path, posted := strings.CutPrefix(name, "POST "); posted && r.access < readKey {
			forms[path] = true
			_, worded := pages.Actions[path]
			assert.True(t, worded || r.access == open, "add %s to Actions in handlers/admin/actions.go", path)
		}
	}
	for path := range pages.Actions {
		assert.True(t, forms[path], "%s is gone", path)
	}
}

// BenchmarkActivityPage shows the page at two sizes of log, in which one actor and one action are common but never meet.
func BenchmarkActivityPage(b *testing.B) {
	h := hub.New(b)
	session := h.SignIn(h.A.Admin).Unrecorded()
	have := 0
	for _, rows := range []int{200_000, 2_000_000} {
		_, err := h.DB.ExecContext(b.Context(), `
			INSERT INTO activity SELECT ?0, (lpad(to_hex(1760000000000 + n * 10000::bigint), 12, '0') || '70008000000000000000')::uuid, to_timestamp(1760000000 + n * 10),
			'user', NULL, 'actor' || n % 20, '192.0.2.1', 'action' || n % 50, 'POST /x', md5((n / 3)::text)::uuid, '' FROM generate_series(?1 + 1, ?2) n;
			ANALYZE activity`, h.A.ID, have, rows)
		require.NoError(b, err)
		have = rows
		for _, query := range []string{"", "actor=actor1", "actor=actor1&action=action2", "record=c4ca4238-a0b9-2382-0dcc-509a6f75849b", "until=2025-10-20&action=action2"} {
			b.Run(fmt.Sprintf("%d/%.28s", rows, query), func(b *testing.B) {
				for b.Loop() {
					session.Get("/activity?" + query).Want(http.StatusOK)
				}
			})
		}
	}
}
