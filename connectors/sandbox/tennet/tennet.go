// Package tennet plays TenneT's publications API, production or acceptance, under /{provider}/api/v1/.
//
// Values are a pure function of the instant. The clock decides how much has been published, and counts the quotas.
package tennet

import (
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// The ids that the environments are mounted at, and the key that each accepts.
const (
	Production    = "api-tennet-eu"
	Acceptance    = "api-dev-tennet-eu"
	ProductionKey = "tennet-sandbox-key"
	AcceptanceKey = "tennet-dev-sandbox-key"
)

// quota is the calls allowed in any second, in any minute and in a UTC day; 0 is no limit.
type quota struct{ second, minute, day int }

// API is one environment. It is safe for concurrent use.
type API struct {
	id, key string
	now     func() time.Time

	mu      sync.Mutex
	calls   map[string][]time.Time // by dataset, of the last day
	refused int
}

// New returns the environment Production or Acceptance.
func New(id string, now func() time.Time) *API {
	key := map[string]string{Production: ProductionKey, Acceptance: AcceptanceKey}[id]
	return &API{id: id, key: key, now: now, calls: map[string][]time.Time{}}
}

// Refused returns how many calls got a 429 for going over a quota.
func (a *API) Refused() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refused
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	now, path, accept := a.now(), strings.TrimPrefix(r.URL.Path, "/api/v1/"), r.Header.Get("Accept")
	refuse := func(status int, message string) {
		web.JSON(w, status, map[string]string{
			"Error_id": fmt.Sprintf("%x", now.UnixNano()), "Error_message": message, "Error_date_time": now.UTC().Format("2006-01-02T15:04:05-0700"),
		})
	}
	d, known := datasets[path]
	switch {
	case !known:
		refuse(http.StatusNotFound, "No such resource")
	case r.Method != http.MethodGet:
		refuse(http.StatusMethodNotAllowed, "Method not allowed")
	case r.Header.Get("Apikey") != a.key:
		refuse(http.StatusUnauthorized, "No valid API key found in request")
	case !a.admit(path, d, now):
		refuse(http.StatusTooManyRequests, "Rate limit exceeded")
	case formats[accept] == nil || (d.longest == nil && accept != "application/json"):
		refuse(http.StatusUnprocessableEntity, "Missing or unsupported Accept header")
	default:
		asked, err := d.asked(r.URL.Query(), now)
		if err != nil {
			refuse(http.StatusUnprocessableEntity, err.Error())
		} else if found := d.publication(asked, now); len(found.points) == 0 {
			web.JSON(w, http.StatusOK, map[string]string{"error": "No data found"})
		} else {
			w.Header().Set("Content-Type", accept)
			_, _ = w.Write([]byte(formats[accept](found))) // the caller may have gone
		}
	}
}

// admit counts a call, also one that will fail, and reports whether it is within the quota.
func (a *API) admit(path string, d dataset, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := d.production
	if a.id == Acceptance {
		q = d.acceptance
	}
	calls := append(slices.DeleteFunc(a.calls[path], func(t time.Time) bool { return now.Sub(t) > 24*time.Hour }), now)
	a.calls[path] = calls
	over := func(limit int, after time.Time) bool {
		return limit > 0 && len(calls) > limit && calls[len(calls)-limit-1].After(after)
	}
	if over(q.second, now.Add(-time.Second)) || over(q.minute, now.Add(-time.Minute)) || over(q.day, now.Truncate(24*time.Hour).Add(-1)) {
		a.refused++
		return false
	}
	return true
}

// span is a range that was asked for. The reply speaks in its zone.
type span struct {
	from, to time.Time
	zone     *time.Location
}

func (d dataset) asked(query url.Values, now time.Time) (s span, err error) {
	if d.longest == nil {
		if len(query) > 0 {
			return s, errors.New("this resource takes no parameters")
		}
		end := now.Add(-delay).Truncate(d.step)
		return span{end.Add(-30 * time.Minute), end, time.UTC}, nil
	}
	layout := "02-01-2006 15:04:05"
	if s.zone = amsterdam; d.takesUTC && strings.HasSuffix(query.Get("date_from"), "Z") {
		layout, s.zone = layout+"Z", time.UTC
	}
	if s.from, err = time.ParseInLocation(layout, query.Get("date_from"), s.zone); err == nil {
		s.to, err = time.ParseInLocation(layout, query.Get("date_to"), s.zone)
	}
	switch {
	case err != nil || len(query.Get("date_from")) != len(layout) || len(query.Get("date_to")) != len(layout):
		return s, errors.New(`Invalid date format! Date format must be "dd-mm-yyyy hh24:mi:ss"`) //nolint:staticcheck // TenneT's words
	case !s.from.Before(s.to):
		return s, errors.New("date_from must be before date_to")
	case s.to.After(d.longest(s.from)):
		return s, errors.New("the range is longer than this resource allows")
	}
	return s, nil
}

// Control serves the count of refused calls, and a switch that forgets all calls.
func (a *API) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /refused", func(w http.ResponseWriter, _ *http.Request) {
		web.JSON(w, http.StatusOK, map[string]int{"refused": a.Refused()})
	})
	mux.Handle("POST /reset", web.Switch(func(struct{}) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.calls, a.refused = map[string][]time.Time{}, 0
		return nil
	}))
	return mux
}

// Panel renders how to call the environment, for the sandbox's index page.
func (a *API) Panel() (template.HTML, error) {
	return template.HTML(fmt.Sprintf( //nolint:gosec // constants and a number
		"<p><code>GET /api/v1/settlement-prices</code> with <code>apikey: %s</code>. Calls over a quota: %d.</p>", a.key, a.Refused())), nil
}

// Close does nothing: no files are kept.
func (*API) Close() error { return nil }
