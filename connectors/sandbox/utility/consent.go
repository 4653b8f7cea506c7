package utility

import (
	"crypto/rand"
	_ "embed" // for the consent screen
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed consent.html
var consentSource string

var consentPage = web.Page(consentSource)

var blockNames = map[string]string{blockIntervals: "Meter readings", "16": "Bills", blockAccount: "Account details"}

// consentRequest is a request for consent whose client and return address are sound.
type consentRequest struct {
	custodian custodian
	query     url.Values
	callback  *url.URL
}

// authorize shows the consent screen on GET, and takes the customer's decision on POST.
func (u *Utility) authorize(w http.ResponseWriter, r *http.Request) {
	req, err := readConsentRequest(r)
	if err != nil {
		// RFC 6749, section 4.1.2.1: nobody is sent to an address that is not trusted.
		refusePage(w, err)
		return
	}
	t, scopeErr := parseScope(req.query.Get("scope"), u.now())
	switch {
	case req.query.Get("response_type") != "code":
		req.fail(w, r, "unsupported_response_type", "response_type must be code")
	case req.query.Get("state") == "":
		req.fail(w, r, "invalid_request", "state is missing")
	case scopeErr != nil:
		req.fail(w, r, "invalid_scope", scopeErr.Error())
	case r.Method == http.MethodPost:
		u.decide(w, r, req, t)
	default:
		req.show(w, t)
	}
}

func readConsentRequest(r *http.Request) (consentRequest, error) {
	query, err := parseParameters(r.URL.RawQuery)
	if err != nil {
		return consentRequest{}, err
	}
	c, ok := custodians[query.Get("client_id")]
	if !ok {
		return consentRequest{}, errors.New("client_id is not registered")
	}
	callback, err := web.Loopback("redirect_uri", query.Get("redirect_uri"))
	if err != nil {
		return consentRequest{}, err
	}
	return consentRequest{c, query, callback}, nil
}

// parseParameters reads a query or form in which no name may repeat (RFC 6749, section 3.1).
func parseParameters(encoded string) (url.Values, error) {
	parameters, err := url.ParseQuery(encoded)
	if err != nil {
		return nil, fmt.Errorf("the parameters are not percent-encoded: %w", err)
	}
	for name, values := range parameters {
		if len(values) > 1 {
			return nil, fmt.Errorf("%s is given more than once", name)
		}
	}
	return parameters, nil
}

func (req consentRequest) show(w http.ResponseWriter, t terms) {
	var shared []string
	for _, block := range t.Blocks {
		if name, ok := blockNames[block]; ok && !slices.Contains(shared, name) {
			shared = append(shared, name)
		}
	}
	t.From, t.Until = t.From.In(req.custodian.zone), t.Until.In(req.custodian.zone)
	web.Render(w, http.StatusOK, consentPage, struct {
		Utility, Shared, DefaultAccount string
		LongestAccount                  int
		Terms                           terms
		Kinds                           []kind
	}{req.custodian.Name, strings.Join(shared, ", "), defaultAccount, longestAccount, t, kinds})
}

func (u *Utility) decide(w http.ResponseWriter, r *http.Request, req consentRequest, t terms) {
	r.Body = http.MaxBytesReader(w, r.Body, web.MaxBody)
	decision := r.PostFormValue("decision")
	h, err := req.custodian.household(r.PostFormValue("household"), r.PostFormValue("account"))
	switch {
	case decision == "deny":
		req.fail(w, r, "access_denied", "the customer declined")
	case decision != "allow":
		refusePage(w, errors.New("decision must be allow or deny"))
	case err != nil:
		refusePage(w, err)
	default:
		code, err := u.allow(req, h, t)
		if err != nil {
			req.fail(w, r, "server_error", err.Error())
			return
		}
		req.answer(w, r, url.Values{"code": {code}})
	}
}

// allow records a consent and returns its authorization code.
func (u *Utility) allow(req consentRequest, h household, t terms) (string, error) {
	scope := req.query.Get("scope")
	if h.keepsIntervalsBack {
		scope, t = withoutIntervals(scope, t)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	serial := fmt.Sprintf("%05d", len(u.ledger.grants)+1)
	g := grant{
		ID: "2" + serial, Subscription: "5" + serial, RetailCustomer: "8" + serial,
		ClientID: req.custodian.ID, Household: h.Name, Account: h.account, Scope: scope, GrantedAt: u.now().UTC(),
		Terms: t, RedirectURI: req.query.Get("redirect_uri"), Code: rand.Text(),
	}
	return g.Code, u.ledger.commit(change{Grant: &g})
}

func (req consentRequest) fail(w http.ResponseWriter, r *http.Request, code, description string) {
	req.answer(w, r, url.Values{"error": {code}, "error_description": {description}})
}

// answer sends the customer back, keeping the query that the return address came with.
func (req consentRequest) answer(w http.ResponseWriter, r *http.Request, result url.Values) {
	if state := req.query.Get("state"); state != "" {
		result.Set("state", state)
	}
	web.SendBack(w, r, *req.callback, result)
}

func refusePage(w http.ResponseWriter, cause error) {
	web.Tell(w, http.StatusBadRequest, web.Notice{Title: "This request is not valid", Text: cause.Error()})
}
