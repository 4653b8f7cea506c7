package greenbutton

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// margin widens each request, as hosts differ on whether the ends count, and
// some filter by when a reading was published rather than when it was taken.
const margin = 24 * time.Hour

// recent is how long after its time a reading may still be published. Up to that age, a request reaches to the present.
const recent = 14 * 24 * time.Hour

var atom = http.Header{"Accept": {"application/atom+xml"}}

// Fetch asks for all meters of the customer's subscription in one feed.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	subscription := idIn(a.Token.Extra["resourceURI"], "Subscription")
	if a.Now.Sub(span.To) < recent {
		span.To = a.Now
	}
	err = r.invoker.Do(ctx, a.Target, invoker.Request{
		Operation: "fetch readings", Subject: a.Permission.ID, Header: atom,
		Path: []string{"Batch", "Subscription", subscription},
		Query: url.Values{
			"published-min": {span.From.Add(-margin).UTC().Format(time.RFC3339)},
			"published-max": {span.To.Add(margin).UTC().Format(time.RFC3339)},
		},
		Read: func(reply invoker.Reply) (err error) {
			switch reply.Status {
			case http.StatusAccepted:
				return &connection.Failure{
					Message: "the utility is still preparing the data", Temporary: true, Personal: true, RetryAfter: r.invoker.RetryAfter(reply),
				}
			case http.StatusNoContent:
				return nil
			}
			d.Payload, d.Raw, err = espi.Clip(reply.Body, a.Target.ID.String()+"/"+subscription, keep)
			return err
		},
	})
	switch failure := connection.FailureOf(err); {
	case invoker.GrantGone(err), failure.Status == http.StatusForbidden && r.revoked(ctx, a):
		return d, permission.ErrRevoked
	case failure.Status == http.StatusUnauthorized && a.Token.Refresh == "":
		return d, permission.ErrAccessLost
	}
	return d, err
}

// revoked asks the utility whether the consent is gone: a 403 can also mean too
// small a scope or a firewall. Hosts differ on whose token may ask, so both are tried.
func (r *Region) revoked(ctx context.Context, a permission.Access) bool {
	for _, asClient := range []bool{false, true} {
		var authorization espi.Authorization
		err := r.invoker.Do(ctx, a.Target, invoker.Request{
			Operation: "check authorization", Subject: a.Permission.ID, AsClient: asClient, Header: atom, Path: authorizationPath(a),
			Read: func(reply invoker.Reply) (err error) {
				authorization, err = espi.ParseAuthorization(reply.Body)
				return err
			},
		})
		if err == nil {
			return authorization.Status != espi.Active
		}
		if !asClient && invoker.GrantGone(err) {
			return true
		}
	}
	return false
}

func authorizationPath(a permission.Access) []string {
	return []string{"Authorization", idIn(a.Token.Extra["authorizationURI"], "Authorization")}
}
