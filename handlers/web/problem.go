// Package web holds what all handlers share: how errors become statuses, how
// pages are rendered, and how parameters are read.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

var statuses = map[fault.Kind]int{
	fault.Invalid:         http.StatusUnprocessableEntity,
	fault.Unsupported:     http.StatusBadRequest,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.Conflict:        http.StatusConflict,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.Throttled:       http.StatusTooManyRequests,
	fault.Unavailable:     http.StatusServiceUnavailable,
}

// Problem is an error as a user may see it.
type Problem struct {
	Status  int
	Message string
	Fields  []fault.Field
}

// Explain turns an error into a Problem. An internal error is logged, and the user gets only a reference to that line.
func Explain(ctx context.Context, log *slog.Logger, err error) Problem {
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Kind != fault.Internal {
		return Problem{statuses[f.Kind], f.Message, f.Fields}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return Problem{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the request is larger than the limit of %d MiB", tooLarge.Limit>>20)}
	}
	if known, ok := errors.AsType[*echo.HTTPError](err); ok && known.Code < http.StatusInternalServerError {
		return Problem{Status: known.Code, Message: fmt.Sprint(known.Message)}
	}
	if postgres.Unreachable(err) {
		log.WarnContext(ctx, "request turned away", "error", err)
		return Problem{Status: http.StatusServiceUnavailable, Message: "we cannot reach our storage just now; please try again in a moment"}
	}
	reference := secret.NewToken()[:12]
	if ctx.Err() == nil { // otherwise the client has left
		log.ErrorContext(ctx, "request failed", "request", reference, "error", err)
	}
	return Problem{Status: http.StatusInternalServerError, Message: "something went wrong on our side (request " + reference + ")"}
}

// Status returns the HTTP status of a fault; 0 for any other error.
func Status(err error) int { return statuses[fault.KindOf(err)] }
