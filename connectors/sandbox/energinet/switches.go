package energinet

import (
	"cmp"
	_ "embed" // for the panel
	"errors"
	"html/template"
	"net/http"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed panel.html
var panel string

// SamplePoint is a home with solar panels.
const SamplePoint = "571313120000000018"

const asStatus = "400"

// Failure is an error code that every call for data gets. The zero value is none.
type Failure struct {
	Code int `json:"code"`
	// As is "400" for a reply of that status. Otherwise the code comes inside a 200.
	As string `json:"as"`
}

// Fail sets the failure.
func (a *API) Fail(f Failure) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failure = f
}

// Revoke deletes a refresh token, as its customer would. Its access tokens stop working too.
func (a *API) Revoke(token string) error {
	c, err := a.parse(token)
	if err != nil {
		return errors.New("this is no live token of the sandbox")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.deleted[c.ID] = true
	return a.journal.Append(c.ID)
}

// Refused counts the calls that went over a limit.
func (a *API) Refused() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refused
}

// Control serves Token and the switches over HTTP.
func (a *API) Control() http.Handler {
	type revocation struct {
		Token string `json:"token"`
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /token", func(w http.ResponseWriter, r *http.Request) {
		point := cmp.Or(r.FormValue("meteringPoint"), SamplePoint)
		web.JSON(w, http.StatusOK, map[string]string{"meteringPoint": point, "refreshToken": Token(point, a.now().AddDate(1, 0, 0))})
	})
	mux.HandleFunc("GET /refused", func(w http.ResponseWriter, _ *http.Request) { web.JSON(w, http.StatusOK, a.Refused()) })
	mux.Handle("POST /revoke", web.Switch(func(r revocation) error { return a.Revoke(r.Token) }))
	mux.Handle("POST /fail", web.Switch(func(f Failure) error {
		a.Fail(f)
		return nil
	}))
	a.MountSwitches(mux)
	return mux
}

// Panel returns the switches for the sandbox's index page.
func (a *API) Panel() (template.HTML, error) {
	return template.HTML(panel), nil //nolint:gosec // a fixed file
}
