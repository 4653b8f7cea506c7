package greenbutton

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// blocks are the function blocks that grant interval readings and account details.
var blocks = map[permission.NeedType]string{permission.HistoricalData: "4", permission.AccountData: "51"}

// grace keeps the authorization alive past the last day, for data that comes late.
const grace = 45 * 24 * time.Hour

// AuthorizeURL returns the utility's consent page.
func (*Region) AuthorizeURL(a permission.Access) (*url.URL, error) {
	return invoker.AuthorizeURL(a.Target, a.CallbackURL, cmp.Or(a.Target.Settings["scope"], scope(a)), a.Input.State)
}

// scope asks for no more history, and no longer, than the consent needs.
func scope(a permission.Access) string {
	p, span := a.Permission, a.Permission.Span()
	interval := ""
	if length := p.Granularity.Nominal(); length > 0 && length <= meter.P1D.Nominal() { // a billing period has no fixed length
		interval = fmt.Sprintf(";IntervalDuration=%d", length/time.Second)
	}
	// HistoryLength counts back from the customer's consent, which may come as late as the deadline.
	return fmt.Sprintf("FB=%s%s;HistoryLength=%d;PreferredAuthEndDate=%d", blocks[p.Type], interval,
		max(a.Deadline.Sub(span.From), 0)/time.Second, calendar.Latest(p.CreatedAt, span.To).Add(grace).Unix())
}

// ReadAnswer reads an OAuth 2 callback.
func (*Region) ReadAnswer(query url.Values) (permission.Status, string) {
	switch problem := query.Get("error"); {
	case problem == "access_denied":
		return permission.Rejected, ""
	case problem != "":
		return permission.Invalid, fmt.Sprintf("The utility answered with the error %.60q.", problem)
	case query.Get("code") != "":
		return permission.Accepted, ""
	}
	return "", ""
}

// Confirm trades the code for a token, and checks what was granted: customers can edit the scope.
func (r *Region) Confirm(ctx context.Context, a permission.Access, query url.Values) (permission.Grant, error) {
	token, err := r.token(ctx, a, query)
	grant := permission.Grant{Token: token, Reference: idIn(token.Extra["resourceURI"], "Subscription")}
	switch {
	case invoker.GrantGone(err):
		return grant, fault.New(fault.Invalid, "The utility did not confirm the consent.")
	case err != nil:
		return grant, err
	case !grants(token.Extra["scope"], blocks[a.Permission.Type]):
		return grant, fault.New(fault.Invalid, "The consent at the utility does not include the data that was asked for.")
	case grant.Reference == "":
		return grant, fault.New(fault.Invalid, "The utility named no subscription for the consent.")
	}
	return grant, nil
}

func grants(scope, block string) bool {
	for pair := range strings.SplitSeq(scope, ";") {
		if granted, ok := strings.CutPrefix(strings.TrimSpace(pair), "FB="); ok {
			return slices.Contains(strings.Split(granted, "_"), block)
		}
	}
	return true // RFC 6749, section 5.1: no scope means the one that was asked for
}

// Terminate deletes the authorization. One that the utility does not know, or never named, counts as ended.
func (r *Region) Terminate(ctx context.Context, a permission.Access) error {
	if authorizationPath(a)[1] == "" {
		return nil
	}
	return r.invoker.Do(ctx, a.Target, invoker.Request{
		Operation: "end authorization", Method: http.MethodDelete, Subject: a.Permission.ID, AsClient: true, Path: authorizationPath(a),
		Accepts: func(reply invoker.Reply) bool { return reply.Status == http.StatusNotFound },
		Read:    func(invoker.Reply) error { return nil },
	})
}

// idIn returns the id that follows a resource's name in a URI. Only ids are
// taken from a utility's URIs: tokens go to the configured host alone.
func idIn(uri, resource string) string {
	_, rest, _ := strings.Cut(uri, "/"+resource+"/")
	id, _ := url.PathUnescape(rest[:strings.IndexAny(rest+"/", "/?#")]) // "" if it is malformed
	return id
}
