// Package utility plays two Green Button Connect My Data utilities (NAESB ESPI 3.3): their
// consent screen, OAuth 2 token endpoint and Atom resources. The client id picks the utility.
//
// Readings are a pure function of usage point and instant, so [Expected] can tell a test what
// it should have received.
package utility

import (
	"fmt"
	"net/http"
	"sync"
	"time"
	_ "time/tzdata" // the utilities' zones must not depend on the host

	"github.com/busbar-energy/busbar/connectors/sandbox/journal"
)

// Provider is the id of the provider that this package plays, and its path in the sandbox.
const Provider = "us-green-button"

// Client is a third party's registration at one utility.
type Client struct {
	ID, Secret string
	// Name and TimeZone are the utility's.
	Name, TimeZone string
}

// The registered clients, one for each fictional utility.
var (
	Lakeside = Client{"lakeside", "lakeside-sandbox-secret", "Lakeside Power & Light", "America/New_York"}
	Mesa     = Client{"mesa", "mesa-sandbox-secret", "Mesa Valley Energy", "America/Los_Angeles"}
)

// custodian is a utility. Its prefix starts the ids of its usage points.
type custodian struct {
	Client
	prefix, state string
	zone          *time.Location
}

var custodians = map[string]custodian{
	Lakeside.ID: newCustodian(Lakeside, "41", "NY"),
	Mesa.ID:     newCustodian(Mesa, "73", "CA"),
}

func newCustodian(c Client, prefix, state string) custodian {
	zone, err := time.LoadLocation(c.TimeZone)
	if err != nil {
		panic(err) // the zone database is compiled in
	}
	return custodian{c, prefix, state, zone}
}

// midnight returns the start of the local day that holds t.
func (c custodian) midnight(t time.Time) time.Time {
	year, month, day := t.In(c.zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, c.zone)
}

// Utility is the stand-in. It is safe for concurrent use.
type Utility struct {
	Withholding

	now func() time.Time
	mux *http.ServeMux

	mu     sync.Mutex
	ledger ledger
}

// New returns the stand-in with the state found in stateDir; an empty one keeps state in memory.
func New(now func() time.Time, stateDir string) (*Utility, error) {
	u := &Utility{now: now, mux: http.NewServeMux(), ledger: newLedger()}
	var err error
	if u.ledger.journal, err = journal.Open(stateDir, Provider, u.ledger.apply); err != nil {
		return nil, fmt.Errorf("load %s: %w", Provider, err)
	}
	u.mux.HandleFunc("GET /authorize", u.authorize)
	u.mux.HandleFunc("POST /authorize", u.authorize)
	u.mux.HandleFunc("POST /token", u.token)
	u.mux.Handle("GET /api/Batch/Subscription/{sub}", u.resource(u.batch))
	u.mux.Handle("GET /api/Batch/Subscription/{sub}/UsagePoint/{point}", u.resource(u.batch))
	u.mux.Handle("GET /api/Subscription/{sub}/UsagePoint", u.resource(usagePoints))
	u.mux.Handle("GET /api/Batch/RetailCustomer/{id}", u.resource(retailCustomer))
	u.mux.Handle("GET /api/Authorization/{id}", u.resource(u.showAuthorization))
	u.mux.Handle("DELETE /api/Authorization/{id}", u.resource(u.deleteAuthorization))
	u.mux.Handle("GET /api/ReadServiceStatus", u.resource(serviceStatus))
	return u, nil
}

// ServeHTTP serves /authorize, /token and /api/.
func (u *Utility) ServeHTTP(w http.ResponseWriter, r *http.Request) { u.mux.ServeHTTP(w, r) }

// Close releases the state file.
func (u *Utility) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.ledger.journal.Close()
}

// apiBase is the absolute URL of the ESPI resources, as the caller reaches them.
func apiBase(r *http.Request) string {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return scheme + "://" + r.Host + "/" + Provider + "/api"
}
