package datadis

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// graceDays is how long access outlasts the consent's last day and the time to answer, as data comes late.
const graceDays = 10

// Send asks the customer, through Datadis, for access from today on.
func (r *Region) Send(ctx context.Context, a permission.Access) error {
	if ownSupply(a) {
		return nil
	}
	type point struct {
		CUPS  string `json:"cups"`
		Start int64  `json:"startDate"`
		End   int64  `json:"endDate"`
	}
	today := calendar.DateOf(a.Now.In(madrid))
	last := min(max(a.Permission.LastDay, calendar.DateOf(a.Deadline.In(madrid))).AddDays(graceDays), today.Add(calendar.Period{Years: 2}))
	p := point{cupsOf(a), today.In(madrid).UnixMilli(), last.In(madrid).UnixMilli()}
	body, err := json.Marshal(struct {
		Mode   string  `json:"mode"`
		NIF    string  `json:"nifSolicitante"`
		Start  int64   `json:"startDatePull"`
		End    int64   `json:"endDatePull"`
		Points []point `json:"cups"`
	}{"PULL", nifOf(a), p.Start, p.End, []point{p}})
	if err != nil {
		return err
	}
	var answer struct{ Response string }
	req := request(a, "send request", "", nil)
	req.Method, req.URL, req.Body, req.Header = http.MethodPost, "request", body, http.Header{"Content-Type": {"application/json"}}
	req.Read = func(reply invoker.Reply) error { return json.Unmarshal(reply.Body, &answer) }
	if err := r.invoker.Do(ctx, a.Target, req); err != nil {
		return err
	}
	switch strings.ToLower(answer.Response) {
	case "ok":
		return nil
	case "nonif":
		return fault.New(fault.Invalid, "Datadis has no account for this DNI, NIE or CIF. Register at datadis.es, and then try again.")
	}
	return fault.New(fault.Invalid, "Datadis did not take the request. Check that the CUPS belongs to this DNI, NIE or CIF.")
}

// AuthorizeURL returns where the customer signs in at Datadis.
func (*Region) AuthorizeURL(a permission.Access) (*url.URL, error) {
	return a.Target.URL(connection.AuthorizeURL)
}

// ReadAnswer finds no answer: Datadis has no callback.
func (*Region) ReadAnswer(url.Values) (permission.Status, string) { return "", "" }

// The statuses of an authorization that matter.
const (
	inForce  = "VIGENTE"
	rejected = "RECHAZADA"
	expired  = "EXPIRADA"
)

type authorization struct {
	ID     int64
	Owner  string `json:"ownerDocument"`
	CUPS   string
	Status string
	Start  string `json:"validityDateStart"`
}

// longAgo dates an access of unknown age, which must not pass for an answer to the request.
var longAgo = time.Unix(0, 0)

// since returns the start of the day on which it began.
func (z authorization) since() time.Time {
	if day := calendar.Date(z.Start[:min(len(z.Start), len(time.DateOnly))]); day.Valid() {
		return day.In(madrid)
	}
	return longAgo
}

// authorizations returns the newest authorization for the customer's supply, and the newest that is in force. Either may be zero.
func (r *Region) authorizations(ctx context.Context, a permission.Access) (newest, live authorization, err error) {
	if ownSupply(a) {
		live.Status = inForce
		return live, live, nil
	}
	l, err := r.get(ctx, a, request(a, "list authorizations", "list-authorization", url.Values{"ownerNif": {nifOf(a)}}), "response")
	var all []authorization
	for _, row := range l.rows {
		var z authorization
		if json.Unmarshal(row, &z) == nil && tidy(z.Owner) == nifOf(a) && pointOf(z.CUPS) == pointOf(cupsOf(a)) {
			z.Status = tidy(z.Status)
			all = append(all, z)
		}
	}
	slices.SortFunc(all, func(x, y authorization) int { return cmp.Compare(x.ID, y.ID) })
	for _, newest = range all {
		if newest.Status == inForce {
			live = newest
		}
	}
	return newest, live, err
}

// Confirm looks for the customer's answer, and then for their supply.
func (r *Region) Confirm(ctx context.Context, a permission.Access, _ url.Values) (permission.Grant, error) {
	newest, live, err := r.authorizations(ctx, a)
	switch asked := calendar.DateOf(a.Permission.CreatedAt.In(madrid)).In(madrid); {
	case err != nil:
		return permission.Grant{}, err
	case newest.Status == rejected && !newest.since().Before(asked):
		return permission.Grant{}, permission.ErrDeclined
	case live.Status == "":
		return permission.Grant{}, permission.ErrUndecided
	}
	s, err := r.supply(ctx, a)
	switch {
	case err != nil && connection.FailureOf(err).Code != notAuthorized:
		return permission.Grant{}, err
	case s.CUPS == "" && !ownSupply(a) && !a.Permission.Progress.Undecided:
		// The consent stood at the first look. Called undecided, it would later pass for an answer to this request.
		return permission.Grant{}, &connection.Failure{Message: "Datadis does not list this supply yet", Temporary: true, Personal: true}
	case s.CUPS == "": // the list is empty while a distributor is down
		return permission.Grant{}, permission.ErrUndecided
	}
	return permission.Grant{MeteringPoint: pointOf(s.CUPS), Since: live.since(), Values: s.values()}, nil
}

// ended returns why the consent is gone, or nil if it stands.
func (r *Region) ended(ctx context.Context, a permission.Access) error {
	newest, live, err := r.authorizations(ctx, a)
	switch {
	case err != nil, live.Status != "":
		return err
	case newest.Status == expired:
		return permission.ErrAccessLost
	}
	return permission.ErrRevoked
}

// judge has the list of authorizations confirm a refusal, which a distributor also gives for a CUPS that it spells otherwise.
func (r *Region) judge(ctx context.Context, a permission.Access, err error) error {
	if connection.FailureOf(err).Code != notAuthorized {
		return err
	}
	return cmp.Or(r.ended(ctx, a), err)
}
