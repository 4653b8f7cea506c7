package invoker

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
)

// Once tells of a query that DoOnce did not make, as the account had made it already.
type Once struct {
	// Again is when it can be made again; zero if it was made now.
	Again time.Time
	// Unanswered says that it had failed, so that there was nothing to Read.
	Unanswered bool
}

// DoOnce is Do for a query that the provider allows an account once in a period. For that long, all who ask the same
// on that account Read the first reply, with no call. An attempt that was turned away at the door does not count.
func (i *Invoker) DoOnce(ctx context.Context, target *connection.Target, req Request, period time.Duration) (once Once, err error) {
	allowance := connection.Allowance{Key: strings.Join(req.Path, "/") + "?" + req.Query.Encode(), Quotas: []connection.Quota{{Calls: 1, Per: period}}}
	stored, read := i.connections.StoredReply(target, allowance), req.Read
	req.Allowances, req.stored = append(slices.Clip(req.Allowances), allowance), &stored
	err = lease.Await(ctx, i.db, "query "+stored.ID.String(), func(ctx context.Context, _ *lease.Lease) error {
		again, err := i.connections.Estimate(ctx, target, []connection.Allowance{allowance}, 1)
		if err != nil {
			return err
		}
		if again.After(i.now()) {
			body, err := stored.Get(ctx)
			if once = (Once{again, fault.KindOf(err) == fault.NotFound}); once.Unanswered {
				return nil
			} else if err != nil {
				return err
			}
			return read(Reply{Status: http.StatusOK, Body: body})
		}
		if err := stored.Release(ctx); err != nil {
			return err
		}
		var body []byte
		req.Read = func(reply Reply) error {
			body = reply.Body
			return read(reply)
		}
		err = i.Do(ctx, target, req)
		if failure, ok := errors.AsType[*connection.Failure](err); ok && !failure.Waiting() && failure.RetryAfter > period/2 {
			failure.RetryAfter = 0 // only this query has to wait, and not the caller's other work
		}
		if err != nil {
			return err
		}
		return stored.Put(context.WithoutCancel(ctx), body)
	})
	return once, err
}

// turnedAway reports whether an attempt ended before the provider looked at its query.
func turnedAway(f *connection.Failure) bool {
	atTheDoor := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusBadGateway, http.StatusServiceUnavailable}
	return f != nil && (f.Unsent || slices.Contains(atTheDoor, f.Status))
}
