package sandbox_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const (
	fooTerms = `{"meteringPoint":"12345678","state":"s","callback":"` + callback + `","kind":"readings","start":"2026-11-01","end":"2026-11-30"}`
	fooDay   = "/readings?from=2026-11-08T00:00:00Z&to=2026-11-10T00:00:00Z"
)

func (w *world) foo(method, path, body string) reply {
	req := w.request(method, "/foo-bar/api/requests/"+path, "application/json", body)
	req.Header.Set("X-API-Key", foobar.Key)
	return w.send(req)
}

func (w *world) fooDecide(allow bool) string {
	target, err := utility.Decide(w.t.Context(), w.server.Client(), w.server.URL+"/foo-bar/authorize?state=s", utility.Choice{Allow: allow})
	require.NoError(w.t, err)
	return target
}

func TestFooBarLifecycle(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newWorld(t, dir)
	require.Equal(t, http.StatusUnauthorized, w.get("/foo-bar/api/health", "").status)
	for good, bad := range map[string]string{"1234": "0234", "5678": "567", `"s"`: `""`, "http:": "ftp:", "readings": "bills", "11-30": "10-30", "kind": "kin"} {
		require.Equal(t, http.StatusUnprocessableEntity, w.foo(http.MethodPut, "a", strings.Replace(fooTerms, good, bad, 1)).status, bad)
	}
	for _, id := range []string{"a", "a", "b"} {
		require.JSONEq(t, `{"status":"pending"}`, w.foo(http.MethodPut, id, fooTerms).body)
	}
	require.Equal(t, http.StatusForbidden, w.foo(http.MethodGet, "a"+fooDay, "").status)
	require.Equal(t, callback+"&state=s", w.fooDecide(true))
	require.Equal(t, http.StatusNotFound, w.get("/foo-bar/authorize?state=s", "").status)
	require.JSONEq(t, `{"status":"accepted"}`, w.foo(http.MethodPut, "b", fooTerms).body)
	require.Contains(t, w.foo(http.MethodGet, "b/account", "").body, "Sample customer 678")
	w.foo(http.MethodPut, "c", fooTerms)
	require.Equal(t, callback+"&error=rejected&state=s", w.fooDecide(false))
	require.Error(t, w.FooBar.Revoke("c"))
	require.Equal(t, http.StatusNoContent, w.send(w.request(http.MethodPost, "/_control/foo-bar/revoke", "application/json", `{"id":"a"}`)).status)
	for range 2 {
		require.Equal(t, http.StatusNoContent, w.foo(http.MethodDelete, "b", "").status)
	}
	require.Equal(t, http.StatusNotFound, w.foo(http.MethodDelete, "d", "").status)

	w = newWorld(t, dir)
	require.Equal(t, http.StatusGone, w.foo(http.MethodGet, "a"+fooDay, "").status)
	require.Equal(t, "terminated", w.FooBar.Status("b"))
	require.Equal(t, "rejected", w.FooBar.Status("c"))
}

func TestFooBarReadingsAreSloppy(t *testing.T) {
	t.Parallel()
	first := time.Date(2026, 11, 7, 0, 0, 0, 0, time.UTC)
	for point, perHour := range map[string]int{"12345678": 4, "92345679": 1} {
		w := newWorld(t, "")
		w.foo(http.MethodPut, "a", strings.Replace(fooTerms, "12345678", point, 1))
		w.fooDecide(true)
		w.FooBar.Withhold(first.Add(time.Hour), first.Add(2*time.Hour))
		var got struct {
			Series []struct {
				MeteringPoint string
				Readings      []struct{ KWh string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(w.foo(http.MethodGet, "a"+fooDay, "").body), &got))
		require.Equal(t, point, got.Series[0].MeteringPoint)
		require.NotEqual(t, point, got.Series[1].MeteringPoint)
		require.Len(t, got.Series[1].MeteringPoint, 8)
		require.Len(t, got.Series[0].Readings, 71*perHour)
		require.Equal(t, fmt.Sprintf("%.3f", float64(foobar.Wh(point, first))/1000), got.Series[0].Readings[0].KWh)
		require.Equal(t, http.StatusUnprocessableEntity, w.foo(http.MethodGet, "a"+strings.Replace(fooDay, "11-08", "10-08", 1), "").status)
	}
}

func TestNotify(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	issued := w.consent("FB=4", utility.Choice{})
	bodies := make(chan []byte, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer receiver.Close()
	require.NoError(t, w.Utility.Notify(t.Context(), "500001", receiver.URL))
	require.Contains(t, string(<-bodies), "<resources>"+issued.ResourceURI+"</resources>")
	require.ErrorContains(t, w.Utility.Notify(t.Context(), "1", receiver.URL), "no token")
	require.ErrorContains(t, w.Utility.Notify(t.Context(), "500001", "/relative"), "loopback")
}
