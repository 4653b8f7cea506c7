package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// stolen returns a second client with a copy of c's cookies.
func stolen(t *testing.T, h *hub.Hub, c *hub.Client) *hub.Client {
	t.Helper()
	base, err := url.Parse(h.LocalURL)
	require.NoError(t, err)
	thief := h.Visitor()
	thief.HTTP.Jar.SetCookies(base, c.HTTP.Jar.Cookies(base))
	thief.Get("/").Want(200)
	return thief
}

func TestSessionsEndOnTheServer(t *testing.T) {
	t.Parallel()
	h := hub.New(t)

	c := h.SignIn(h.A.Admin)
	copied := stolen(t, h, c)
	c.Form("/sign-out").Want(303)
	copied.Get("/").Want(303)

	c, elsewhere := h.SignIn(h.A.Admin), h.SignIn(h.A.Admin)
	copied = stolen(t, h, c)
	c.Form("/account", "current", "not the password", "password", "another long password").Want(422)
	c.Form("/account", "current", hub.Password, "password", "short").Want(422)
	c.Form("/account", "current", hub.Password, "password", "another long password").Want(303)
	c.Get("/").Want(200)
	copied.Get("/").Want(303)
	elsewhere.Get("/").Want(303)

	h.Skip(tenant.SessionLifetime)
	c.Get("/").Want(303)
}

func TestSignInIsThrottled(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	try := func(email, password string) hub.Reply {
		return h.Visitor().Form("/sign-in", "email", email, "password", password, "next", "//evil.example")
	}
	for _, email := range []string{h.A.Admin, "nobody@alpha.example"} {
		for range 5 {
			require.Contains(t, try(email, "guess").Want(422).Body, "The e-mail address or the password is wrong.")
		}
		try(email, hub.Password).Want(429)
	}
	try(h.B.Admin, hub.Password).Want(303)
	h.Skip(15 * time.Minute)
	require.Equal(t, "/", try(" "+strings.ToUpper(h.A.Admin), hub.Password).Want(303).Header.Get("Location"))
}

func TestRequestsFromOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	for name, value := range map[string]string{"Sec-Fetch-Site": "cross-site", "Origin": "https://evil.example"} {
		c := h.SignIn(h.A.Admin)
		c.Header.Set(name, value)
		c.Form("/keys", "name", "planted", "access", "read-write").Want(403)
		require.Contains(t, c.Get("/").Want(200).Header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
	}
	require.Zero(t, h.Count("api_keys WHERE name = 'planted'"))
}

func TestUserOfTwoTenants(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.SignIn(h.A.Admin)
	c.Form("/switch-tenant", "to", h.B.ID.String()).Want(404)

	link := h.SignIn(h.B.Admin).Form("/users", "email", h.A.Admin, "role", "viewer").Want(200).Page().Find(".copy-field code").Text()
	h.Visitor().Form(link, "password", "a password of my own").Want(422) // the link alone does not take the account over
	c.Form(link, "password", hub.Password).Want(303)
	h.Visitor().Get(link).Want(404)
	require.Contains(t, c.Get("/").Page().Find("main").Text(), "Beta Energy")
	c.Get("/keys").Want(403)

	c.Form("/switch-tenant", "to", h.A.ID.String()).Want(303)
	c.Form("/keys", "tenant", h.B.ID.String(), "name", "from a stale tab", "access", "read-only").Want(409)
	c.Form("/users/"+h.A.UserID(h.A.Admin).String()+"/role", "role", "viewer").Want(409)
	c.Form("/operators/"+h.A.UserID(h.A.Admin).String(), "operator", "false").Want(409)
}

func TestAPIKeyIsShownOnce(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.SignIn(h.A.Admin)
	key := c.Form("/keys", "name", "<b>Mine</b>", "access", "read-only").Want(200).Page().Find(".copy-field code").Text()
	h.API(key).Get("/v1/meters").Want(200)

	list := c.Get("/keys")
	require.NotContains(t, list.Body+h.Dump()+h.Logs.String(), key)
	require.NotContains(t, list.Body, "<b>")
	c.Form(list.Page().Find("tbody form").AttrOr("action", "")).Want(303)
	require.Equal(t, "Bearer", h.API(key).Get("/v1/meters").Want(http.StatusUnauthorized).Header.Get("WWW-Authenticate"))
}
