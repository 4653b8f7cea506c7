package invoker_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const clientSecret = "client secret/+&1"

type fixture struct {
	*hub.Hub
	t       *testing.T
	id      uuid.UUID
	subject uuid.UUID
}

// setUp connects a hub to a server of the test's own, for a customer who has a token.
func setUp(t *testing.T, server *httptest.Server, allowed bool) fixture {
	t.Cleanup(server.Close)
	h := hub.New(t, func(o *app.Options) {
		if o.SandboxURL = nil; allowed {
			o.AllowAddress = []string{server.Listener.Addr().String()}
		}
	})
	c, err := h.Connections.Create(t.Context(), h.A.ID, "us-green-button", connection.Edit{Values: connection.Values{
		"clientId": "id", "clientSecret": clientSecret, "authorizeUrl": server.URL, "tokenUrl": server.URL + "/token", "resourceUrl": server.URL + "/api",
	}})
	require.NoError(t, err)
	f := fixture{h, t, c.ID, uuid.New()}
	require.NoError(t, connection.Tokens.Put(t.Context(), h.Connections.Vault, h.DB, f.subject, connection.Token{Access: "access-0", Refresh: "refresh-0", Origins: connection.Origins{server.URL}}))
	return f
}

func (f fixture) call(read error, path ...string) error {
	target, err := f.Connections.Open(f.t.Context(), f.A.ID, f.id)
	require.NoError(f.t, err)
	return f.Invoker.Do(f.t.Context(), target, invoker.Request{Operation: "test", Path: path, Subject: f.subject, Read: func(invoker.Reply) error { return read }})
}

// outcomes returns the call log, oldest first.
func (f fixture) outcomes() (all []string) {
	page, err := f.Connections.Calls(f.t.Context(), f.A.ID, connection.CallFilter{}, postgres.Paging{})
	require.NoError(f.t, err)
	for _, c := range slices.Backward(page.Items) {
		all = append(all, fmt.Sprint(c.Attempt, " ", c.Outcome, " ", c.Status))
	}
	return all
}

func TestGuardRefusesWhatIsNotListed(t *testing.T) {
	t.Parallel()
	reached := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") })
	require.ErrorContains(t, setUp(t, httptest.NewTLSServer(reached), false).call(nil), "is not a public address")
	require.ErrorContains(t, setUp(t, httptest.NewServer(reached), false).call(nil), "without TLS")
}

func TestTemporaryFaultsAreRetriedAndBrokenRepliesAreNot(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	f := setUp(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader([]int{503, 429, 200, 200}[calls.Add(1)-1])
		_, _ = w.Write([]byte("body"))
	})), true)
	require.NoError(t, f.call(nil))
	require.EqualError(t, f.call(errors.New("line 1 is odd")), "the reply cannot be read: line 1 is odd")
	require.Equal(t, []string{"1 retried 503", "2 retried 429", "3 succeeded 200", "1 failed 200"}, f.outcomes())
	require.Zero(t, f.Count("calls WHERE status = 200 AND reply <> ''"))
}

func TestCredentialsStayOnTheConfiguredHost(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	f := setUp(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.True(t, strings.HasPrefix(r.URL.EscapedPath(), "/api/"))
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	})), true)
	require.ErrorContains(t, f.call(nil, "../../x"), "redirects to "+elsewhere.URL)
	require.ErrorContains(t, f.call(nil, ".."), "cannot be part of a path")
}

func TestOneRefreshServesAllCallersAndNoSecretIsLogged(t *testing.T) {
	t.Parallel()
	var refreshes atomic.Int32
	f := setUp(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			refreshes.Add(1)
			_, _ = w.Write([]byte(`{"access_token": "access-1", "refresh_token": "refresh-1", "expires_in": "3600"}`))
		case r.Header.Get("Authorization") != "Bearer access-1":
			http.Error(w, "bad token access-0 of "+clientSecret+" or "+url.QueryEscape(clientSecret), http.StatusUnauthorized)
		}
	})), true)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { assert.NoError(t, f.call(nil)) })
	}
	callers.Wait()
	require.EqualValues(t, 1, refreshes.Load())
	all := f.Dump() + f.Logs.String()
	require.Contains(t, all, "bad token [redacted] of [redacted] or [redacted]")
	for _, secret := range []string{clientSecret, "access-0", "access-1", "refresh-0", "refresh-1"} {
		require.NotContains(t, all, secret)
	}
}
