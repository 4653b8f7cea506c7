package datadis

import (
	_ "embed" // for the panel
	"fmt"
	"html/template"
	"net/http"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed panel.html
var panel string

// Decide answers all of a customer's pending requests.
func (p *Platform) Decide(nif string, allow bool) error {
	if allow {
		return p.move(nif, pending, inForce)
	}
	return p.move(nif, pending, rejected)
}

// Revoke cancels all of a customer's authorizations that are in force.
func (p *Platform) Revoke(nif string) error { return p.move(nif, inForce, cancelled) }

func (p *Platform) move(nif, from, to string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := p.of(nif, from)
	if len(all) == 0 {
		return fmt.Errorf("%q has no authorization that is %s", nif, from)
	}
	for _, a := range all {
		a.Status = to
		if err := p.commit(a); err != nil {
			return err
		}
	}
	return nil
}

// FailDistributors makes every distributor fail inside a 200, or work again.
func (p *Platform) FailDistributors(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failing = on
}

// EndSessions makes all tokens expire.
func (p *Platform) EndSessions() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.sessions)
}

// Refused counts the consumption queries that were repeated within 24 hours.
func (p *Platform) Refused() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused
}

// Control serves the switches over HTTP.
func (p *Platform) Control() http.Handler {
	type customer struct {
		NIF string `json:"nif"`
	}
	mux := http.NewServeMux()
	mux.Handle("POST /accept", web.Switch(func(c customer) error { return p.Decide(c.NIF, true) }))
	mux.Handle("POST /reject", web.Switch(func(c customer) error { return p.Decide(c.NIF, false) }))
	mux.Handle("POST /revoke", web.Switch(func(c customer) error { return p.Revoke(c.NIF) }))
	mux.Handle("POST /fail-distributors", web.Switch(func(s struct{ On bool }) error {
		p.FailDistributors(s.On)
		return nil
	}))
	mux.HandleFunc("GET /refused", func(w http.ResponseWriter, _ *http.Request) { web.JSON(w, http.StatusOK, p.Refused()) })
	p.MountSwitches(mux)
	return mux
}

// Panel returns the account and the switches for the sandbox's index page.
func (p *Platform) Panel() (template.HTML, error) {
	return template.HTML(panel), nil //nolint:gosec // a fixed file
}
