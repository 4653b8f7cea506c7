package enedis

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const (
	callsPerSecond = 5
	callsPerHour   = 1000
)

func fail(w http.ResponseWriter, status int, code, why string) {
	web.JSON(w, status, map[string]string{"error": code, "error_description": why})
}

func (d *DataConnect) token(w http.ResponseWriter, r *http.Request) {
	id, secret, _ := r.BasicAuth()
	switch {
	case cmp.Or(id, r.PostFormValue("client_id")) != ClientID || cmp.Or(secret, r.PostFormValue("client_secret")) != ClientSecret:
		fail(w, http.StatusUnauthorized, "invalid_client", "unknown application")
	case r.PostFormValue("grant_type") != "client_credentials":
		fail(w, http.StatusBadRequest, "unsupported_grant_type", "only client_credentials")
	default:
		token := rand.Text()
		d.tokens[token] = d.now().Add(12600 * time.Second)
		web.JSON(w, http.StatusOK, map[string]string{"access_token": token, "token_type": "Bearer", "scope": "default", "expires_in": "12600"})
	}
}

// gateway checks the token and counts the call against its API's quotas.
func (d *DataConnect) gateway(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		now := d.now()
		token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		calls := slices.DeleteFunc(d.calls[r.Pattern], func(at time.Time) bool { return now.Sub(at) >= time.Hour })
		d.calls[r.Pattern] = calls
		switch n := len(calls); {
		case !bearer || !now.Before(d.tokens[token]):
			fail(w, http.StatusUnauthorized, "invalid_token", "the token is unknown or has expired")
		case r.Header.Get("Accept") != "application/json":
			fail(w, http.StatusNotAcceptable, "not_acceptable", "accept application/json")
		case n >= callsPerHour || (n >= callsPerSecond && now.Sub(calls[n-callsPerSecond]) < time.Second):
			fail(w, http.StatusTooManyRequests, "too_many_requests", "the quota is used up")
		default:
			d.calls[r.Pattern] = append(calls, now)
			next(w, r)
		}
	}
}

// consented lets through the calls about a PRM that is shared.
func (d *DataConnect) consented(next func(http.ResponseWriter, *http.Request, consent)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch prm := cmp.Or(r.PathValue("prm"), r.URL.Query().Get("pointId")); {
		case d.refusal.Status != 0:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(d.refusal.Status)
			_, _ = io.WriteString(w, d.refusal.Body) // fails only when the client has left
		case !prmPattern.MatchString(prm):
			fail(w, http.StatusInternalServerError, "technical_error", "the request is malformed")
		case !d.live(d.consents[prm]):
			fail(w, http.StatusForbidden, "ADAM-DC-0008", "there is no consent for this point")
		default:
			next(w, r, d.consents[prm])
		}
	}
}

func (c consent) produces() bool { return c.PRM[0] == '2' }

func (d *DataConnect) services(w http.ResponseWriter, r *http.Request) {
	var ask struct {
		ID     int64    `json:"autorisationId"`
		Count  *bool    `json:"comptage"`
		States []string `json:"etatCode"`
	}
	if json.NewDecoder(r.Body).Decode(&ask) != nil || ask.Count == nil || r.Header.Get("Content-Type") != "application/json" {
		fail(w, http.StatusInternalServerError, "technical_error", "the request is malformed")
		return
	}
	type row struct {
		PRM         string `json:"pointId"`
		State       string `json:"etatCode"`
		From        string `json:"dateDebut"`
		To          string `json:"dateFin"`
		Consumption bool   `json:"soutirage"`
		Production  bool   `json:"injection"`
		Kind        string `json:"mesuresTypeCode"`
	}
	var reply struct {
		Total int   `json:"nbTotalServices"`
		Rows  []row `json:"serviceSouscrit"`
	}
	for _, prm := range slices.Sorted(maps.Keys(d.consents)) {
		c := d.consents[prm]
		state := map[bool]string{true: "ACTIF", false: "TERMINE"}[d.live(c)]
		if holder(prm) != ask.ID || (!slices.Contains(ask.States, state) && (ask.States != nil || !d.live(c))) {
			continue
		}
		for _, kind := range []string{"CDC", "PMAX", "IDX", "ENERGIE", "ITC"} {
			reply.Rows = append(reply.Rows, row{prm, state, c.From.In(paris).Format(time.DateOnly), c.To.In(paris).Format(time.DateOnly), true, c.produces(), kind})
		}
	}
	if reply.Total = len(reply.Rows); *ask.Count {
		reply.Rows = nil
	}
	web.JSON(w, http.StatusOK, reply)
}

func contracts(w http.ResponseWriter, _ *http.Request, c consent) {
	type contract struct {
		PRM     string            `json:"usage_point_id"`
		Segment string            `json:"segment"`
		Person  map[string]string `json:"person"`
	}
	person := map[string]string{"firstname": "Client", "lastname": "Fictif"}
	all := []contract{{c.PRM, "C5", person}}
	if c.produces() {
		all = append(all, contract{c.PRM, "P4", person})
	}
	web.JSON(w, http.StatusOK, all)
}

func address(w http.ResponseWriter, _ *http.Request, _ consent) {
	web.JSON(w, http.StatusOK, map[string]map[string]string{"address": {"number_street_name": "8 RUE DU COMPTEUR", "postal_code_city": "69003 LYON"}})
}
