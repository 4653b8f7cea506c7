// Package foobar is the made-up region foo-bar, which exists only where a sandbox is in use.
// Its administrator gets each request before the customer decides, and is told of each ending.
package foobar

import (
	"context"
	"embed"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Definition holds the region's provider.
//
//go:embed foo-bar.yaml
var Definition embed.FS

const pointField = "meteringPointId"

// Region implements permission.Region, Sender, Terminator and AccountReader.
type Region struct{ invoker *invoker.Invoker }

// New returns the region.
func New(inv *invoker.Invoker) *Region { return &Region{invoker: inv} }

var info = permission.RegionInfo{
	ID: "foo-bar", Countries: []string{"DE"}, Zone: "UTC",
	EarliestStart: calendar.Period{Years: -2}, LatestEnd: calendar.Period{Years: 2},
	Granularities: map[meter.EnergyType][]meter.Resolution{meter.Electricity: {meter.PT15M}, meter.NaturalGas: {meter.PT1H}},
	Fields:        []connection.Field{{Name: pointField, Label: "Metering point", Pattern: `\d{8}`, Help: "The eight digits on your bill."}},
	SeveralNeeds:  true, TerminateFulfilled: true, PollHour: 6, LongestFetch: 31 * 24 * time.Hour,
}

// Info says what the region can deliver.
func (*Region) Info() permission.RegionInfo { return info }

// call makes a call about one request, and tells a revocation from other refusals.
func (r *Region) call(ctx context.Context, a permission.Access, req invoker.Request, read func(body []byte) error) error {
	req.Subject, req.Path = a.Permission.ID, append([]string{"requests", a.Permission.ID.String()}, req.Path...)
	req.Header = http.Header{"Content-Type": {"application/json"}}
	req.Read = func(reply invoker.Reply) error { return read(reply.Body) }
	err := r.invoker.Do(ctx, a.Target, req)
	if connection.FailureOf(err).Status == http.StatusGone {
		return permission.ErrRevoked
	}
	return err
}

func ignore([]byte) error { return nil }

// Send hands the request to the administrator.
func (r *Region) Send(ctx context.Context, a permission.Access) error {
	body, err := json.Marshal(map[string]string{
		"meteringPoint": a.Input.Values[pointField], "state": a.Input.State, "callback": a.CallbackURL,
		"kind":  map[permission.NeedType]string{permission.HistoricalData: "readings", permission.AccountData: "account"}[a.Permission.Type],
		"start": string(a.Permission.FirstDay), "end": string(a.Permission.LastDay),
	})
	if err == nil {
		err = r.call(ctx, a, invoker.Request{Operation: "send request", Method: http.MethodPut, Body: body}, ignore)
	}
	if connection.FailureOf(err).Status == http.StatusUnprocessableEntity {
		return fault.New(fault.Invalid, "The utility does not know this metering point.")
	}
	return err
}

// AuthorizeURL returns the administrator's portal.
func (*Region) AuthorizeURL(a permission.Access) (*url.URL, error) {
	return a.AuthorizeURL(url.Values{"state": {a.Input.State}})
}

// ReadAnswer reads the portal's callback.
func (*Region) ReadAnswer(query url.Values) (permission.Status, string) {
	switch query.Get("error") {
	case "":
		return permission.Accepted, ""
	case "rejected":
		return permission.Rejected, ""
	}
	return permission.Invalid, "The utility answered with an error."
}

// Confirm asks the administrator whether the customer really accepted.
func (r *Region) Confirm(ctx context.Context, a permission.Access, _ url.Values) (permission.Grant, error) {
	var request struct{ Status string }
	err := r.call(ctx, a, invoker.Request{Operation: "confirm consent"}, func(body []byte) error { return json.Unmarshal(body, &request) })
	switch {
	case err != nil, request.Status == "accepted":
		return permission.Grant{}, err
	case request.Status == "pending":
		return permission.Grant{}, permission.ErrUndecided
	}
	return permission.Grant{}, fault.New(fault.Invalid, "The utility did not confirm the consent.")
}

// Terminate ends the request at the administrator.
func (r *Region) Terminate(ctx context.Context, a permission.Access) error {
	gone := func(reply invoker.Reply) bool { return reply.Status == http.StatusNotFound }
	return r.call(ctx, a, invoker.Request{Operation: "end request", Method: http.MethodDelete, Accepts: gone}, ignore)
}
