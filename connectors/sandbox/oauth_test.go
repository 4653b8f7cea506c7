package sandbox_test

import (
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

func TestAuthorizeIsStrict(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for _, tc := range []struct{ name, value, oauthError string }{ // no OAuth error: no redirect at all
		{"client_id", "nobody", ""},
		{"redirect_uri", "", ""},
		{"redirect_uri", "https://example.invalid/callback", ""},
		{"redirect_uri", callback + "#fragment", ""},
		{"response_type", "token", "unsupported_response_type"},
		{"state", "", "invalid_request"},
		{"scope", "", "invalid_scope"},
		{"scope", "HistoryLength=1", "invalid_scope"},
		{"scope", "FB=4,51", "invalid_scope"},
		{"scope", "FB=4;FB=51", "invalid_scope"},
		{"scope", "FB=4;HistoryLength=-1", "invalid_scope"},
		{"scope", "FB=4;IntervalDuration=600", "invalid_scope"},
		{"scope", "FB=4;Colour=red", "invalid_scope"},
	} {
		query := w.authorizeQuery("FB=4")
		query.Set(tc.name, tc.value)
		result, err := w.decide(query, utility.Choice{Allow: true})
		if tc.oauthError == "" {
			require.ErrorContains(t, err, "400 Bad Request: "+tc.name)
		}
		require.Equal(t, tc.oauthError, result.Get("error"), tc)
	}
	for _, choice := range []utility.Choice{{Allow: true, Household: "castle"}, {Allow: true, Account: "1x1"}} {
		_, err := w.decide(w.authorizeQuery("FB=4"), choice)
		require.ErrorContains(t, err, "400")
	}

	denied, err := w.decide(w.authorizeQuery("FB=4"), utility.Choice{})
	require.NoError(t, err)
	denied.Del("error_description")
	require.Equal(t, url.Values{"error": {"access_denied"}, "state": {"a b&c"}, "tenant": {"a"}}, denied)
	require.Empty(t, w.Utility.Authorizations())
}

func TestTokenIsStrict(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	form := w.code("FB=4", utility.Choice{})
	require.Equal(t, "invalid_request", w.post("multipart/form-data", form).Error)
	for _, tc := range []struct{ name, value, want string }{
		{"redirect_uri", callback + "x", "invalid_grant"},
		{"code", "guess", "invalid_grant"},
		{"code", "", "invalid_request"},
		{"grant_type", "password", "unsupported_grant_type"},
		{"client_secret", w.client.Secret, "invalid_request"},
	} {
		wrong := url.Values{"grant_type": form["grant_type"], "code": form["code"], "redirect_uri": form["redirect_uri"]}
		wrong.Set(tc.name, tc.value)
		require.Equal(t, tc.want, w.token(wrong).Error, tc)
	}
	require.Equal(t, "invalid_grant", w.refresh(form.Get("code")).Error)
	w.client.Secret = "wrong"
	require.Equal(t, "invalid_client", w.token(form).Error)
	w.client = utility.Mesa
	require.Equal(t, "invalid_grant", w.token(form).Error)
	w.client = utility.Lakeside

	issued := w.token(form)
	require.Equal(t, w.server.URL+root+"/api/Batch/Subscription/500001", issued.ResourceURI)
	require.Equal(t, "200001", path.Base(issued.AuthorizationURI))
	require.Equal(t, "800001", path.Base(issued.CustomerResourceURI))
	require.Equal(t, "invalid_grant", w.token(form).Error, "a code works once")

	late := w.code("FB=4", utility.Choice{})
	w.advance(10 * time.Minute)
	require.Equal(t, "invalid_grant", w.token(late).Error)
}

func TestRefreshRotates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	first := w.consent("FB=4", utility.Choice{})
	w.advance(time.Hour - time.Second)
	require.Equal(t, http.StatusOK, w.get(root+"/api/ReadServiceStatus", first.Access).status)
	w.advance(time.Second)
	require.Equal(t, http.StatusUnauthorized, w.get(root+"/api/ReadServiceStatus", first.Access).status)

	require.Empty(t, w.refresh(first.Refresh).Error)
	second := w.refresh(first.Refresh) // as a client does that lost the reply
	require.NotEqual(t, first.Refresh, second.Refresh)
	require.Equal(t, http.StatusOK, w.get(root+"/api/ReadServiceStatus", second.Access).status)
	require.Empty(t, w.refresh(second.Refresh).Error)
	require.Equal(t, "invalid_grant", w.refresh(first.Refresh).Error)
}

func TestTokensOpenOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	mine := w.consent("FB=4", utility.Choice{})
	cautious := w.consent("HistoryLength=0;FB=4_51", utility.Choice{Household: "no-intervals"})
	require.Equal(t, "HistoryLength=0;FB=51", cautious.Scope)
	client := w.clientToken()
	w.client = utility.Mesa
	for i, tc := range []struct {
		method, target, token string
		want                  int
	}{
		{"GET", mine.ResourceURI, "", 401},
		{"GET", mine.ResourceURI, mine.Refresh, 401},
		{"GET", mine.ResourceURI, client, 403},
		{"GET", cautious.ResourceURI, mine.Access, 403},
		{"GET", cautious.ResourceURI, cautious.Access, 403},
		{"GET", mine.CustomerResourceURI, mine.Access, 403},
		{"GET", cautious.CustomerResourceURI, cautious.Access, 200},
		{"GET", strings.Replace(mine.ResourceURI, "/Batch", "", 1) + "/UsagePoint", mine.Access, 200},
		{"GET", mine.ResourceURI + "/UsagePoint/1234567", mine.Access, 404},
		{"GET", mine.ResourceURI + "?published-min=2026-11-01", mine.Access, 400},
		{"GET", mine.ResourceURI + "?published-min=2026-11-01T00:00:00.5Z", mine.Access, 400},
		{"GET", mine.ResourceURI + "?published-max=2026-11-01T00:00:00-05:00", mine.Access, 400},
		{"GET", mine.ResourceURI + "?published-min=2026-11-02T00:00:00Z&published-max=2026-11-01T00:00:00Z", mine.Access, 400},
		{"GET", mine.AuthorizationURI, client, 200},
		{"GET", mine.AuthorizationURI, cautious.Access, 403},
		{"DELETE", mine.AuthorizationURI, mine.Access, 403},
		{"DELETE", mine.AuthorizationURI, w.clientToken(), 404},
	} {
		require.Equal(t, tc.want, w.call(tc.method, tc.target, tc.token).status, "case %d", i)
	}
}

func (w *world) requireRevoked(issued tokens) {
	require.Equal(w.t, http.StatusForbidden, w.get(issued.ResourceURI, issued.Access).status)
	require.Equal(w.t, "invalid_grant", w.refresh(issued.Refresh).Error)
	require.Contains(w.t, w.get(issued.AuthorizationURI, issued.Access).body, "<status>0</status>")
}

func TestDeleteRevokes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	issued := w.consent("FB=4", utility.Choice{})
	require.Contains(t, w.get(issued.AuthorizationURI, issued.Access).body, "<status>1</status>")
	for range 2 {
		require.Equal(t, http.StatusNoContent, w.call(http.MethodDelete, issued.AuthorizationURI, w.clientToken()).status)
	}
	w.requireRevoked(issued)
}

// No sandbox is closed before the next one starts, as after kill -9.
func TestStateSurvivesRestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newWorld(t, dir)
	kept, revoked := w.consent("FB=4;HistoryLength=86400", utility.Choice{}), w.consent("FB=4", utility.Choice{})
	rotated := w.refresh(w.refresh(kept.Refresh).Refresh)
	pending := w.code("FB=4", utility.Choice{})
	require.NoError(t, w.Utility.Revoke(path.Base(revoked.ResourceURI)))

	file, err := os.OpenFile(filepath.Clean(filepath.Join(dir, utility.Provider+".jsonl")), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteString(`{"Grant":{"id":"` + strings.Repeat("torn", 500))
	require.NoError(t, err)
	require.NoError(t, file.Close())

	w = newWorld(t, dir)
	require.Empty(t, w.token(pending).Error)

	w = newWorld(t, dir)
	require.Equal(t, "invalid_grant", w.token(pending).Error)
	require.Len(t, w.blocks(kept, ""), 1)
	require.Equal(t, "invalid_grant", w.refresh(kept.Refresh).Error)
	require.Empty(t, w.refresh(rotated.Refresh).Error)
	w.requireRevoked(revoked)
	require.Equal(t, "500004", path.Base(w.consent("FB=4", utility.Choice{}).ResourceURI))
}

func BenchmarkConsent(b *testing.B) {
	w := newWorld(b, b.TempDir())
	for b.Loop() {
		w.consent("FB=4", utility.Choice{})
	}
}
