package enedis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	longestConsent = 3 * 365 // days
	// lateDays keeps a consent open for as long as its last readings are waited for.
	lateDays = 8
)

var (
	prmPattern = regexp.MustCompile(`^\d{14}$`)
	liveStates = []string{"ACTIF", "DEMANDE"}
)

// AuthorizeURL returns Enedis's consent page, which leads back to the application's one registered address.
func (*Region) AuthorizeURL(a permission.Access) (*url.URL, error) {
	u, err := a.Target.URL(connection.AuthorizeURL)
	if err != nil {
		return nil, err
	}
	days := lateDays
	if last := a.Permission.LastDay; last > today(a) {
		days += int(last.In(time.UTC).Sub(today(a).In(time.UTC)).Hours() / 24)
	}
	u.RawQuery = url.Values{
		"client_id": {a.Target.Value(connection.ClientIDField)}, "response_type": {"code"},
		"state": {a.Input.State}, "duration": {fmt.Sprintf("P%dD", min(days, longestConsent))},
	}.Encode()
	return u, nil
}

// ReadAnswer reads the callback.
func (*Region) ReadAnswer(query url.Values) (permission.Status, string) {
	switch {
	case query.Get("error") == "access_denied":
		return permission.Rejected, ""
	case query.Get("error") != "":
		return permission.Invalid, "The utility answered with an error."
	case query.Get("autorisation_id") != "":
		return permission.Accepted, ""
	}
	return "", ""
}

// service is one kind of data that a holder shares for one metering point.
type service struct {
	Point         string `json:"pointId"`
	State         string `json:"etatCode"`
	Since         string `json:"dateDebut"`
	Consumption   bool   `json:"soutirage"`
	Production    bool   `json:"injection"`
	Authorisation struct {
		ID json.Number `json:"autorisationId"`
	} `json:"autorisation"`
}

// day is when the service began; empty if that is not told.
func (s service) day() calendar.Date {
	if day := calendar.Date(s.Since[:min(len(s.Since), len(time.DateOnly))]); day.Valid() {
		return day
	}
	return ""
}

// services returns the live services of an authorisation, and whether the reply held and told all there are.
func (r *Region) services(ctx context.Context, a permission.Access, id string) (live []service, complete bool, err error) {
	body, err := json.Marshal(struct {
		ID     json.Number `json:"autorisationId"`
		Count  bool        `json:"comptage"`
		States []string    `json:"etatCode"`
		Type   string      `json:"serviceType"`
	}{json.Number(id), false, liveStates, "ACCES"})
	if err != nil {
		return nil, false, err
	}
	err = r.call(ctx, a, invoker.Request{
		Operation: "list services", Method: http.MethodPost, Path: []string{"subscribed_services", "v1"},
		Header: http.Header{"Content-Type": {"application/json"}}, Body: body,
		Read: func(reply invoker.Reply) (err error) {
			live, complete, err = readServices(reply.Body, id)
			return err
		},
	})
	return live, complete, err
}

func readServices(body []byte, id string) (live []service, complete bool, err error) {
	var reply struct {
		Total *int              `json:"nbTotalServices"`
		Rows  []json.RawMessage `json:"serviceSouscrit"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, false, err
	}
	complete = reply.Total != nil && *reply.Total <= len(reply.Rows)
	for _, row := range reply.Rows {
		var s service
		if json.Unmarshal(row, &s) != nil || !prmPattern.MatchString(s.Point) {
			complete = false
		} else if owner := s.Authorisation.ID.String(); slices.Contains(liveStates, s.State) && (owner == "" || owner == id) {
			live = append(live, s)
		}
	}
	return live, complete, nil
}

// Confirm asks Enedis which metering point was shared. The callback is unsigned, so nothing else in it counts.
func (r *Region) Confirm(ctx context.Context, a permission.Access, query url.Values) (permission.Grant, error) {
	if query == nil {
		return r.confirmImport(ctx, a)
	}
	number, err := strconv.ParseUint(query.Get("autorisation_id"), 10, 63)
	if err != nil {
		return permission.Grant{}, fault.New(fault.Invalid, "The utility did not confirm the consent.")
	}
	id := strconv.FormatUint(number, 10)
	services, _, err := r.services(ctx, a, id)
	if err != nil {
		return permission.Grant{}, err
	}
	if len(services) == 0 {
		return permission.Grant{}, &connection.Failure{Message: "Enedis lists no meter for this consent yet", Temporary: true, Personal: true}
	}
	return grantOf(services, id)
}

// grantOf picks the metering point that was shared last: all consents of one holder have the same authorisation.
func grantOf(services []service, id string) (permission.Grant, error) {
	newest := slices.MaxFunc(services, func(a, b service) int { return strings.Compare(string(a.day()), string(b.day())) })
	since, consumes, produces := newest.day(), false, false
	for _, s := range services {
		if s.Point == newest.Point {
			since, consumes, produces = min(since, s.day()), consumes || s.Consumption, produces || s.Production
		} else if s.day() == newest.day() {
			return permission.Grant{}, fault.New(fault.Invalid, "Several meters were shared on the same day, and Enedis does not say which one is meant. Withdraw this one at Enedis and share it again tomorrow.")
		}
	}
	grant := newGrant(newest.Point, consumes, produces)
	grant.Values[authorisationValue] = id
	grant.Since = time.Unix(0, 0) // a consent of unknown age must not pass for an answer to the request
	if since != "" {
		grant.Since = since.In(paris)
	}
	return grant, nil
}

// newGrant rules out a direction only if the other one is known to be there.
func newGrant(point string, consumes, produces bool) permission.Grant {
	values := connection.Values{pointValue: point}
	if consumes && !produces {
		values[production.absentValue()] = yes
	} else if produces && !consumes {
		values[consumption.absentValue()] = yes
	}
	return permission.Grant{MeteringPoint: point, Values: values}
}

// confirmImport checks a consent that was given elsewhere, by reading the contracts that it opens.
func (r *Region) confirmImport(ctx context.Context, a permission.Access) (permission.Grant, error) {
	point := strings.Join(strings.Fields(a.Input.Values[pointValue]), "")
	if !prmPattern.MatchString(point) {
		return permission.Grant{}, fault.OnField(fault.Invalid, pointValue, "must be the 14 digits of a PRM, with any leading zero")
	}
	contracts, err := r.contracts(ctx, a, point)
	if f := connection.FailureOf(err); errors.Is(err, permission.ErrRevoked) || (f.Personal && !f.Temporary && f.Status/100 == 4) || (err == nil && len(contracts) == 0) {
		return permission.Grant{}, fault.New(fault.Invalid, "Enedis has no consent of this metering point for the application.")
	} else if err != nil {
		return permission.Grant{}, err
	}
	has := func(f flow) bool {
		return slices.ContainsFunc(contracts, func(c contract) bool { return c.direction() == f.direction })
	}
	return newGrant(point, has(consumption), has(production)), nil
}
