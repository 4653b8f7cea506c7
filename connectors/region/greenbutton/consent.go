package greenbutton

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// intervalBlock is the function block that grants interval readings.
const intervalBlock = "4"

// grace keeps the authorization alive past the last day, for data that comes late.
const grace = 45 * 24 * time.Hour

// AuthorizeURL returns the utility's consent page.
func (*Region) AuthorizeURL(a permission.Access, state string) (*url.URL, error) {
	return invoker.AuthorizeURL(a.Target, a.CallbackURL, cmp.Or(a.Target.Settings["scope"], scope(a)), state)
}

// scope asks for no more history, and no longer, than the consent needs.
func scope(a permission.Access) string {
	p, span := a.Permission, a.Permission.Span()
	interval := ""
	if length := p.Granularity.Nominal(); length <= meter.P1D.Nominal() { // a billing period has no fixed length
		interval = fmt.Sprintf(";IntervalDuration=%d", length/time.Second)
	}
	// HistoryLength counts back from the customer's consent, which may come as late as the deadline.
	return fmt.Sprintf("FB=%s%s;HistoryLength=%d;PreferredAuthEndDate=%d", intervalBlock, interval,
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
func (r *Region) Confirm(ctx context.Context, a permission.Access, query url.Values) (connection.Token, error) {
	token, err := r.invoker.Exchange(ctx, a.Target, a.Permission.ID, query.Get("code"), a.CallbackURL)
	switch {
	case invoker.GrantGone(err):
		return token, fault.New(fault.Invalid, "The utility did not confirm the consent.")
	case err != nil:
		return token, err
	case !grantsIntervals(token.Extra["scope"]):
		return token, fault.New(fault.Invalid, "The consent at the utility does not include meter readings.")
	case idIn(token.Extra["resourceURI"], "Subscription") == "":
		return token, fault.New(fault.Invalid, "The utility named no subscription for the consent.")
	}
	return token, nil
}

func grantsIntervals(scope string) bool {
	for pair := range strings.SplitSeq(scope, ";") {
		if blocks, ok := strings.CutPrefix(strings.TrimSpace(pair), "FB="); ok {
			return slices.Contains(strings.Split(blocks, "_"), intervalBlock)
		}
	}
	return true // RFC 6749, section 5.1: no scope means the one that was asked for
}

// idIn returns the id that follows a resource's name in a URI. Only ids are
// taken from a utility's URIs: tokens go to the configured host alone.
func idIn(uri, resource string) string {
	_, rest, _ := strings.Cut(uri, "/"+resource+"/")
	id, _ := url.PathUnescape(rest[:strings.IndexAny(rest+"/", "/?#")]) // "" if it is malformed
	return id
}
