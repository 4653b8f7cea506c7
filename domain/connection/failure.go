package connection

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Failure is why a call gave no result. Its message is fit for users and holds no secret.
type Failure struct {
	Message string
	// Temporary says that the same call may work in a moment.
	Temporary bool
	// RetryAfter is how long the provider asked us to wait; 0 if it did not say.
	RetryAfter time.Duration
	// ResumeAt, if set, says that the call was not made for want of quota, and when it can be.
	ResumeAt time.Time
	// Status is the reply's HTTP status; 0 without a reply.
	Status int
	// Code is the error that an OAuth 2 token endpoint named, or that a connector read in a reply.
	Code string
	// StaleToken says that the provider wants a fresh token, as a 401 does.
	StaleToken bool
	// Unreadable says that the reply came, and is broken or too large.
	Unreadable bool
	// Unsent says that no connection to the provider came about.
	Unsent bool
	// Personal says that it concerns one customer, and tells nothing of the connection's health.
	Personal bool
}

func (f *Failure) Error() string { return f.Message }

// Waiting reports whether the work only has to wait for quota, and has not failed.
func (f Failure) Waiting() bool { return !f.ResumeAt.IsZero() } //nolint:recvcheck // FailureOf returns a value

// FailureOf returns the Failure in err's chain, or a zero one.
func FailureOf(err error) Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return *f
	}
	return Failure{}
}

// Explain returns why background work on a record failed, in words for users. An internal error is logged instead.
func Explain(ctx context.Context, log *slog.Logger, record uuid.UUID, err error) Failure {
	failure := FailureOf(err)
	if failure.Message == "" {
		log.ErrorContext(ctx, "background work failed", "record", record, "error", err)
		if failure.Message = err.Error(); fault.KindOf(err) == fault.Internal {
			failure.Message = "an internal error, which is in the server's log"
		}
	}
	failure.Message = fault.Storable(failure.Message)
	return failure
}

// Backoff returns how long work that has failed so many times in a row waits:
// 15 seconds, doubling up to an hour, or longer if the provider asked for it.
func Backoff(failures int, asked time.Duration) time.Duration {
	return max(min(15*time.Second<<min(max(failures-1, 0), 10), time.Hour), min(asked, 24*time.Hour))
}
