package eddie

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	eventStream = "text/event-stream"
	heartbeat   = 15 * time.Second
	// writeWait is how long a client may take to accept one document.
	writeWait = time.Minute
)

// stream sends a tenant's events as server-sent events, each with its number as the id. Erased events are left out.
type stream struct {
	events *event.Log
	log    *slog.Logger
	tenant tenant.ID
	filter event.Filter
	// after is the number behind which it begins, unless the request has a Last-Event-ID. Zero replays all.
	after  int64
	kind   cim.Kind
	format cim.Format
	// allowed, if set, is asked at each heartbeat. An error ends the stream.
	allowed func(context.Context) error
}

// serve answers until the client leaves or the server shuts down. It returns an error only if it has sent nothing.
func (s stream) serve(c echo.Context) error {
	if id := c.Request().Header.Get("Last-Event-ID"); id != "" {
		after, err := strconv.ParseUint(id, 10, 63)
		if err != nil {
			return fault.New(fault.Unsupported, "Last-Event-ID: must be the id of an event of this stream")
		}
		s.after = int64(after)
	}
	ctx, cancel := web.UntilShutdown(c.Request().Context())
	defer cancel()
	out := newSender(ctx, c)
	defer out.close()
	c.Response().Header().Set(echo.HeaderContentType, eventStream)
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	c.Response().Header().Set("X-Accel-Buffering", "no")
	c.Response().WriteHeader(http.StatusOK)
	if err := s.follow(ctx, out); ctx.Err() == nil && out.err == nil && fault.KindOf(err) == fault.Internal {
		s.log.ErrorContext(ctx, "an event stream failed", "error", err)
	}
	return nil
}

func (s stream) follow(ctx context.Context, out *sender) error {
	news := s.events.Watch(ctx, s.tenant, s.filter)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	// An id without data is no message, but lets a client resume that has not had one yet.
	err := out.send(fmt.Appendf(nil, "id:%d\n\n", s.after))
	for behind := true; err == nil; {
		if behind {
			var message []byte // an idle stream keeps none
			s.after, err = s.events.Each(ctx, s.tenant, s.filter, s.after, func(e event.Event) (err error) {
				if message, err = s.kind.Append(fmt.Appendf(message[:0], "id:%d\ndata:", e.Number), e, s.format); err != nil {
					return err
				}
				message = append(message, "\n\n"...)
				return out.send(message)
			})
			if behind = false; err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-news:
			behind = true
		case <-beat.C:
			if err = out.send([]byte(":\n\n")); err == nil && s.allowed != nil {
				err = s.allowed(ctx)
			}
		}
	}
	return err
}

// sender writes a long response piece by piece, and gives up on a client that does not read.
type sender struct {
	ctx      context.Context
	response *echo.Response
	control  *http.ResponseController
	close    func()
	err      error // of the write that failed
}

func newSender(ctx context.Context, c echo.Context) *sender {
	control, interrupted := http.NewResponseController(c.Response().Writer), make(chan struct{})
	// A write that is blocked does not notice the end of ctx by itself.
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = control.SetWriteDeadline(time.Now().Add(time.Second))
	})
	return &sender{ctx: ctx, response: c.Response(), control: control, close: func() {
		if !stop() {
			<-interrupted
		}
	}}
}

func (s *sender) write(piece []byte) error {
	_ = s.control.SetWriteDeadline(time.Now().Add(writeWait)) // a connection that is gone fails the write
	if err := s.ctx.Err(); err != nil {
		return err
	}
	_, s.err = s.response.Write(piece)
	return s.err
}

// send writes and flushes.
func (s *sender) send(piece []byte) error {
	if err := s.write(piece); err != nil {
		return err
	}
	s.err = s.control.Flush()
	return s.err
}
