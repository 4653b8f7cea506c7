package sandbox_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const status = root + "/api/ReadServiceStatus"

func TestFaultStrikesItsPathsSoManyTimes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for _, tc := range []struct {
		mode       sandbox.Mode
		status     int
		retryAfter string
	}{{sandbox.ServerError, 503, ""}, {sandbox.RateLimited, 429, "2"}, {sandbox.NotReady, 202, "2"}, {sandbox.Slow, 200, ""}} {
		require.NoError(t, w.SetFault(utility.Provider, sandbox.Fault{
			Mode: tc.mode, Times: 2, PathPrefix: "/api", Delay: time.Millisecond, RetryAfter: 1500 * time.Millisecond,
		}))
		token := w.clientToken()
		for range 2 {
			r := w.get(status, token)
			require.Equal(t, tc.status, r.status)
			require.Equal(t, tc.retryAfter, r.header.Get("Retry-After"))
		}
		require.Equal(t, http.StatusOK, w.get(status+"?last=1", token).status)
	}
	seen := w.Requests(utility.Provider)
	require.Len(t, seen, 16)
	require.Equal(t, sandbox.Request{Method: "GET", Path: "/api/ReadServiceStatus", Query: url.Values{"last": {"1"}}}, seen[15])
	require.Error(t, w.SetFault("nobody", sandbox.Fault{Mode: sandbox.Slow}))
}

func TestHang(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	require.NoError(t, w.SetFault(utility.Provider, sandbox.Fault{Mode: sandbox.Hang}))
	ask := func(ctx context.Context, held int) <-chan error {
		done := make(chan error, 1)
		req := w.request(http.MethodPost, root+"/token", formType, "grant_type=client_credentials").WithContext(ctx)
		go func() {
			resp, err := w.server.Client().Do(req)
			if err == nil {
				err = resp.Body.Close()
			}
			done <- err
		}()
		require.Eventually(t, func() bool { return len(w.Requests(utility.Provider)) == held }, time.Minute, time.Millisecond)
		return done
	}
	ctx, giveUp := context.WithCancel(t.Context())
	impatient, patient := ask(ctx, 1), ask(t.Context(), 2)
	giveUp()
	require.ErrorIs(t, <-impatient, context.Canceled)
	require.Empty(t, patient)
	w.ClearFault(utility.Provider)
	require.NoError(t, <-patient)
}

func TestSpoiltBodies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	token := w.clientToken()
	for mode, want := range map[sandbox.Mode]error{sandbox.CutShort: io.ErrUnexpectedEOF, sandbox.Oversized: nil} {
		require.NoError(t, w.SetFault(utility.Provider, sandbox.Fault{Mode: mode}))
		req := w.request(http.MethodGet, status, "", "")
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := w.server.Client().Do(req)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, resp.StatusCode)
		_, err = io.CopyN(io.Discard, resp.Body, 4<<20)
		require.Equal(t, want, err)
		require.NoError(t, resp.Body.Close())
	}
}

func TestSwitchesOverHTTP(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	issued := w.consent("FB=4", utility.Choice{})
	post := func(name, body string) int {
		return w.send(w.request(http.MethodPost, control+name, "application/json", body)).status
	}
	submit := func(name, form string) string {
		return w.send(w.request(http.MethodPost, control+name, formType, form)).body
	}

	for _, bad := range []string{`{"mode":"fire"}`, `{"mode":"slow","delay":"soon"}`, `{"mode":"slow","tims":1}`, `{`} {
		require.Equal(t, http.StatusBadRequest, post("/fault", bad), bad)
	}
	require.Equal(t, http.StatusNoContent, post("/fault", `{"mode":"429","times":5,"retryAfter":"1m"}`))
	require.Equal(t, "60", w.get(status, issued.Access).header.Get("Retry-After"))
	require.Contains(t, submit("/fault", "mode=5xx&times=3&delay="), "requests left: 3")
	require.Equal(t, http.StatusNoContent, post("/clear-fault", ""))

	days := between(fallBack, fallBack.Add(30*time.Hour))
	require.Equal(t, http.StatusBadRequest, post("/withhold", `{"to":"2026-11-02T06:00:00Z"}`))
	require.Equal(t, http.StatusNoContent, post("/withhold", `{"from":"2026-11-01T04:00:00Z","to":"2026-11-02T06:00:00Z"}`))
	blocks := w.blocks(issued, days)
	require.Len(t, blocks, 1)
	require.Len(t, blocks[0].Values, 92)
	require.Contains(t, submit("/release", ""), "Nothing is withheld")
	require.Len(t, w.blocks(issued, days), 2)

	require.Equal(t, http.StatusBadRequest, post("/revoke", `{"subscription":"1"}`))
	require.Contains(t, submit("/revoke", "subscription=500001"), "Revoked")
	w.requireRevoked(issued)
	require.Contains(t, w.get(control+"/authorizations", "").body, `"revoked":true`)
	require.Contains(t, w.get(control+"/requests", "").body, `"path":"/token"`)
}
