package utility

import (
	_ "embed" // for the panel
	"errors"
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

// Withhold leaves the readings that overlap [from, to) out of every feed, until Release or a
// restart. Periods add up.
func (u *Utility) Withhold(from, to time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.withheld = append(u.withheld, period{from, to})
}

// Release publishes all withheld readings.
func (u *Utility) Release() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.withheld = nil
}

func (u *Utility) withheldPeriods() []period {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.withheld)
}

// Control serves Authorizations, Revoke, Withhold and Release over HTTP.
func (u *Utility) Control() http.Handler {
	type revocation struct {
		Subscription string `json:"subscription"`
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /authorizations", func(w http.ResponseWriter, _ *http.Request) {
		web.JSON(w, http.StatusOK, u.Authorizations())
	})
	mux.Handle("POST /revoke", web.Switch(func(r revocation) error { return u.Revoke(r.Subscription) }))
	mux.Handle("POST /withhold", web.Switch(func(p period) error {
		if p.From.IsZero() || !p.From.Before(p.To) {
			return errors.New("give from and to, with from the earlier")
		}
		u.Withhold(p.From, p.To)
		return nil
	}))
	mux.Handle("POST /release", web.Switch(func(struct{}) error {
		u.Release()
		return nil
	}))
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
