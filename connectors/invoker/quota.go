package invoker

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
)

// allowances returns all that a request counts against. Another host's link counts against nothing.
func allowances(target *connection.Target, req Request) []connection.Allowance {
	if req.foreign {
		return nil
	}
	return slices.Concat(target.Provider.Allowances(req.Path), req.Allowances)
}

// Estimate returns when the last of n more requests like this one can be made.
func (i *Invoker) Estimate(ctx context.Context, target *connection.Target, req Request, n int) (time.Time, error) {
	return i.connections.Estimate(ctx, target, allowances(target, req), n)
}

// canRetry reports whether there is quota for another attempt after a pause. If not, the failure tells how long to wait.
func (i *Invoker) canRetry(ctx context.Context, target *connection.Target, req Request, failure *connection.Failure, pause time.Duration) bool {
	at, err := i.Estimate(ctx, target, req, 1)
	if wait := at.Sub(i.now()); wait > pause {
		failure.RetryAfter = max(failure.RetryAfter, wait)
		return false
	}
	return err == nil
}

type tallyKey struct{}

// tally counts the requests of one attempt, of which each redirect is another.
type tally struct {
	connections *connection.Service
	target      *connection.Target
	req         Request
	answered    func(context.Context) error // of the latest request
}

// redirect counts a request to where a redirect leads. Without quota the attempt fails rather than waits:
// it would start over, and under a quota that is too small for all its requests never end.
func (t *tally) redirect(ctx context.Context, to *url.URL) error {
	_ = t.answered(ctx) // failing that, the request counts a little longer
	next := Request{foreign: t.req.foreign}
	if base, err := t.target.URL(t.req.URL); err == nil {
		root, path := connection.Segments(base.Path), connection.Segments(to.Path)
		if len(path) >= len(root) && slices.Equal(path[:len(root)], root) {
			next.Path = path[len(root):]
		}
	}
	for {
		answered, err := t.connections.Reserve(ctx, t.target, allowances(t.target, next))
		wait := connection.FailureOf(err)
		switch {
		case err == nil:
			t.answered = answered
			return nil
		case !wait.Waiting():
			return &connection.Failure{Message: "a redirect could not be counted against the quota", Temporary: true, Personal: true}
		case wait.RetryAfter > longestPause:
			return &connection.Failure{Message: "a redirect was not followed, as " + wait.Message, Temporary: true, RetryAfter: wait.RetryAfter, Personal: true}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait.RetryAfter):
		}
	}
}
