package foobar

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const (
	day          = 24 * time.Hour
	longestRange = 31 * day
	unknown      = "there is no such request"
)

func refuse(w http.ResponseWriter, code int, why string) {
	web.JSON(w, code, map[string]string{"error": why})
}

func tellStatus(w http.ResponseWriter, status string) {
	web.JSON(w, http.StatusOK, map[string]string{"status": status})
}

func (a *Administrator) api() http.HandlerFunc {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /api/requests/{id}", a.file)
	mux.HandleFunc("GET /api/requests/{id}", a.show)
	mux.HandleFunc("DELETE /api/requests/{id}", a.terminate)
	mux.Handle("GET /api/requests/{id}/readings", a.onceAccepted(a.readings))
	mux.Handle("GET /api/requests/{id}/account", a.onceAccepted(account))
	mux.HandleFunc("GET /api/health", func(w http.ResponseWriter, _ *http.Request) { tellStatus(w, "UP") })
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-API-Key") != Key {
			refuse(w, http.StatusUnauthorized, "X-API-Key is missing or wrong")
			return
		}
		mux.ServeHTTP(w, r)
	}
}

// file stores a request, unless the one with its id is no longer pending.
func (a *Administrator) file(w http.ResponseWriter, r *http.Request) {
	req := request{ID: r.PathValue("id"), Status: pending}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, web.MaxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&req.terms)
	if err == nil {
		err = req.check()
	}
	if err != nil {
		refuse(w, http.StatusUnprocessableEntity, err.Error())
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if known, ok := a.requests[req.ID]; ok && known.Status != pending {
		req = known
	} else if err := a.commit(req); err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	tellStatus(w, req.Status)
}

func (a *Administrator) show(w http.ResponseWriter, r *http.Request) {
	if status := a.Status(r.PathValue("id")); status != "" {
		tellStatus(w, status)
		return
	}
	refuse(w, http.StatusNotFound, unknown)
}

func (a *Administrator) terminate(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch req := a.requests[r.PathValue("id")]; req.Status {
	case "":
		refuse(w, http.StatusNotFound, unknown)
		return
	case pending, accepted:
		req.Status = terminated
		if err := a.commit(req); err != nil {
			refuse(w, http.StatusInternalServerError, err.Error())
			return
		}
	}
	w.WriteHeader(http.StatusNoContent)
}

func (a *Administrator) onceAccepted(serve func(w http.ResponseWriter, r *http.Request, meteringPoint string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch req := a.find(r.PathValue("id")); req.Status {
		case "":
			refuse(w, http.StatusNotFound, unknown)
		case revoked:
			refuse(w, http.StatusGone, revoked)
		case accepted:
			serve(w, r, req.MeteringPoint)
		default:
			refuse(w, http.StatusForbidden, "not accepted")
		}
	}
}

func (a *Administrator) readings(w http.ResponseWriter, r *http.Request, meteringPoint string) {
	from, fromErr := time.Parse(time.RFC3339, r.URL.Query().Get("from"))
	to, toErr := time.Parse(time.RFC3339, r.URL.Query().Get("to"))
	if fromErr != nil || toErr != nil || !from.Before(to) || to.Sub(from) > longestRange {
		refuse(w, http.StatusUnprocessableEntity, "from and to must be RFC 3339 times, in that order and at most 31 days apart")
		return
	}
	from, to = from.Add(-day), to.Add(day)
	if midnight := a.now().Truncate(day); to.After(midnight) {
		to = midnight
	}
	web.JSON(w, http.StatusOK, map[string][]series{
		"series": {a.series(meteringPoint, from, to), a.series(neighbour(meteringPoint), from, to)},
	})
}

func account(w http.ResponseWriter, _ *http.Request, meteringPoint string) {
	commodity, _ := measures(meteringPoint)
	number := meteringPoint[5:]
	web.JSON(w, http.StatusOK, map[string]string{
		"meteringPoint": meteringPoint, "commodity": commodity, "customer": "Sample customer " + number,
		"street": "Sample Street " + number, "city": "Sandbox", "postalCode": "00000",
	})
}
