package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// tattler is a provider that takes every auth scheme, and repeats each request, secrets and all, in its reply.
type tattler struct {
	*httptest.Server
	refusing atomic.Bool
	tokens   atomic.Int64
}

const planted = "planted/+ \"secret&"

func newTattler(t *testing.T) *tattler {
	s := &tattler{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		echo, _ := httputil.DumpRequest(r, true)
		user, password, _ := r.BasicAuth()
		clientSecret, _ := url.QueryUnescape(password)
		latest := fmt.Sprint("planted-refresh-", s.tokens.Load())
		known := map[string]bool{
			"/header": r.Header.Get("X-Key") == planted, "/query": r.URL.Query().Get("key") == planted,
			"/basic": user == "me" && password == planted, "/bearer": r.Header.Get("Authorization") == "Bearer "+planted,
			"/oauth":       strings.HasPrefix(r.Header.Get("Authorization"), "Bearer planted-access"),
			"/certificate": len(r.TLS.PeerCertificates) == 1,
			"/token":       clientSecret == planted && (r.FormValue("scope") == "read" || r.FormValue("refresh_token") == latest),
		}[r.URL.Path]
		switch {
		case !known || s.refusing.Load():
			http.Error(w, string(echo), http.StatusUnauthorized)
		case r.FormValue("grant_type") == "refresh_token":
			_, _ = fmt.Fprintf(w, `{"access_token": "planted-access", "refresh_token": "planted-refresh-%d", "expires_in": 600}`, s.tokens.Add(1))
		case r.URL.Path == "/token":
			_, _ = fmt.Fprint(w, `{"access_token": "planted-access", "expires_in": 600}`)
		default:
			_, _ = w.Write(echo)
		}
	}))
	s.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func clientCertificate(t *testing.T) (pair, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	pair = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	return pair, base64.StdEncoding.EncodeToString(der)
}

// TestPlantedSecretsAppearNowhere runs every auth scheme and flow, well and badly, and then looks for the secrets.
func TestPlantedSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	server := newTattler(t)
	h := hub.New(t, func(o *app.Options) { o.AllowAddress = []string{server.Listener.Addr().String()} })
	client, browser := h.API(h.A.Key), h.SignIn(h.A.Admin)
	pair, privateKey := clientCertificate(t)
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	var paths []string
	for id, scheme := range map[string]struct {
		auth, path string
		values     connection.Values
	}{
		"header":      {"type: api-key, header: X-Key,", "header", connection.Values{"apiKey": planted}},
		"query":       {"type: api-key, query: key,", "query", connection.Values{"apiKey": planted}},
		"basic":       {"type: basic,", "basic", connection.Values{"username": "me", "password": planted}},
		"bearer":      {"type: bearer,", "bearer", connection.Values{"token": planted}},
		"client":      {"type: oauth2-client, scope: read,", "oauth", connection.Values{"clientId": "me", "clientSecret": planted}},
		"refresh":     {"type: oauth2-refresh,", "oauth", connection.Values{"clientId": "me", "clientSecret": planted, "refreshToken": "planted-refresh-0"}},
		"certificate": {"", "certificate", connection.Values{}},
	} {
		_, err := h.Connections.AddProvider(t.Context(), fmt.Sprintf(`{id: %s, name: Test, category: billing, urls: {api: "%s", token: "%[2]s/token"},
			auth: {%s clientCertificate: true}, fields: [{name: extra, label: Extra, type: secret}],
			check: {method: POST, path: /%s, body: '{"extra": "{extra}"}'}}`, id, server.URL, scheme.auth, scheme.path))
		require.NoError(t, err)
		scheme.values["certificate"], scheme.values["authority"], scheme.values["extra"] = pair, authority, "planted<extra>"
		created := client.Send(http.MethodPost, "/v1/external-connectors", asJSON(t, api.ConnectorRequest{
			Provider: id, Name: &id, Credentials: scheme.values,
		})).Want(201)
		paths = append(paths, hub.JSON[api.Connector](created).ID.String())
	}
	testAll := func(want bool) {
		t.Helper()
		for _, id := range paths {
			verdict := hub.JSON[api.ConnectorVerdict](client.Send(http.MethodPost, "/v1/external-connectors/"+id+"/test", "").Want(200))
			require.Equal(t, want, verdict.OK, verdict.Message)
			client.Send(http.MethodPatch, "/v1/external-connectors/"+id, `{"credentials": {"extra": ""}}`).Want(200)
			browser.Form("/connections/" + id + "/run").Want(303)
			browser.Form("/connections/"+id, "name", "", "field.extra", "planted<extra>", "field.certificate", pair).Want(422)
		}
		h.Advance(time.Hour) // all tokens expire
	}
	testAll(true)
	testAll(true)
	server.refusing.Store(true)
	testAll(false)

	r := h.A.Ask(hub.Spec("-P2D", "P5D"))
	callback := r.Decide(allow)
	h.Callback(callback)
	h.A.Connect(market.Entsoe, "Prices", connection.Values{"history": "P7D", "apiKey": market.EntsoeToken})
	h.Advance(day)
	token, err := connection.Tokens.Get(t.Context(), h.Connections.Vault, h.DB, r.ID)
	require.NoError(t, err)

	for _, path := range []string{"/", "/connections", "/calls", "/prices", "/permissions/" + r.ID.String()} {
		browser.Get(path).Want(200)
	}
	for _, c := range hub.All[api.Connector](client, "/v1/external-connectors") {
		browser.Get("/connections/" + c.ID.String()).Want(200)
		browser.Get("/connections/" + c.ID.String() + "/edit").Want(200)
	}
	for _, call := range hub.All[api.Call](client, "/v1/calls") {
		browser.Get("/calls/" + call.ID.String()).Want(200)
	}
	hub.All[api.Event](client, "/v1/events")

	everything := h.Seen.String() + h.Logs.String() + h.Dump()
	require.Contains(t, everything, "X-Key: [redacted]")
	returned, err := url.Parse(callback)
	require.NoError(t, err)
	for _, hidden := range []string{
		"planted", base64.StdEncoding.EncodeToString([]byte("me:" + planted))[:16], privateKey, hub.Password, h.A.Key,
		utility.Lakeside.Secret, market.EntsoeToken, token.Access, token.Refresh, returned.Query().Get("code"),
	} {
		if at := strings.Index(everything, hidden); at >= 0 {
			t.Errorf("%q is in: %s", hidden, everything[max(at-200, 0):at+len(hidden)])
		}
	}

	// After a rotation, only the new key opens them, and the old one writes nothing.
	key, err := secret.ParseKey(secret.NewKeyText())
	require.NoError(t, err)
	count, err := h.Connections.Vault.Rotate(t.Context(), h.DB, key)
	require.NoError(t, err)
	require.Equal(t, h.Count("credentials"), count)
	require.ErrorIs(t, connection.Tokens.Put(t.Context(), h.Connections.Vault, h.DB, r.ID, connection.Token{}), connection.ErrWrongKey)
	vault, err := connection.OpenVault(t.Context(), h.DB, key)
	require.NoError(t, err)
	again, err := connection.Tokens.Get(t.Context(), vault, h.DB, r.ID)
	require.NoError(t, err)
	require.Equal(t, token, again)
}
