package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/receiver"
	"github.com/busbar-energy/busbar/domain/delivery"
)

// outside is the sandbox behind a front that keeps a record of calls, and can hold one.
type outside struct {
	*httptest.Server
	*sandbox.Sandbox

	mu       sync.Mutex
	traps    []*trap
	codes    map[string]int // how often each authorization code was presented
	received []delivery.Envelope
}

// trap holds the next call below a path until its caller leaves, and notes when that call is made again.
type trap struct {
	prefix string
	call   string
	caller context.Context // nil until it has sprung
	again  time.Time
}

func newOutside(t *testing.T) *outside {
	standIns, err := sandbox.New(sandbox.Options{})
	require.NoError(t, err)
	o := &outside{Sandbox: standIns, codes: map[string]int{}}
	o.Server = httptest.NewServer(http.HandlerFunc(o.serve))
	t.Cleanup(o.Server.Close)
	return o
}

func (o *outside) serve(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the caller was killed
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	if o.springs(req) {
		<-req.Context().Done()
		return
	}
	if form, err := url.ParseQuery(string(body)); err == nil && form.Has("code") {
		o.locked(func() { o.codes[form.Get("code")]++ })
	}
	if !strings.HasPrefix(req.URL.Path, "/"+receiver.Provider+"/") {
		o.ServeHTTP(w, req)
		return
	}
	reply := httptest.NewRecorder()
	o.ServeHTTP(reply, req)
	var e delivery.Envelope
	if reply.Code == http.StatusNoContent && json.Unmarshal(body, &e) == nil {
		o.locked(func() { o.received = append(o.received, e) })
	}
	w.WriteHeader(reply.Code)
}

func (o *outside) springs(req *http.Request) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	call := req.URL.Path + req.Header.Get("Webhook-Id")
	for _, t := range o.traps {
		if t.caller == nil && strings.HasPrefix(call, t.prefix) {
			t.call, t.caller = call, req.Context()
			return true
		}
		if t.call == call && t.again.IsZero() {
			t.again = time.Now()
		}
	}
	return false
}

// everyTrap returns a condition that holds once all traps meet met.
func (o *outside) everyTrap(met func(*trap) bool) func() bool {
	return func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		return !slices.ContainsFunc(o.traps, func(t *trap) bool { return !met(t) })
	}
}

func (o *outside) locked(fn func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fn()
}
