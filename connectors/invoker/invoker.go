// Package invoker makes every outbound HTTP call: it authenticates, retries,
// guards the address, bounds time and size, and logs each attempt without its
// secrets. Call it outside any database transaction.
package invoker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	maxAttempts = 3
	firstPause  = 200 * time.Millisecond
	// longestPause is the longest Retry-After that is sat out. A longer one is handed to the caller.
	longestPause = 2 * time.Second
)

// Invoker makes calls.
type Invoker struct {
	// OnCall, if set before the first call, is told of each attempt.
	OnCall func(provider string, call *connection.Call)

	db          *postgres.DB
	connections *connection.Service
	guard       Guard
	clients     *clients
	log         *slog.Logger
	now         func() time.Time
}

// New returns an Invoker.
func New(db *postgres.DB, connections *connection.Service, guard Guard, log *slog.Logger, now func() time.Time) *Invoker {
	return &Invoker{db: db, connections: connections, guard: guard, clients: &clients{guard: guard}, log: log, now: now}
}

// Close drops idle connections.
func (i *Invoker) Close() { i.clients.closeIdle() }

// Request is a call to one of a provider's URLs.
type Request struct {
	Operation string // what the call log calls it
	Method    string // GET if empty
	URL       string // the name of the provider's URL; connection.APIURL if empty
	Path      []string
	Query     url.Values
	Header    http.Header
	Body      []byte
	// TrailingSlash ends the path with a slash.
	TrailingSlash bool
	// Confined follows a redirect only to a path below URL.
	Confined bool
	// StreamUpTo, if set, hands Read a body of up to so many bytes as Reply.Stream, and only its beginning as Reply.Body.
	StreamUpTo int64
	// Allowances are quotas besides the definition's, such as one identical query a day.
	Allowances []connection.Allowance
	// Link, if set, is an address from a reply, and replaces URL, Path and Query. A host that is not the connection's
	// gets a bare GET: no credentials, and none of the definition's headers.
	Link *url.URL
	// Push says that Link is a user's own endpoint, and the body an event. There is one attempt, no redirect is followed,
	// only the reply's status and headers count, and the log keeps neither body and of the address only its host.
	Push bool
	// Signed keeps the query out of the log, and Private the body of a successful reply.
	Signed, Private bool
	// Bodiless keeps both bodies out of the log.
	Bodiless bool
	// Subject is the permission whose token authorises the call. The request's body and that of a successful reply are then not logged.
	Subject uuid.UUID
	// AsClient authorises a call about a Subject with the connection's own token instead.
	AsClient bool
	// Bearer, if set, authorises the call instead: a customer's own token, or one that is not stored yet.
	Bearer string
	// Renew, if set, has the Subject's token authorise the call whatever the scheme, and trades it for a fresh one, which is stored.
	Renew func(context.Context, connection.Token) (connection.Token, error)
	// Read takes a 2xx reply. Its error fails the call; a *connection.Failure can ask for a retry.
	Read func(Reply) error
	// Accepts, if set, has Read take some other replies too.
	Accepts func(Reply) bool
	// Explain, if set, can improve the failure of a reply that is not accepted, from what its body says.
	Explain func(Reply, *connection.Failure)

	// forToken marks a call to the token endpoint, which carries client credentials and has no body logged.
	forToken bool
	foreign  bool
	stored   *connection.StoredReply // set by DoOnce
}

// Reply is a provider's whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	URL    *url.URL  // where it came from; it can hold secrets
	CallID uuid.UUID // its row in the call log
	Stream io.Reader // all of a streamed body, until Read returns

	download *download
}

// Do makes the call, with up to three attempts. Unless ctx ended or the database failed, its error is a *connection.Failure.
// Without quota, no call is made and the failure is Waiting.
func (i *Invoker) Do(ctx context.Context, target *connection.Target, req Request) error {
	req.Method, req.URL = cmp.Or(req.Method, http.MethodGet), cmp.Or(req.URL, connection.APIURL)
	if req.foreign = req.Link != nil && !req.Push && !target.Owns(req.Link); req.foreign {
		req.Method, req.Header, req.Body = http.MethodGet, nil, nil
	}
	if why := target.Barred(); why != "" {
		return i.skip(ctx, target, req, why)
	}
	var refused string // the access token that drew a 401
	var last *connection.Failure
	for attempt := 1; ; attempt++ {
		auth, err := i.authenticate(ctx, target, req, refused)
		if err != nil {
			return err
		}
		if target.Wanted != nil {
			if wanted, err := target.Wanted(ctx); err != nil {
				return err
			} else if !wanted {
				return i.skip(ctx, target, req, "the permission has moved on")
			}
		}
		count := &tally{connections: i.connections, target: target, req: req}
		count.answered, err = i.connections.Reserve(ctx, target, allowances(target, req))
		if wait := connection.FailureOf(err); wait.Waiting() && last != nil { // a call that keeps failing must not pass for waiting
			last.Temporary, last.RetryAfter = true, wait.RetryAfter
			return last
		} else if err != nil {
			return err
		}
		call := i.newCall(target, req, attempt)
		failure := i.attempt(context.WithValue(ctx, tallyKey{}, count), target, req, auth, call)
		last = failure
		if err := count.answered(context.WithoutCancel(ctx)); err != nil {
			i.log.WarnContext(ctx, "a call counts against its quota for longer than it need", "error", err)
		}
		if req.stored != nil && turnedAway(failure) {
			if err := req.stored.Release(context.WithoutCancel(ctx)); err != nil {
				return err
			}
		}

		var pause time.Duration
		again := failure != nil && !req.Push && attempt < maxAttempts && ctx.Err() == nil
		if again && (failure.Status == http.StatusUnauthorized || failure.StaleToken) && auth.token != "" && refused == "" {
			refused = auth.token
		} else if again {
			pause = max(failure.RetryAfter, firstPause<<(attempt-1)+rand.N(firstPause)) //nolint:gosec // jitter
			again = failure.Temporary && failure.RetryAfter <= longestPause && i.canRetry(ctx, target, req, failure, pause)
		}
		if err := i.record(ctx, target, call, failure, again); err != nil {
			return err
		}
		if failure == nil {
			return nil
		}
		if !again {
			return failure
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (i *Invoker) newCall(target *connection.Target, req Request, attempt int) *connection.Call {
	return &connection.Call{
		ID: postgres.NewID(), TenantID: target.TenantID, ConnectionID: target.ID, Subject: req.Subject,
		Operation: req.Operation, Method: req.Method, Attempt: attempt, StartedAt: i.now(),
	}
}

func (i *Invoker) count(target *connection.Target, call *connection.Call) {
	if i.OnCall != nil {
		i.OnCall(target.ProviderID, call)
	}
}

func (i *Invoker) skip(ctx context.Context, target *connection.Target, req Request, why string) error {
	call := i.newCall(target, req, 1)
	call.Outcome, call.Cause = connection.Skipped, why
	i.count(target, call)
	err := i.connections.Record(ctx, call)
	if err == nil && target.Enabled && why == target.Barred() {
		err = i.connections.SetHealth(ctx, target, why)
	}
	if err != nil {
		return err
	}
	return &connection.Failure{Message: why}
}

// record logs an attempt, even one that was cut off, and lets a final one decide the connection's health.
func (i *Invoker) record(ctx context.Context, target *connection.Target, call *connection.Call, failure *connection.Failure, again bool) error {
	stopping := errors.Is(ctx.Err(), context.Canceled)
	call.Outcome = connection.Succeeded
	if failure != nil {
		call.Outcome, call.Cause = connection.Failed, failure.Message
	}
	if again {
		call.Outcome = connection.Retried
	}
	i.count(target, call)
	// An error here would throw the reply away.
	err := postgres.Persist(ctx, func(ctx context.Context) error { return i.connections.Record(ctx, call) })
	if err != nil || again || stopping {
		return err
	}
	if failure != nil {
		i.log.ErrorContext(ctx, "call to an external provider failed after retries were exhausted",
			"provider", target.ProviderID, "connection", target.ID, "operation", call.Operation, "attempts", call.Attempt, "cause", call.Cause)
	}
	if target.InRun || (failure != nil && failure.Personal) {
		return nil
	}
	return postgres.Persist(ctx, func(ctx context.Context) error { return i.connections.SetHealth(ctx, target, call.Cause) })
}
