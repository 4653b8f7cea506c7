// Package dexma stands in for DEXMA's insertion API.
package dexma

import (
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const (
	// Provider is where it is mounted.
	Provider = "dexma"
	// SharedToken is good for every gateway.
	SharedToken = "sandbox-dexma" //nolint:gosec // made up
)

const tooMany, kept = 5000, 50_000

var parameters = []int{
	301, 302, 303, 307, 401, 402, 403, 404, 405, 406, 407, 408, 409, 410, 411, 412, 413, 414, 419, 420, 425, 426, 432, 433,
	452, 454, 458, 501, 502, 503, 701, 801, 802, 803, 805, 806, 901, 902, 40202,
}

// Token returns a gateway's own token.
func Token(gateway string) string { return "token-" + gateway }

// Reading is a value that was inserted.
type Reading struct {
	Gateway   string    `json:"gateway"`
	Device    string    `json:"device"`
	At        time.Time `json:"at"`
	Parameter int       `json:"parameter"`
	Value     float64   `json:"value"`
}

// API takes readings, all of a request or none.
type API struct {
	mu  sync.Mutex
	got []Reading
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	gateway, token := r.URL.Query().Get("source_key"), r.Header.Get("X-Dexcell-Source-Token")
	switch {
	case r.URL.Path != "/api/readings":
		http.NotFound(w, r)
	case r.Method != http.MethodPost:
		http.Error(w, "Method not allowed", http.StatusMethodNotAllowed)
	case gateway == "" || (token != SharedToken && token != Token(gateway)):
		http.Error(w, "Invalid source key or token", http.StatusUnauthorized)
	case r.Header.Get("Content-Type") != "application/json":
		http.Error(w, "The body must be JSON", http.StatusUnsupportedMediaType)
	default:
		readings, err := decode(gateway, http.MaxBytesReader(w, r.Body, 4<<20))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.got = append(a.got[max(0, len(a.got)+len(readings)-kept):], readings...)
		_, _ = io.WriteString(w, "OK")
	}
}

func decode(gateway string, body io.Reader) (readings []Reading, err error) {
	var messages []struct {
		Device   string    `json:"did"`
		Sequence *int      `json:"sqn"`
		At       time.Time `json:"ts"`
		Values   []struct {
			Parameter int      `json:"p"`
			Value     *float64 `json:"v"`
		} `json:"values"`
	}
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&messages); err != nil || messages == nil {
		return nil, errors.Join(errors.New("the body is no array of messages"), err)
	}
	for i, m := range messages {
		if m.Device == "" || m.Sequence == nil || m.At.IsZero() || len(m.Values) == 0 {
			return nil, fmt.Errorf("message %d lacks did, sqn, ts or values", i)
		}
		for _, v := range m.Values {
			if v.Value == nil || !slices.Contains(parameters, v.Parameter) {
				return nil, fmt.Errorf("message %d has an unknown parameter, or no value", i)
			}
			readings = append(readings, Reading{gateway, m.Device, m.At, v.Parameter, *v.Value})
		}
	}
	if len(readings) >= tooMany {
		return nil, fmt.Errorf("send fewer than %d readings", tooMany)
	}
	return readings, nil
}

// Readings returns the last 50,000, in the order of their arrival.
func (a *API) Readings() []Reading {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]Reading{}, a.got...)
}

// Control serves the readings.
func (a *API) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readings", func(w http.ResponseWriter, _ *http.Request) { web.JSON(w, http.StatusOK, a.Readings()) })
	return mux
}

// Panel says how to use it.
func (*API) Panel() (template.HTML, error) {
	return `<p>A gateway's token is <code>token-</code> and its MAC; <code>` + SharedToken + `</code> is good for all.
		<a href="/_control/dexma/readings">Recent readings</a></p>`, nil
}

// Close does nothing.
func (*API) Close() error { return nil }
