package utility

import (
	_ "embed" // for the panel
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const panelRows = 20

//go:embed panel.html
var panelSource string

var panel = template.Must(template.New("panel").Parse(panelSource))

// Authorizations returns every consent given, oldest first.
func (u *Utility) Authorizations() []Authorization {
	u.mu.Lock()
	defer u.mu.Unlock()
	list := make([]Authorization, len(u.ledger.grants))
	for i, g := range u.ledger.grants {
		list[i] = g.Authorization
	}
	return list
}

// Revoke ends a consent, as its customer would at the utility. Repeating it changes nothing.
func (u *Utility) Revoke(subscription string) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	g, ok := u.ledger.find(u.ledger.bySubscription, subscription)
	if !ok {
		return fmt.Errorf("there is no subscription %q", subscription)
	}
	g.Revoked = true
	return u.ledger.commit(change{Grant: &g})
}

// Control serves Authorizations, Revoke, Notify, Withhold and Release over HTTP.
func (u *Utility) Control() http.Handler {
	type revocation struct {
		Subscription string `json:"subscription"`
	}
	type notification struct {
		Subscription string `json:"subscription"`
		URL          string `json:"url"`
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /authorizations", func(w http.ResponseWriter, _ *http.Request) {
		web.JSON(w, http.StatusOK, u.Authorizations())
	})
	mux.Handle("POST /revoke", web.Switch(func(r revocation) error { return u.Revoke(r.Subscription) }))
	mux.HandleFunc("POST /notify", func(w http.ResponseWriter, r *http.Request) {
		web.Switch(func(n notification) error { return u.Notify(r.Context(), n.Subscription, n.URL) })(w, r)
	})
	u.MountSwitches(mux)
	return mux
}

// Panel renders the client credentials and the switches for the sandbox's index page.
func (u *Utility) Panel() (template.HTML, error) {
	all := u.Authorizations()
	slices.Reverse(all)
	var out strings.Builder
	err := panel.Execute(&out, struct {
		Control, Today string
		Custodians     map[string]custodian
		Total          int
		Latest         []Authorization
		Withheld       []period
	}{
		"/_control/" + Provider, u.now().UTC().Truncate(oneDay).Format(time.RFC3339),
		custodians, len(all), all[:min(len(all), panelRows)], u.withheldPeriods(),
	})
	return template.HTML(out.String()), err //nolint:gosec // html/template has escaped it
}
