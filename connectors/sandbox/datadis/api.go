package datadis

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const day = 24 * time.Hour

var cupsPattern = regexp.MustCompile(`^ES\d{16}[A-Z]{2}(\d[A-Z])?$`)

type fields = map[string]string

// answer sends JSON as Datadis does: labelled as plain text.
func answer[T any](w http.ResponseWriter, document T) {
	w.Header().Set("Content-Type", "text/plain")
	_ = json.NewEncoder(w).Encode(document) // fails only when the client has left
}

// envelope answers with a v2 list, or with the distributor's failure. The caller holds mu.
func envelope[T any](p *Platform, w http.ResponseWriter, key string, rows []T) {
	failures := []fields{}
	if p.failing {
		rows, failures = nil, append(failures, fields{"distributorCode": "2", "errorCode": "15", "errorDescription": "Error interno distribuidora"})
	}
	answer(w, map[string]any{key: append([]T{}, rows...), "distributorError": failures})
}

func (p *Platform) login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, web.MaxBody)
	if r.PostFormValue("username") != Username || r.PostFormValue("password") != Password {
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	expires, encode := p.now().Add(day), base64.RawURLEncoding.EncodeToString
	token := encode([]byte(`{"alg":"HS512"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, Username, expires.Unix())) + "." + rand.Text()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions[token] = expires
	_, _ = io.WriteString(w, token) // fails only when the client has left
}

// private lets only a signed-in client through, and holds mu for it.
func (p *Platform) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case strings.HasPrefix(r.UserAgent(), "Go-http-client"):
			http.Error(w, "Forbidden", http.StatusForbidden)
		case !bearer || !p.now().Before(p.sessions[token]):
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		case r.Header.Get("Accept") != "application/json", r.URL.Query().Get("authorizedNif") == Username:
			http.Error(w, "Bad Request", http.StatusBadRequest)
		default:
			next(w, r)
		}
	}
}

func (p *Platform) request(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Mode, NIFSolicitante       string
		StartDatePull, EndDatePull int64
		CUPS                       []struct{ CUPS string }
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, web.MaxBody)).Decode(&body)
	start, end := time.UnixMilli(body.StartDatePull).In(madrid), time.UnixMilli(body.EndDatePull).In(madrid)
	switch {
	case err != nil, body.Mode != "PULL", len(body.CUPS) != 1, !start.Before(end), end.After(start.AddDate(2, 0, 0)),
		start.Format(time.TimeOnly) != "00:00:00", end.Format(time.TimeOnly) != "00:00:00":
		http.Error(w, "Bad Request", http.StatusBadRequest)
	case body.NIFSolicitante == Unregistered || len(body.NIFSolicitante) != len(Unregistered):
		answer(w, fields{"response": "nonif"})
	case !cupsPattern.MatchString(body.CUPS[0].CUPS):
		answer(w, fields{"response": "nopermisos"})
	default:
		if err := p.commit(authorization{len(p.authorizations), body.NIFSolicitante, supplyAt(body.CUPS[0].CUPS).CUPS, pending, start, end}); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		answer(w, fields{"response": "ok"})
	}
}

func (p *Platform) list(w http.ResponseWriter, r *http.Request) {
	type row struct {
		ID        int    `json:"id"`
		Owner     string `json:"ownerDocument"`
		Requester string `json:"requesterDocument"`
		CUPS      string `json:"cups"`
		Status    string `json:"status"`
		Start     string `json:"validityDateStart"`
		End       string `json:"validityDateEnd"`
	}
	const layout = "2006-01-02 15:04:05.0"
	rows := []row{}
	for _, a := range p.of(r.URL.Query().Get("ownerNif")) {
		rows = append(rows, row{a.ID + 1, a.NIF, Username, a.CUPS, a.Status, a.Start.In(madrid).Format(layout), a.End.Add(-time.Second).In(madrid).Format(layout)})
	}
	answer(w, rows)
}

func (p *Platform) supplies(w http.ResponseWriter, r *http.Request) {
	nif := r.URL.Query().Get("authorizedNif")
	var rows []supply
	for _, a := range p.of(nif, inForce) {
		if s := supplyAt(a.CUPS); !slices.Contains(rows, s) {
			rows = append(rows, s)
		}
	}
	switch {
	case nif == "":
		http.Error(w, "No supplies", http.StatusNotFound)
	case len(rows) == 0:
		http.Error(w, "No authorized supplies", http.StatusForbidden)
	default:
		envelope(p, w, "supplies", rows)
	}
}

// authorized returns the supply that a query names, or refuses the query.
func (p *Platform) authorized(w http.ResponseWriter, r *http.Request, required ...string) (supply, bool) {
	query := r.URL.Query()
	switch {
	case slices.ContainsFunc(append(required, "cups", "distributorCode"), func(name string) bool { return query.Get(name) == "" }):
		w.WriteHeader(http.StatusInternalServerError)
	case !slices.ContainsFunc(p.of(query.Get("authorizedNif"), inForce), func(a authorization) bool { return a.CUPS == query.Get("cups") }):
		http.Error(w, "No se encuentra autorizado el cups introducido", http.StatusBadRequest)
	default:
		return supplyAt(query.Get("cups")), true
	}
	return supply{}, false
}

func (p *Platform) contract(w http.ResponseWriter, r *http.Request) {
	if s, ok := p.authorized(w, r); ok {
		envelope(p, w, "contract", []fields{{"cups": s.CUPS, "marketer": "-", "tension": "Baja tensión", "codeFare": "2T", "startDate": s.From, "endDate": ""}})
	}
}

func (p *Platform) consumption(w http.ResponseWriter, r *http.Request) {
	s, ok := p.authorized(w, r, "startDate", "endDate", "measurementType", "pointType")
	if !ok {
		return
	}
	query, now := r.URL.Query(), p.now()
	first, firstErr := time.ParseInLocation("2006/01", query.Get("startDate"), madrid)
	last, lastErr := time.ParseInLocation("2006/01", query.Get("endDate"), madrid)
	switch {
	case firstErr != nil, lastErr != nil, last.Before(first), last.After(now), !first.AddDate(2, 0, 0).After(now):
		http.Error(w, "Fechas incorrectas", http.StatusBadRequest)
		return
	case now.Sub(p.queries[query.Encode()]) < day:
		p.refused++
		http.Error(w, "Consulta ya realizada en las últimas 24 horas", http.StatusTooManyRequests)
		return
	}
	p.queries[query.Encode()] = now
	var rows []reading
	if quarters := query.Get("measurementType") == "1"; query.Get("distributorCode") == s.Code && (!quarters || s.PointType <= 2) {
		for date := first; date.Before(last.AddDate(0, 1, 0)) && !date.AddDate(0, 0, 1).After(now); date = date.AddDate(0, 0, 1) {
			rows = append(rows, p.readings(s, date, quarters)...)
		}
	}
	envelope(p, w, "timeCurve", rows)
}
