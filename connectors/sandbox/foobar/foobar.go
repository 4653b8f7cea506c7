// Package foobar plays a made-up permission administrator in UTC: a JSON API that takes
// requests, and a portal where the customer decides on them. utility.Decide works on the portal.
//
// It gives out more readings than were asked for, so that tests can see the client drop them.
package foobar

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/journal"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const (
	// Provider is the id of the provider that this package plays, and its path in the sandbox.
	Provider = "foo-bar"
	// Key is what the API takes in X-API-Key.
	Key = "foo-bar-sandbox-key"
)

// Administrator is the stand-in. It is safe for concurrent use.
type Administrator struct {
	utility.Withholding

	now func() time.Time
	mux *http.ServeMux

	mu       sync.Mutex
	journal  *journal.Journal[[]request]
	requests map[string]request
}

// New returns the stand-in with the state found in stateDir; an empty one keeps state in memory.
func New(now func() time.Time, stateDir string) (*Administrator, error) {
	a := &Administrator{now: now, mux: http.NewServeMux(), requests: map[string]request{}}
	var err error
	if a.journal, err = journal.Open(stateDir, Provider, a.apply); err != nil {
		return nil, fmt.Errorf("load %s: %w", Provider, err)
	}
	a.mux.HandleFunc("GET /authorize", a.authorize)
	a.mux.HandleFunc("POST /authorize", a.authorize)
	a.mux.Handle("/api/", a.api())
	return a, nil
}

// ServeHTTP serves /authorize and /api/.
func (a *Administrator) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.mux.ServeHTTP(w, r) }

// Close releases the state file.
func (a *Administrator) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.journal.Close()
}

// commit stores the new state of these requests in one step. The caller holds mu.
func (a *Administrator) commit(changed ...request) error {
	if err := a.journal.Append(changed); err != nil {
		return err
	}
	a.apply(changed)
	return nil
}

func (a *Administrator) apply(changed []request) {
	for _, req := range changed {
		a.requests[req.ID] = req
	}
}

// find returns the zero request for an unknown id.
func (a *Administrator) find(id string) request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests[id]
}
