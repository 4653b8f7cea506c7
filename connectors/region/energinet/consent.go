package energinet

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// shortfall is how long before the last day a token may expire. A token lasts
// a year, so even a new one ends a little before a permission for a year.
const shortfall = 7 * 24 * time.Hour

var pointPattern = regexp.MustCompile(`^\d{18}$`)

type claims struct {
	Expires float64 `json:"exp"`
	Type    string  `json:"tokenType"`
}

// readClaims reads a token's payload. Only Energinet can check the signature.
func readClaims(token string) (c claims, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || parts[2] == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return c, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	ok = err == nil && json.Unmarshal(payload, &c) == nil && c.Expires > 0 && c.Expires < 1e11
	return c, ok
}

// unpaste drops what copying adds: spaces, line breaks, invisible marks and quotes.
func unpaste(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark) {
			return -1
		}
		return r
	}, text)
}

// Validate tidies what the customer pasted, and refuses what Eloverblik would.
func (*Region) Validate(values connection.Values, terms permission.Terms, now time.Time) (connection.Values, error) {
	token, point := strings.TrimPrefix(unpaste(values[tokenField]), "Bearer"), unpaste(values[pointField])
	var checks fault.Checks
	checks.Require(pointPattern.MatchString(point), pointField, "must be the 18 digits on your electricity bill")
	problem := tokenProblem(token, terms, now)
	checks.Require(problem == "", tokenField, "%s", problem)
	return connection.Values{tokenField: token, pointField: point}, checks.Err()
}

func tokenProblem(token string, terms permission.Terms, now time.Time) string {
	c, ok := readClaims(token)
	kind, expires := strings.ToLower(c.Type), time.Unix(int64(c.Expires), 0)
	switch {
	case !ok:
		return "is not a whole token; copy all of it from eloverblik.dk"
	case kind != "" && (!strings.Contains(kind, "refresh") || strings.HasPrefix(kind, "thirdparty")):
		return "is the wrong kind of token; create one under data sharing at eloverblik.dk"
	case !expires.After(now):
		return "has expired; create a new one at eloverblik.dk"
	case terms.LastDay.Valid() && expires.Add(shortfall).Before(calendar.Earliest(terms.LastDay.In(terms.Location()), now.AddDate(1, 0, 0))):
		return "expires before the permission ends; create a new one at eloverblik.dk"
	}
	return ""
}

// AuthorizeURL returns nil: the customer has nowhere to go.
func (*Region) AuthorizeURL(permission.Access) (*url.URL, error) { return nil, nil } //nolint:nilnil // as Unprompted allows

// ReadAnswer takes no callback for an answer.
func (*Region) ReadAnswer(url.Values) (permission.Status, string) { return "", "" }

// Confirm proves that the token works and covers the metering point.
func (r *Region) Confirm(ctx context.Context, a permission.Access, _ url.Values) (permission.Grant, error) {
	token, err := r.exchange(ctx, a.Target, a, a.Input.Values[tokenField])
	if err != nil {
		return permission.Grant{}, refusal(err, a.Input.Values[pointField])
	}
	found, _, err := r.details(ctx, a, token.Access)
	if err == nil && found.ID == "" {
		err = failureOf(codeUnknownPoint)
	}
	if err != nil {
		return permission.Grant{}, refusal(err, a.Input.Values[pointField])
	}
	return permission.Grant{
		Token: token, MeteringPoint: a.Input.Values[pointField],
		Values: connection.Values{stepValue: string(found.Step), exportsValue: strings.Join(found.exports(), " ")},
	}, nil
}
