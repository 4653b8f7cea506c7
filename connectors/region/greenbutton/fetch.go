package greenbutton

import (
	"context"
	"errors"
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

var atom = http.Header{"Accept": {"application/atom+xml"}}

// Fetch asks for all meters of the customer's subscription in one feed.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	err = r.invoker.Do(ctx, a.Target, invoker.Request{
		Operation: "fetch readings", Subject: a.Permission.ID, Header: atom,
		Path: []string{"Batch", "Subscription", idIn(a.Token.Extra["resourceURI"], "Subscription")},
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
			d.Payload, d.Raw, err = espi.Clip(reply.Body, keep)
			return err
		},
	})
	if r.revoked(ctx, a, err) {
		return d, permission.ErrRevoked
	}
	return d, err
}

// revoked reports whether a failure means that the consent is gone. A 403 can
// also mean too small a scope or a firewall, so the utility has to confirm it.
func (r *Region) revoked(ctx context.Context, a permission.Access, err error) bool {
	failure, ok := errors.AsType[*connection.Failure](err)
	if !ok || failure.Status != http.StatusForbidden {
		return invoker.GrantGone(err)
	}
	var authorization espi.Authorization
	err = r.invoker.Do(ctx, a.Target, invoker.Request{
		Operation: "check authorization", Subject: a.Permission.ID, Header: atom,
		Path: []string{"Authorization", idIn(a.Token.Extra["authorizationURI"], "Authorization")},
		Read: func(reply invoker.Reply) (err error) {
			authorization, err = espi.ParseAuthorization(reply.Body)
			return err
		},
	})
	return invoker.GrantGone(err) || (err == nil && authorization.Status != espi.Active)
}
