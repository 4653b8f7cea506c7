package greenbutton

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// margin widens each request, as hosts differ on whether the ends count, and
// some filter by when a reading was published rather than when it was taken.
const margin = 24 * time.Hour

// recent is how long after its time a reading may still be published. Up to that age, a request reaches to the present.
const recent = 14 * 24 * time.Hour

var atom = http.Header{"Accept": {"application/atom+xml"}}

// Fetch asks for all meters of the customer's subscription in one feed.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	d.Clip = func(raw []byte, keep permission.Keep) (meter.Payload, []byte, error) {
		return espi.Clip(raw, a.Target.ID.String()+"/"+a.Permission.Reference, keep)
	}
	if a.Now.Sub(span.To) < recent {
		span.To = a.Now
	}
	err = r.get(ctx, a, invoker.Request{
		Operation: "fetch readings",
		Path:      []string{"Batch", "Subscription", a.Permission.Reference},
		Query: url.Values{
			"published-min": {span.From.Add(-margin).UTC().Format(time.RFC3339)},
			"published-max": {span.To.Add(margin).UTC().Format(time.RFC3339)},
		},
	}, func(body []byte) (err error) {
		d.Payload, d.Raw, err = d.Clip(body, keep)
		return err
	})
	return d, err
}

// FetchAccount asks for the customer's accounts, agreements and meters.
func (r *Region) FetchAccount(ctx context.Context, a permission.Access) (points []meter.AccountingPoint, raw [][]byte, err error) {
	path := []string{"Batch", "RetailCustomer", cmp.Or(idIn(a.Token.Extra["customerResourceURI"], "RetailCustomer"), a.Permission.Reference)}
	err = r.get(ctx, a, invoker.Request{Operation: "fetch account", Path: path}, func(body []byte) (err error) {
		points, raw, err = espi.ClipCustomer(body, func(part []byte) bool { return permission.RawSize(part) <= permission.MaxRawSize })
		return err
	})
	return points, raw, err
}

// ReadNotification returns the subscriptions that a BatchList names. Its URLs are never called.
func (*Region) ReadNotification(body []byte) (subscriptions []string, err error) {
	resources, err := espi.ParseBatchList(body)
	for _, uri := range resources {
		subscriptions = append(subscriptions, fault.Storable(idIn(uri, "Subscription")))
	}
	return subscriptions, err
}

// get asks for a feed with the customer's token, and tells what a refusal means for the consent.
func (r *Region) get(ctx context.Context, a permission.Access, req invoker.Request, read func([]byte) error) error {
	req.Subject, req.Header = a.Permission.ID, atom
	req.Read = func(reply invoker.Reply) error {
		switch reply.Status {
		case http.StatusAccepted:
			return &connection.Failure{
				Message: "the utility is still preparing the data", Temporary: true, Personal: true, RetryAfter: r.invoker.RetryAfter(reply),
			}
		case http.StatusNoContent:
			return nil
		}
		return read(reply.Body)
	}
	err := r.invoker.Do(ctx, a.Target, req)
	switch failure := connection.FailureOf(err); {
	case invoker.GrantGone(err), failure.Status == http.StatusForbidden && r.revoked(ctx, a):
		return permission.ErrRevoked
	case failure.Status == http.StatusUnauthorized && a.Token.Refresh == "":
		return permission.ErrAccessLost
	}
	return err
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
