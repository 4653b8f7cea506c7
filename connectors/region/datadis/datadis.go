// Package datadis is the region es-datadis: Spain, through the distributors' joint platform.
// We send a request, the customer accepts it in their Datadis account, and we poll for the answer.
package datadis

import (
	"bytes"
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
	"github.com/busbar-energy/busbar/internal/jsonsize"
)

// Definition holds the region's provider.
//
//go:embed es-datadis.yaml
var Definition embed.FS

const (
	zoneName   = "Europe/Madrid"
	dateLayout = "2006/01/02"
)

var madrid = calendar.ZoneOrUTC(zoneName)

// Region implements permission.Region, Validator, Sender and AccountReader.
type Region struct{ invoker *invoker.Invoker }

// New returns the region.
func New(inv *invoker.Invoker) *Region { return &Region{invoker: inv} }

var info = permission.RegionInfo{
	ID: "es-datadis", Countries: []string{"ES"}, Zone: zoneName, MeteringPoints: 30_234_170,
	EarliestStart: calendar.Period{Months: -24}, LatestEnd: calendar.Period{Months: 24, Days: -1},
	Granularities: map[meter.EnergyType][]meter.Resolution{meter.Electricity: {meter.PT15M, meter.PT1H}},
	Fields: []connection.Field{
		{Name: nifField, Label: "DNI, NIE or CIF", Help: "Of the contract's holder, as used to sign in at Datadis."},
		{Name: cupsField, Label: "CUPS", Help: "On your electricity bill. It begins with ES."},
	},
	Guidance: []string{
		"You need a free account at datadis.es, in the name of the contract's holder.",
		"Enter your DNI, NIE or CIF and your CUPS here. We then send a request to Datadis.",
		"Sign in at Datadis and accept each of our requests under your authorizations.",
	},
	SeveralNeeds: true, Unprompted: true, SharedAccess: true, PollHour: 17, LongestFetch: 31 * 24 * time.Hour,
}

// Info says what the region can deliver.
func (*Region) Info() permission.RegionInfo { return info }

// notAuthorized is the Code of a failure that says that there is no consent.
const notAuthorized = "not authorized"

// request returns a call about a permission's customer. Queries and bodies name them, and so stay out of the log.
func request(a permission.Access, operation, path string, query url.Values) invoker.Request {
	return invoker.Request{
		Operation: operation, Path: connection.Segments(path), Query: query,
		Subject: a.Permission.ID, AsClient: true, Signed: true, Bodiless: true, Explain: explain,
	}
}

func says(reply invoker.Reply, status int, text string) bool {
	return reply.Status == status && bytes.Contains(bytes.ToLower(reply.Body), []byte(text))
}

func explain(reply invoker.Reply, f *connection.Failure) {
	switch {
	case says(reply, http.StatusBadRequest, "no se encuentra autorizado"), says(reply, http.StatusForbidden, "no authorized supplies"):
		f.Message, f.Code = "Datadis says that this supply is not authorized", notAuthorized
	case says(reply, http.StatusBadRequest, "fechas incorrectas"):
		f.Message = "Datadis refuses these dates (HTTP 400)"
	case reply.Status == http.StatusForbidden:
		f.Message, f.Personal = "Datadis blocks this client or does not know the path; check the connection's user agent (HTTP 403)", false
	}
}

// ownSupply reports whether the customer is the holder of our own account, who needs no consent.
func ownSupply(a permission.Access) bool {
	return nifOf(a) == tidy(a.Target.Value(connection.UsernameField))
}

// onBehalf adds the customer to a query. Datadis refuses that for the account's own supplies.
func onBehalf(a permission.Access, query url.Values) url.Values {
	if !ownSupply(a) {
		query.Set("authorizedNif", nifOf(a))
	}
	return query
}

// list is the rows of a reply.
type list struct {
	rows []json.RawMessage
	// partial says that a distributor failed, so that rows may be missing.
	partial bool
}

// readList reads a bare array (v1), or the one under a key of an envelope (v2).
func readList(body []byte, key string) (l list, err error) {
	if err := jsonsize.Check(body); err != nil {
		return l, err
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if !bytes.HasPrefix(body, []byte("{")) {
		if err := json.Unmarshal(body, &l.rows); err != nil {
			return l, fault.New(fault.Invalid, "it is not a JSON reply from Datadis: %v", err)
		}
		return l, nil
	}
	var envelope map[string]json.RawMessage
	if err := json.Unmarshal(body, &envelope); err != nil {
		return l, fault.New(fault.Invalid, "it is not valid JSON: %v", err)
	}
	var failures []json.RawMessage
	l.partial = json.Unmarshal(envelope["distributorError"], &failures) == nil && len(failures) > 0
	if json.Unmarshal(envelope[key], &l.rows) != nil && !l.partial {
		return l, fault.New(fault.Invalid, "it has no list called %s", key)
	}
	return l, nil
}

// into returns a Read that fills l.
func (l *list) into(key string) func(invoker.Reply) error {
	return func(reply invoker.Reply) (err error) {
		if reply.Status == http.StatusNotFound {
			return nil
		}
		if err = invoker.NoData(reply.Body); err == nil {
			*l, err = readList(reply.Body, key)
		}
		return err
	}
}

// get makes a call that Datadis does not ration.
func (r *Region) get(ctx context.Context, a permission.Access, req invoker.Request, key string) (l list, err error) {
	req.Read = l.into(key)
	req.Accepts = func(reply invoker.Reply) bool { return says(reply, http.StatusNotFound, "no supplies") }
	err = r.invoker.Do(ctx, a.Target, req)
	return l, err
}

// text is a JSON string or number: distributors differ on which they send.
type text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *text) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*t = text(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}
