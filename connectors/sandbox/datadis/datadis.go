// Package datadis plays Datadis, the joint platform of Spain's distributors: its login, its API, and the portal where customers decide.
package datadis

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/journal"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	// Provider is the id of the provider that this package plays, and its path in the sandbox.
	Provider = "es-datadis"
	// Username is the one account that can use the API.
	Username = "B12345674"
	// Password is that account's.
	Password = "datadis-sandbox-password"
	// Unregistered is the one NIF that has no account.
	Unregistered = "99999999R"
)

const (
	pending   = "PENDIENTE"
	inForce   = "VIGENTE"
	rejected  = "RECHAZADA"
	cancelled = "CANCELADA"
	expired   = "EXPIRADA"
)

var madrid = calendar.ZoneOrUTC("Europe/Madrid")

type authorization struct {
	ID                int // its place in the list
	NIF, CUPS, Status string
	Start, End        time.Time
}

// Platform is the stand-in. It is safe for concurrent use.
type Platform struct {
	utility.Withholding

	now func() time.Time
	mux *http.ServeMux

	mu             sync.Mutex
	journal        *journal.Journal[authorization]
	authorizations []authorization
	sessions       map[string]time.Time // when each token expires
	queries        map[string]time.Time // when each consumption query was last made
	refused        int
	failing        bool
}

// New returns the stand-in with the state found in stateDir; an empty one keeps state in memory.
func New(now func() time.Time, stateDir string) (*Platform, error) {
	p := &Platform{now: now, mux: http.NewServeMux(), sessions: map[string]time.Time{}, queries: map[string]time.Time{}}
	var err error
	if p.journal, err = journal.Open(stateDir, Provider, p.apply); err != nil {
		return nil, fmt.Errorf("load %s: %w", Provider, err)
	}
	p.mux.HandleFunc("GET /authorize", p.portal)
	p.mux.HandleFunc("POST /authorize", p.portal)
	p.mux.HandleFunc("POST /login", p.login)
	p.mux.Handle("POST /request", p.private(p.request))
	p.mux.Handle("GET /api/list-authorization", p.private(p.list))
	p.mux.Handle("GET /api/get-supplies-v2", p.private(p.supplies))
	p.mux.Handle("GET /api/get-contract-detail-v2", p.private(p.contract))
	p.mux.Handle("GET /api/get-consumption-data-v2", p.private(p.consumption))
	p.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Forbidden", http.StatusForbidden) })
	return p, nil
}

// ServeHTTP serves /login, /request, /api/ and /authorize.
func (p *Platform) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.mux.ServeHTTP(w, r) }

// Close releases the state file.
func (p *Platform) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.journal.Close()
}

// commit stores a new or changed authorization. The caller holds mu.
func (p *Platform) commit(a authorization) error {
	err := p.journal.Append(a)
	if err == nil {
		p.apply(a)
	}
	return err
}

func (p *Platform) apply(a authorization) {
	if a.ID < len(p.authorizations) {
		p.authorizations[a.ID] = a
	} else {
		p.authorizations = append(p.authorizations, a)
	}
}

// of returns a customer's authorizations as they stand now, with one of these statuses if any are given. The caller holds mu.
func (p *Platform) of(nif string, statuses ...string) (all []authorization) {
	for _, a := range p.authorizations {
		if (a.Status == pending || a.Status == inForce) && !p.now().Before(a.End) {
			a.Status = expired
		}
		if a.NIF == nif && (len(statuses) == 0 || slices.Contains(statuses, a.Status)) {
			all = append(all, a)
		}
	}
	return all
}
