package invoker

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
)

// unanswered puts into plain words why no whole reply came.
func unanswered(err error, p connection.Provider) *connection.Failure {
	if failure, ok := errors.AsType[*connection.Failure](err); ok {
		return failure
	}
	if blocked, ok := errors.AsType[*blockedError](err); ok {
		return &connection.Failure{Message: blocked.Error()}
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &connection.Failure{Message: "the provider's certificate is not trusted: " + untrusted.Err.Error()}
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return &connection.Failure{Message: "the provider refused the TLS connection; check the client certificate (" + alert.Err.Error() + ")"}
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the wrapper repeats the URL
	}
	message := "the provider cannot be reached: " + err.Error()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		message = fmt.Sprintf("the provider did not answer within %s", p.Timeout)
	case errors.Is(err, context.Canceled):
		message = "the call was broken off"
	case errors.Is(err, io.ErrUnexpectedEOF):
		message = "the reply was cut short"
	}
	op, ok := errors.AsType[*net.OpError](err)
	return &connection.Failure{Message: message, Temporary: true, Unsent: ok && op.Op == "dial"}
}

// refused puts a reply other than 2xx into plain words.
func (i *Invoker) refused(req Request, reply Reply, customersToken bool) *connection.Failure {
	f := &connection.Failure{RetryAfter: i.RetryAfter(reply)}
	if req.forToken {
		var body struct{ Error string }
		_ = json.Unmarshal(reply.Body, &body) // an error page has no code
		f.Code = body.Error
	}
	status := reply.Status
	switch {
	case status == http.StatusTooManyRequests:
		f.Message, f.Temporary = "the provider asks for fewer calls", true
	case status >= 500, status == http.StatusRequestTimeout:
		f.Message, f.Temporary = "the provider has an outage", true
	case status < 400:
		f.Message = "the provider redirects to " + reply.Header.Get("Location") + "; check the connection's URL"
	case req.foreign:
		f.Message = "the host of the provider's link refused it; the link may have expired"
	case req.Subject != uuid.Nil && (f.Code == invalidGrant || (!req.forToken && (customersToken || status != http.StatusUnauthorized))):
		f.Message, f.Personal = "the provider refused this for the customer", true
	case status == http.StatusUnauthorized, status == http.StatusForbidden, req.forToken:
		f.Message = "the provider refused the credentials; they may be wrong or have expired"
	default:
		f.Message = "the provider refused the request"
	}
	detail := "HTTP " + strconv.Itoa(status)
	if f.Code != "" {
		detail += ", " + f.Code
	}
	f.Message += " (" + detail + ")"
	return f
}

// RetryAfter returns how long a reply asks us to wait; 0 if it does not say.
func (i *Invoker) RetryAfter(reply Reply) time.Duration {
	value := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, 0)
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(at.Sub(i.now()), 0)
	}
	return 0
}

// NoData returns why a body that should hold data does not: it is empty, or a web page. Otherwise it returns nil.
func NoData(body []byte) error {
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return fault.New(fault.Invalid, "it is empty")
	case strings.HasPrefix(http.DetectContentType(body), "text/html"):
		return &connection.Failure{Message: "the provider sent a web page instead of data, as in an outage", Temporary: true}
	}
	return nil
}
