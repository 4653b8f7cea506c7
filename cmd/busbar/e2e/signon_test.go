package e2e

import (
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/identity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/testkit/browser"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{"POST /sign-in/oidc": {}, "GET /sign-in/oidc/callback": {}})
}

func withSignOn(o *app.Options) {
	o.Access = config.Access{OIDCIssuer: o.SandboxURL.String() + "/" + identity.Provider, OIDCClientID: identity.ClientID, OIDCClientSecret: identity.ClientSecret}
}

// toCallback begins a single sign-on, answers at the provider, and returns the callback's address without going there.
func toCallback(c *hub.Client, invitation string, answers ...string) string {
	refresh := c.Form("/sign-in/oidc", "next", "/meters", "invitation", invitation).Want(200).Header.Get("Refresh")
	return c.Form(strings.TrimPrefix(refresh, "0; url="), answers...).Want(303).Header.Get("Location")
}

func signOn(c *hub.Client, answers ...string) hub.Reply { return c.Get(toCallback(c, "", answers...)) }

func invite(t *testing.T, h *hub.Hub, into tenant.ID, email string) string {
	token, err := h.Tenants.Invite(t.Context(), into, email, tenant.Viewer)
	require.NoError(t, err)
	return token
}

func TestSignOnBindsOnlyVerifiedAddressesThatAreKnown(t *testing.T) {
	t.Parallel()
	h := hub.New(t, withSignOn)
	c := h.Visitor()
	require.Contains(t, signOn(c, "email", "stranger@example.com").Want(403).Body, "no account and no invitation")
	require.Contains(t, signOn(c, "email", h.A.Admin, "unverified", "true").Want(403).Body, "does not vouch")
	signOn(c, "email", h.A.Admin, "unverified", "true", "quirk", "thin").Want(403)
	for _, quirk := range []string{"expired", "iss", "aud", "nonce", "unsigned"} {
		require.Contains(t, signOn(c, "email", h.A.Admin, "quirk", quirk).Want(403).Body, "token is not valid", quirk)
	}
	signOn(c, "decision", "deny").Want(400)
	c.Get("/meters").Want(303)
	require.Equal(t, []int{2, 0, 8}, []int{h.Count("users"), h.Count("identities"), h.Count("activity WHERE tenant_id = ?", tenant.Installation)})

	require.Equal(t, "/meters", signOn(c, "email", "Admin@Alpha.example", "subject", "7", "quirk", "thin").Want(303).Header.Get("Location"))
	require.Contains(t, c.Get("/account").Want(200).Body, h.A.Admin)
	require.Equal(t, "Sign in by single sign-on", latestActivity(h.API(h.A.Key)).Action)
	h.SignIn(h.A.Admin)

	// The subject decides from now on, whatever the address.
	signOn(c, "email", h.B.Admin, "subject", "7").Want(303)
	require.Contains(t, c.Get("/account").Body, h.A.Admin)
	require.Contains(t, signOn(h.Visitor(), "email", h.A.Admin, "subject", "8").Want(403).Body, "another identity")
	_, err := h.Tenants.ResetPassword(t.Context(), h.A.Admin)
	require.NoError(t, err)
	signOn(c, "email", h.A.Admin, "subject", "8").Want(303)

	invite(t, h, h.A.ID, "new@alpha.example")
	signOn(c, "email", "new@alpha.example").Want(303)
	c.Get("/meters").Want(200)
	c.Get("/users").Want(403)
	h.Visitor().Form("/sign-in", "email", "new@alpha.example", "password", "").Want(422)
	invite(t, h, h.A.ID, "late@alpha.example")
	h.Skip(8 * 24 * time.Hour)
	signOn(c, "email", "late@alpha.example").Want(403)
	require.NotContains(t, h.Logs.String()+h.Seen.String()+h.Dump(), identity.ClientSecret)
}

func TestSignOnBelongsToOneBrowserAndAnyReplica(t *testing.T) {
	t.Parallel()
	h := hub.New(t, withSignOn)
	c, other := h.Visitor(), h.Visitor()
	h.Fault(identity.Provider, sandbox.Fault{Mode: sandbox.ServerError, Times: 1})
	require.Contains(t, c.Form("/sign-in/oidc").Want(503).Body, "cannot be reached")

	callback := toCallback(c, "", "email", h.A.Admin)
	other.Get(callback).Want(400)
	toCallback(other, "", "email", h.B.Admin)
	other.Get(callback).Want(400)

	second, err := app.New(t.Context(), h.Options)
	require.NoError(t, err)
	replica := httptest.NewServer(second.Router)
	defer replica.Close()
	c.Get(strings.Replace(callback, h.PublicURL, replica.URL, 1)).Want(303)
	c.Get("/meters").Want(200)
	c.Get(callback).Want(400)

	callback = toCallback(c, "", "email", h.A.Admin)
	h.Skip(tenant.AttemptLifetime)
	c.Get(callback).Want(400)
}

func TestJoiningBySignOnShutsOutWhoeverTookTheAddressFirst(t *testing.T) {
	t.Parallel()
	h := hub.New(t, withSignOn)
	const email = "ann@alpha.example"
	squatter, ann := h.SignIn(h.B.AddUser(email, tenant.Viewer)), h.Visitor()
	token := invite(t, h, h.A.ID, email)
	signOn(ann, "email", email).Want(303)
	require.Contains(t, ann.Get("/meters").Want(200).Body, "your password has ended")
	squatter.Get("/meters").Want(303)
	require.NotContains(t, ann.Get("/account").Body, "Alpha Energy", "an existing user joins only through the link")
	ann.Get(toCallback(ann, token, "email", h.B.Admin)).Want(403)

	ann.Get(toCallback(ann, token, "email", email)).Want(303)
	require.Contains(t, ann.Get("/account").Body, "Alpha Energy")
	squatter.Form("/sign-in", "email", email, "password", hub.Password).Want(422)
	ann.Get("/invitations/" + token).Want(404)

	signOn(ann, "email", h.B.AddUser("bob@beta.example", tenant.Viewer), "subject", "bob").Want(303)
	ann.Get(toCallback(ann, invite(t, h, h.A.ID, "robert@beta.example"), "email", "robert@beta.example", "subject", "bob")).Want(303)
	require.Contains(t, ann.Get("/account").Body, "Alpha Energy", "an invitation may go to the address that the provider has now")
}

func TestWithoutPasswords(t *testing.T) {
	t.Parallel()
	h := hub.Empty(t, withSignOn, func(o *app.Options) { o.Access.OIDCOnly = true })
	token, err := h.Tenants.NewSetupToken(t.Context())
	require.NoError(t, err)
	c := h.Visitor()
	require.Zero(t, c.Get("/setup/"+token).Page().Find("[type=password]").Length())
	c.Form("/setup/"+token, "name", "Alpha", "email", "ann@alpha.example").Want(303)
	alpha, err := h.Tenants.ByName(t.Context(), "Alpha")
	require.NoError(t, err)
	link := "/invitations/" + invite(t, h, alpha.ID, "bob@alpha.example")
	for _, path := range []string{"/account", "/sign-in", link} {
		require.Zero(t, c.Get(path).Want(200).Page().Find("[type=password]").Length(), path)
		c.Form(path, "email", "ann@alpha.example", "current", hub.Password, "password", hub.Password).Want(403)
	}
	signOn(h.Visitor(), "email", "ann@alpha.example").Want(303)
	signOn(h.Visitor(), "email", "bob@alpha.example").Want(303)
}

func TestSignOnInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t, withSignOn)
	b := browser.New(t)
	b.ExpectStatus(403)
	as := func(email string) {
		b.Click("Use single sign-on")
		b.WaitText("Who are you?")
		b.Fill("Your address", email)
		b.Click("Continue")
	}
	b.Open(h.PublicURL + "/meters")
	b.Audit("sign-in-oidc")
	as("stranger@example.com")
	b.WaitText("This address has no account and no invitation")
	b.Audit("sign-in-refused")
	b.Open(h.PublicURL + "/invitations/" + invite(t, h, h.A.ID, h.B.Admin))
	b.Audit("invitation-oidc")
	as(h.B.Admin)
	b.WaitText("Welcome.")
	b.Open(h.PublicURL + "/account")
	b.Audit("account-oidc")
}
