package utility

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

const publishedLayout = "2006-01-02T15:04:05Z"

// call is a resource request with a live access token.
type call struct {
	*http.Request
	now   time.Time
	token accessToken
	grant grant // zero for a client token
}

func forbidden(code, description string) *refusal {
	return &refusal{http.StatusForbidden, code, description}
}

func notFound(description string) *refusal {
	return &refusal{http.StatusNotFound, "not_found", description}
}

var revoked = forbidden("access_denied", "the authorization is revoked")

// resource checks the bearer token before serve, which either answers or refuses.
func (u *Utility) resource(serve func(http.ResponseWriter, call) *refusal) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		c := call{Request: r, now: u.now()}
		u.mu.Lock()
		c.token = u.ledger.tokens[value]
		c.grant, _ = u.ledger.find(u.ledger.bySubscription, c.token.Subscription)
		u.mu.Unlock()

		refused := &refusal{http.StatusUnauthorized, "invalid_token", "the bearer token is missing, unknown or expired"}
		if strings.EqualFold(scheme, "Bearer") && c.now.Before(c.token.Expires) {
			refused = serve(w, c)
		}
		if refused != nil {
			refused.write(w, "Bearer")
		}
	}
}

// household returns the caller's household, provided that the resource asked for is the caller's
// own and the scope has the function blocks.
func (c call) household(own bool, blocks ...string) (household, *refusal) {
	switch {
	case !own:
		return household{}, forbidden("access_denied", "the token is not for this customer")
	case c.grant.Revoked:
		return household{}, revoked
	}
	for _, block := range blocks {
		if !slices.Contains(c.grant.Terms.Blocks, block) {
			return household{}, forbidden("insufficient_scope", "the scope lacks function block "+block)
		}
	}
	h, err := c.custodian().household(c.grant.Household, c.grant.Account)
	if err != nil {
		return household{}, serverError(err)
	}
	return h, nil
}

func (c call) custodian() custodian { return custodians[c.token.ClientID] }

// period returns the part of the asked range that is authorized and has been measured.
func (c call) period() (period, *refusal) {
	query, err := parseParameters(c.URL.RawQuery)
	if err != nil {
		return period{}, badRequest("invalid_request", err.Error())
	}
	// The host thinks in days: one that the authorized period touches is open as a whole.
	starts := []time.Time{c.custodian().midnight(c.grant.Terms.From)}
	ends := []time.Time{c.custodian().midnight(c.now)}
	if until := c.grant.Terms.Until; !until.IsZero() {
		ends = append(ends, c.custodian().midnight(until.Add(-time.Nanosecond)).AddDate(0, 0, 1))
	}
	for name := range query {
		t, err := time.Parse(publishedLayout, query.Get(name))
		switch {
		case name != "published-min" && name != "published-max":
			return period{}, badRequest("invalid_request", name+" is not a known parameter")
		case err != nil || t.Format(publishedLayout) != query.Get(name): // Parse lets fractions pass
			return period{}, badRequest("invalid_request", name+" must be YYYY-MM-DDTHH:MM:SSZ")
		case name == "published-min":
			starts = append(starts, t)
		default:
			ends = append(ends, t)
		}
	}
	if query.Has("published-max") && query.Get("published-max") < query.Get("published-min") {
		return period{}, badRequest("invalid_request", "published-max is before published-min")
	}
	return period{slices.MaxFunc(starts, time.Time.Compare), slices.MinFunc(ends, time.Time.Compare)}, nil
}

func (u *Utility) batch(w http.ResponseWriter, c call) *refusal {
	h, refused := c.household(c.PathValue("sub") == c.grant.Subscription, blockIntervals)
	if refused != nil {
		return refused
	}
	if id := c.PathValue("point"); id != "" {
		if h.meters = slices.DeleteFunc(h.meters, func(m meter) bool { return m.id != id }); len(h.meters) == 0 {
			return notFound("the subscription has no such usage point")
		}
	}
	asked, refused := c.period()
	if refused != nil {
		return refused
	}
	withheld := u.withheldPeriods()
	d := newDocument(w, c)
	d.feed("Subscription", func() {
		d.localTime()
		for _, m := range h.meters {
			d.usagePoint(m)
			for _, ch := range m.channels {
				d.meterReading(m, ch, asked, withheld)
			}
		}
	})
	return nil
}

func usagePoints(w http.ResponseWriter, c call) *refusal {
	h, refused := c.household(c.PathValue("sub") == c.grant.Subscription)
	if refused != nil {
		return refused
	}
	d := newDocument(w, c)
	d.feed("Usage points", func() {
		for _, m := range h.meters {
			d.usagePoint(m)
		}
	})
	return nil
}

func retailCustomer(w http.ResponseWriter, c call) *refusal {
	h, refused := c.household(c.PathValue("id") == c.grant.RetailCustomer, blockAccount)
	if refused != nil {
		return refused
	}
	d := newDocument(w, c)
	d.feed("Retail customer", func() { d.customer(h) })
	return nil
}

// authorization finds the grant in the path: a customer's own, or any of a client's.
func (u *Utility) authorization(c call) (grant, *refusal) {
	u.mu.Lock()
	defer u.mu.Unlock()
	g, ok := u.ledger.find(u.ledger.byID, c.PathValue("id"))
	switch {
	case c.token.Subscription != "" && c.token.Subscription != g.Subscription:
		return grant{}, forbidden("access_denied", "the token is not for this authorization")
	case !ok || g.ClientID != c.token.ClientID:
		return grant{}, notFound("there is no such authorization")
	}
	return g, nil
}

func (u *Utility) showAuthorization(w http.ResponseWriter, c call) *refusal {
	g, refused := u.authorization(c)
	if refused == nil {
		newDocument(w, c).authorization(g)
	}
	return refused
}

func (u *Utility) deleteAuthorization(w http.ResponseWriter, c call) *refusal {
	if c.token.Subscription != "" {
		return forbidden("insufficient_scope", "ending an authorization takes the client access token")
	}
	g, refused := u.authorization(c)
	if refused != nil {
		return refused
	}
	if err := u.Revoke(g.Subscription); err != nil {
		return serverError(err)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func serviceStatus(w http.ResponseWriter, c call) *refusal {
	if c.grant.Revoked {
		return revoked
	}
	newDocument(w, c).serviceStatus()
	return nil
}
