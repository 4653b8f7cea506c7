package energinet

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

// meaning is what an error code says about a permission.
type meaning int

const (
	revoked meaning = iota + 1
	badToken
	badPoint
	unlinked
	badRequest
	tooFine
	noData
	passing
)

const (
	codeSuccess      = "10000"
	codeUnknownPoint = "20008"
	codeUnauthorized = "401" // the HTTP status, which comes without a code
)

var codes = map[string]struct {
	meaning meaning
	text    string
}{
	codeUnauthorized: {revoked, "the token is refused"},
	"10007":          {revoked, "the customer has not agreed to the look-up of their identity"},
	"20012":          {revoked, "access is not authorised"},
	"50002":          {revoked, "the token does not exist"},
	"50005":          {revoked, "the token is deactivated"},
	"50000":          {badToken, "the token is of the wrong kind"},
	"50001":          {badToken, "the token is not valid"},
	"20000":          {badPoint, "the metering point or its access code is wrong"},
	"20001":          {badPoint, "the metering point is blocked"},
	"20003":          {badPoint, "the metering point does not have 18 digits"},
	codeUnknownPoint: {badPoint, "the metering point is unknown"},
	"20009":          {badPoint, "the metering point is part of another"},
	"20013":          {badPoint, "no metering point is valid"},
	"20010":          {unlinked, "the metering point is not linked to the customer's account"},
	"10001":          {badRequest, "the arguments are wrong"},
	"30000":          {badRequest, "the first day is in the future"},
	"30001":          {badRequest, "the first day is after the last"},
	"30002":          {badRequest, "the period is empty"},
	"30003":          {badRequest, "the last day is in the future"},
	"30004":          {badRequest, "a date has the wrong format"},
	"30006":          {badRequest, "access to these days is denied"},
	"30010":          {badRequest, "these days are outside the authorisation"},
	"30012":          {badRequest, "the answer would be too large"},
	"30014":          {badRequest, "the period is too long"},
	"30008":          {tooFine, "there is no data of this granularity"},
	"30007":          {noData, "there is no data"},
	"20011":          {passing, "an unknown error"},
	"30011":          {passing, "an internal error"},
}

func meaningOf(err error) meaning { return codes[connection.FailureOf(err).Code].meaning }

// outcome is how one element of a reply went. A reply of status 200 can hold failures.
type outcome struct {
	Success scalar `json:"success"`
	Code    scalar `json:"errorCode"`
}

func (o outcome) failed() bool {
	return o.Success == "false" || o.Success == "False" || (o.Success == "" && o.Code != "" && o.Code != codeSuccess)
}

// failureOf describes a code in our own words, as Eloverblik's text can hold personal data.
func failureOf(code string) *connection.Failure {
	known := codes[code]
	return &connection.Failure{
		Message: fmt.Sprintf("Eloverblik reports: %s (code %.10s)", cmp.Or(known.text, "an error"), cmp.Or(code, "none")), Code: code,
		Personal: known.meaning != passing, Temporary: known.meaning == passing,
		Unreadable: known.meaning == badRequest || known.meaning == tooFine, // the other days are still asked for
	}
}

var codeInText = regexp.MustCompile(`#(\d{5})\b`)

// explain reads a reply that is not of status 2xx.
func explain(reply invoker.Reply, f *connection.Failure) {
	match := codeInText.FindSubmatch(reply.Body)
	switch {
	case reply.Status == http.StatusTooManyRequests, reply.Status == http.StatusServiceUnavailable:
		f.RetryAfter = cmp.Or(f.RetryAfter, time.Minute)
	case reply.Status == http.StatusUnauthorized:
		*f = *failureOf(codeUnauthorized)
	case match != nil:
		*f = *failureOf(string(match[1]))
	}
}

// refusal turns the failures that the customer can mend into words for the form.
func refusal(err error, point string) error {
	_, plausible := meter.Scheme(point)
	switch m := meaningOf(err); {
	case m == revoked, m == badToken:
		return fault.New(fault.Invalid, "Eloverblik does not accept this token. Create a new one at eloverblik.dk, and copy all of it.")
	case m == badPoint, m == unlinked && !plausible:
		return fault.New(fault.Invalid, "Eloverblik does not give access to this metering point. Compare its 18 digits with your electricity bill.")
	case m == unlinked:
		return fault.New(fault.Invalid, "This metering point is not linked to your account. Add it at eloverblik.dk, and try again.")
	}
	return err
}

// ending turns the failures that end an accepted permission into the errors that say so.
func ending(err error) error {
	switch meaningOf(err) {
	case revoked:
		return permission.ErrRevoked
	case badToken:
		return permission.ErrAccessLost
	case badPoint:
		return fault.New(fault.Unsupported, "%s.", err)
	case noData:
		return nil
	default:
		return err
	}
}
