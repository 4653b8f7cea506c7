package enedis

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
)

// The refusals that tell how to ask instead.
var (
	errNoData      = errors.New("there are no readings")
	errNoDirection = errors.New("the meter does not measure this direction")
	errTooEarly    = errors.New("the first day is too early")
	errTooLong     = errors.New("the days are too many")
)

var answers = map[string]error{
	"no_data_found": errNoData, "STM-ERR-0000014": errNoData, "STM-ERR-0000020": errNoData,
	"ADAM-DC-0009": errTooEarly, "ADAM-DC-0016": errTooEarly, "ADAM-ERR0123": errTooEarly, "ADAM-ERR0125": errTooEarly,
	"ADAM-ERR0069": errNoDirection, "ADAM-DC-0015": errTooLong,
}

const notSubscribed = "900908"

// codePattern finds the code in any of the gateway's four shapes of error.
var codePattern = regexp.MustCompile(`"(?:error|code)"\s*:\s*"?([\w-]{1,40})`)

func codeOf(reply invoker.Reply) string {
	if match := codePattern.FindSubmatch(reply.Body); match != nil {
		return string(match[1])
	}
	return ""
}

// A step can take several calls and starts over after a wait, so it sits out the quota of one second.
const (
	shortWait = 2 * time.Second
	maxWaits  = 5
)

// call makes a call for a permission with the application's token. Its failures name Enedis's code.
func (r *Region) call(ctx context.Context, a permission.Access, req invoker.Request) error {
	req.Subject, req.AsClient = a.Permission.ID, true
	req.Explain = func(reply invoker.Reply, f *connection.Failure) {
		switch f.Code = codeOf(reply); {
		case f.Code == notSubscribed:
			f.Message, f.Personal = "the application is not subscribed to the API "+req.Path[0]+"; subscribe to it at Enedis (HTTP 403, 900908)", false
		case f.Code != "":
			f.Message = strings.TrimSuffix(f.Message, ")") + ", " + f.Code + ")"
		}
	}
	for waits := 0; ; waits++ {
		err := r.invoker.Do(ctx, a.Target, req)
		wait := connection.FailureOf(err)
		if !wait.Waiting() || wait.RetryAfter > shortWait || waits == maxWaits {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait.RetryAfter):
		}
	}
}

// get asks for a customer's data, and tells an ended consent from the other refusals.
func (r *Region) get(ctx context.Context, a permission.Access, req invoker.Request, read func(body []byte) error) error {
	var answer error
	revoked := strings.Fields(strings.ReplaceAll(a.Target.Value(revokedCodes(a)), ",", " "))
	meaning := func(reply invoker.Reply) error {
		switch code := codeOf(reply); {
		case reply.Status/100 != 4:
			return nil
		case slices.Contains(revoked, code):
			return permission.ErrRevoked
		default:
			return answers[code]
		}
	}
	req.Accepts = func(reply invoker.Reply) bool { return meaning(reply) != nil }
	req.Read = func(reply invoker.Reply) error {
		if answer = meaning(reply); answer != nil {
			return nil
		}
		if err := invoker.NoData(reply.Body); err != nil {
			return err
		}
		return read(reply.Body)
	}
	err := r.call(ctx, a, req)
	if f, id := connection.FailureOf(err), a.Input.Values[authorisationValue]; f.Status == http.StatusForbidden && f.Personal && id != "" {
		// The code is unknown, so only the list of services can tell.
		services, complete, listErr := r.services(ctx, a, id)
		if listErr == nil && complete && !slices.ContainsFunc(services, func(s service) bool { return s.Point == a.Input.Values[pointValue] }) {
			return permission.ErrRevoked
		}
	}
	return cmp.Or(err, answer)
}

func revokedCodes(a permission.Access) connection.Field {
	for _, f := range a.Target.Provider.Fields {
		if f.Name == "revokedCodes" {
			return f
		}
	}
	return connection.Field{}
}
