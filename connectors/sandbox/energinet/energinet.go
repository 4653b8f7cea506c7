// Package energinet plays Eloverblik's customer API, with its limits for one IP address.
//
// The eighth digit of a metering point says what it is: 1 is read by the hour, 2 has solar panels and
// a child point for its export, 3 is a production point, and any other is a home read by the quarter hour.
package energinet

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/journal"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

// Provider is the id of the provider that this package plays, and its path in the sandbox.
const Provider = "dk-energinet"

// API is the stand-in. It is safe for concurrent use.
type API struct {
	utility.Withholding

	now  func() time.Time
	zone *time.Location
	mux  *http.ServeMux

	mu               sync.Mutex
	journal          *journal.Journal[string]
	deleted          map[string]bool // by token id
	calls, exchanges []time.Time
	refused          int
	failure          Failure
}

// New returns the stand-in with the state found in stateDir; an empty one keeps state in memory.
func New(now func() time.Time, stateDir string) (*API, error) {
	a := &API{now: now, mux: http.NewServeMux(), deleted: map[string]bool{}}
	var err error
	if a.zone, err = time.LoadLocation("Europe/Copenhagen"); err != nil {
		return nil, err
	}
	if a.journal, err = journal.Open(stateDir, Provider, func(id string) { a.deleted[id] = true }); err != nil {
		return nil, fmt.Errorf("load %s: %w", Provider, err)
	}
	a.mux.HandleFunc("GET /api/isalive", a.isAlive)
	a.mux.HandleFunc("GET /api/token", a.exchange)
	a.mux.HandleFunc("POST /api/meteringpoints/meteringpoint/getdetails", a.getDetails)
	a.mux.HandleFunc("POST /api/meterdata/gettimeseries/{from}/{to}/{aggregation}", a.getTimeSeries)
	return a, nil
}

// ServeHTTP serves /api/.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Api-Version") != "1.0":
		http.Error(w, "the API version is not supported", http.StatusBadRequest)
	case !a.admit(&a.calls, 120), r.URL.Path == "/api/token" && !a.admit(&a.exchanges, 2):
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		a.mux.ServeHTTP(w, r)
	}
}

// admit counts a call, unless there have been so many in the last minute.
func (a *API) admit(calls *[]time.Time, most int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	for len(*calls) > 0 && now.Sub((*calls)[0]) >= time.Minute {
		*calls = (*calls)[1:]
	}
	if len(*calls) >= most {
		a.refused++
		return false
	}
	*calls = append(*calls, now)
	return true
}

// Close releases the state file.
func (a *API) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.journal.Close()
}
