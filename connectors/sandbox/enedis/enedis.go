// Package enedis plays Enedis Data Connect of 2026: the consent page, on which utility.Decide works with
// the PRM as the account, and the gateway with its quotas.
//
// A PRM that begins with 2 also produces, one that begins with 3 has its curve switched off, and one that begins with 4
// was activated 10 days before its consent. A holder has all PRMs that differ only in the last digit.
package enedis

import (
	_ "embed" // for the panel
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/journal"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/connectors/sandbox/web"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// The provider that this package plays, and the credentials of its one application.
const (
	Provider     = "fr-enedis"
	ClientID     = "enedis-sandbox-client"
	ClientSecret = "enedis-sandbox-secret" //nolint:gosec // made up
)

var paris = calendar.ZoneOrUTC("Europe/Paris")

type consent struct {
	PRM      string
	From, To time.Time
	Revoked  bool
}

// change is a record of the journal.
type change struct {
	Redirect string  `json:",omitempty"`
	Consent  consent `json:",omitzero"`
}

// Refusal is an answer that the data APIs give in place of all others.
type Refusal struct {
	Status int
	Body   string
}

// DataConnect is the stand-in. It is safe for concurrent use.
type DataConnect struct {
	utility.Withholding

	now func() time.Time
	mux *http.ServeMux

	mu       sync.Mutex
	journal  *journal.Journal[change]
	redirect string
	consents map[string]consent
	tokens   map[string]time.Time   // their ends
	calls    map[string][]time.Time // of the last hour, by API
	refusal  Refusal
}

// New returns the stand-in with the state found in stateDir; an empty one keeps state in memory.
func New(now func() time.Time, stateDir string) (*DataConnect, error) {
	d := &DataConnect{now: now, mux: http.NewServeMux(), consents: map[string]consent{}, tokens: map[string]time.Time{}, calls: map[string][]time.Time{}}
	var err error
	if d.journal, err = journal.Open(stateDir, Provider, d.apply); err != nil {
		return nil, fmt.Errorf("load %s: %w", Provider, err)
	}
	d.mux.HandleFunc("GET /authorize", d.authorize)
	d.mux.HandleFunc("POST /authorize", d.authorize)
	d.mux.HandleFunc("POST /token", d.token)
	d.mux.HandleFunc("POST /api/subscribed_services/v1", d.gateway(d.services))
	d.mux.HandleFunc("GET /api/mesure_synchrone_auto/v2/{endpoint}", d.gateway(d.consented(d.measures)))
	d.mux.HandleFunc("GET /api/situation_contrat_auto/v1/{prm}", d.gateway(d.consented(contracts)))
	d.mux.HandleFunc("GET /api/donnees_generales_auto/v1/{prm}", d.gateway(d.consented(address)))
	return d, nil
}

// ServeHTTP serves /authorize, /token and /api/.
func (d *DataConnect) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, web.MaxBody)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mux.ServeHTTP(w, r)
}

// Close releases the state file.
func (d *DataConnect) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.journal.Close()
}

// commit stores a change. The caller holds mu.
func (d *DataConnect) commit(c change) error {
	err := d.journal.Append(c)
	if err == nil {
		d.apply(c)
	}
	return err
}

func (d *DataConnect) apply(c change) {
	if c.Redirect != "" {
		d.redirect = c.Redirect
	} else {
		d.consents[c.Consent.PRM] = c.Consent
	}
}

func (d *DataConnect) live(c consent) bool { return !c.Revoked && d.now().Before(c.To) }

// Register sets the application's one redirect URL.
func (d *DataConnect) Register(address string) error {
	if _, err := web.Loopback("url", address); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.commit(change{Redirect: address})
}

// Revoke withdraws a PRM's consent, as its holder would.
func (d *DataConnect) Revoke(prm string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, known := d.consents[prm]
	if !known {
		return errors.New("this PRM was never shared")
	}
	c.Revoked = true
	return d.commit(change{Consent: c})
}

// Refuse has the data APIs give this answer, until it is called with the zero Refusal.
func (d *DataConnect) Refuse(refusal Refusal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refusal = refusal
}

// Control serves Register, Revoke, Withhold and Release over HTTP.
func (d *DataConnect) Control() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /register", web.Switch(func(s struct{ URL string }) error { return d.Register(s.URL) }))
	mux.Handle("POST /revoke", web.Switch(func(s struct{ PRM string }) error { return d.Revoke(s.PRM) }))
	d.MountSwitches(mux)
	return mux
}

//go:embed panel.html
var panel string

// Panel returns the credentials and the switches for the sandbox's index page.
func (*DataConnect) Panel() (template.HTML, error) {
	return template.HTML(panel), nil //nolint:gosec // a fixed file
}
