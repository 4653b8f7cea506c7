// Package receiver stands in for a user's webhook endpoint. It keeps what it gets, and leaves checking signatures to its reader.
package receiver

import (
	"html/template"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// Provider is where it is mounted.
const Provider = "webhook"

const (
	kept     = 200
	maxBytes = 1 << 20
)

// Delivery is a request that it has answered.
type Delivery struct {
	URI    string      `json:"uri"`
	Header http.Header `json:"header"`
	Body   string      `json:"body"`
	Status int         `json:"status"`
}

// Receiver takes a POST at any path. Under /status/CODE it answers with that status.
type Receiver struct {
	mu  sync.Mutex
	got []Delivery
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxBytes))
	status := http.StatusNoContent
	switch asked, _ := strconv.Atoi(strings.TrimPrefix(req.URL.Path, "/status/")); {
	case req.Method != http.MethodPost:
		status = http.StatusMethodNotAllowed
	case err != nil:
		status = http.StatusRequestEntityTooLarge
	case req.Header.Get("Webhook-Id") == "", req.Header.Get("Webhook-Timestamp") == "", req.Header.Get("Webhook-Signature") == "":
		status = http.StatusUnauthorized
	case asked >= 200 && asked < 600:
		status = asked
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.got = append(r.got[max(0, len(r.got)-kept+1):], Delivery{req.RequestURI, req.Header, string(body), status})
	w.WriteHeader(status)
}

// Deliveries returns the last 200, oldest first.
func (r *Receiver) Deliveries() []Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]Delivery{}, r.got...)
}

// Control serves the deliveries.
func (r *Receiver) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /deliveries", func(w http.ResponseWriter, _ *http.Request) { web.JSON(w, http.StatusOK, r.Deliveries()) })
	return mux
}

// Panel says how to use it.
func (*Receiver) Panel() (template.HTML, error) {
	return `<p>Give a webhook any address below it. <code>/webhook/status/422</code> answers with that status.
		<a href="/_control/webhook/deliveries">Recent deliveries</a></p>`, nil
}

// Close does nothing.
func (*Receiver) Close() error { return nil }
