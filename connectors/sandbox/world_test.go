package sandbox_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const (
	callback = "http://127.0.0.1:8080/callback?tenant=a"
	formType = "application/x-www-form-urlencoded"
	root     = "/" + utility.Provider
	control  = "/_control/" + utility.Provider
)

// start is 10:00 in New York, nine days after the clocks went back.
var start = time.Date(2026, 11, 10, 15, 0, 0, 0, time.UTC)

// world is a sandbox on loopback, with a clock, and the client that talks to it.
type world struct {
	*sandbox.Sandbox
	t       testing.TB
	server  *httptest.Server
	client  utility.Client
	elapsed atomic.Int64
}

func newWorld(t testing.TB, stateDir string) *world {
	w := &world{t: t, client: utility.Lakeside}
	var err error
	w.Sandbox, err = sandbox.New(sandbox.Options{
		Now:      func() time.Time { return start.Add(time.Duration(w.elapsed.Load())) },
		StateDir: stateDir,
	})
	require.NoError(t, err)
	w.server = httptest.NewServer(w.Sandbox)
	t.Cleanup(func() {
		require.NoError(t, w.Close())
		w.server.Close()
	})
	return w
}

func (w *world) advance(d time.Duration) { w.elapsed.Add(int64(d)) }

type reply struct {
	status int
	header http.Header
	body   string
}

// request takes a path, or a URL that a sandbox gave out.
func (w *world) request(method, target, contentType, body string) *http.Request {
	u, err := url.Parse(target)
	require.NoError(w.t, err)
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.server.URL+u.RequestURI(), strings.NewReader(body))
	require.NoError(w.t, err)
	req.Header.Set("Content-Type", contentType)
	return req
}

func (w *world) send(req *http.Request) reply {
	resp, err := w.server.Client().Do(req)
	require.NoError(w.t, err)
	body, err := io.ReadAll(resp.Body)
	require.NoError(w.t, err)
	require.NoError(w.t, resp.Body.Close())
	return reply{resp.StatusCode, resp.Header, string(body)}
}

func (w *world) call(method, target, token string) reply {
	req := w.request(method, target, "", "")
	req.Header.Set("Authorization", "Bearer "+token)
	return w.send(req)
}

func (w *world) get(target, token string) reply { return w.call(http.MethodGet, target, token) }

func (w *world) authorizeQuery(scope string) url.Values {
	return url.Values{
		"response_type": {"code"}, "client_id": {w.client.ID}, "redirect_uri": {callback},
		"scope": {scope}, "state": {"a b&c"},
	}
}

// decide returns the query of the callback.
func (w *world) decide(query url.Values, choice utility.Choice) (url.Values, error) {
	target, err := utility.Decide(w.t.Context(), w.server.Client(), w.server.URL+root+"/authorize?"+query.Encode(), choice)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(target)
	require.NoError(w.t, err)
	return u.Query(), nil
}

// code returns the form that exchanges a new consent's code.
func (w *world) code(scope string, choice utility.Choice) url.Values {
	choice.Allow = true
	result, err := w.decide(w.authorizeQuery(scope), choice)
	require.NoError(w.t, err)
	return url.Values{"grant_type": {"authorization_code"}, "code": {result.Get("code")}, "redirect_uri": {callback}}
}

type tokens struct {
	Access                                             string `json:"access_token"`
	Refresh                                            string `json:"refresh_token"`
	Error, Scope                                       string
	ResourceURI, AuthorizationURI, CustomerResourceURI string
}

func (w *world) post(contentType string, form url.Values) (issued tokens) {
	req := w.request(http.MethodPost, root+"/token", contentType, form.Encode())
	req.SetBasicAuth(w.client.ID, w.client.Secret)
	r := w.send(req)
	require.NoError(w.t, json.Unmarshal([]byte(r.body), &issued))
	require.Equal(w.t, issued.Error == "", r.status == http.StatusOK)
	return issued
}

func (w *world) token(form url.Values) tokens { return w.post(formType, form) }

func (w *world) consent(scope string, choice utility.Choice) tokens {
	issued := w.token(w.code(scope, choice))
	require.Empty(w.t, issued.Error)
	return issued
}

func (w *world) refresh(token string) tokens {
	return w.token(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}})
}

func (w *world) clientToken() string {
	return w.token(url.Values{"grant_type": {"client_credentials"}}).Access
}
