package foobar

import (
	_ "embed" // for the panel
	"fmt"
	"html/template"
	"net/http"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed panel.html
var panel string

// Status returns a request's status as the API spells it, or "" for an unknown id.
func (a *Administrator) Status(id string) string { return a.find(id).Status }

// Revoke withdraws an accepted request, as its customer would. Repeating it changes nothing.
func (a *Administrator) Revoke(id string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	req := a.requests[id]
	if req.Status != accepted && req.Status != revoked {
		return fmt.Errorf("there is no accepted request %q", id)
	}
	req.Status = revoked
	return a.commit(req)
}

// Control serves Status, Revoke, Withhold and Release over HTTP.
func (a *Administrator) Control() http.Handler {
	type revocation struct {
		ID string `json:"id"`
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /status/{id}", a.show)
	mux.Handle("POST /revoke", web.Switch(func(r revocation) error { return a.Revoke(r.ID) }))
	a.MountSwitches(mux)
	return mux
}

// Panel returns the key and the switches for the sandbox's index page.
func (a *Administrator) Panel() (template.HTML, error) {
	return template.HTML(panel), nil //nolint:gosec // a fixed file
}
