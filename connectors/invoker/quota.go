package invoker

import (
	"context"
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
