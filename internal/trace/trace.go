// Package trace carries the id that follows one piece of work through its calls and log lines.
package trace

import (
	"context"
	"log/slog"
)

type key struct{}

// With returns a context that carries a trace id.
func With(ctx context.Context, id string) context.Context { return context.WithValue(ctx, key{}, id) }

// Of returns the context's trace id, or "".
func Of(ctx context.Context) string {
	id, _ := ctx.Value(key{}).(string)
	return id
}

// Handler adds the context's trace id to each log line.
type Handler struct{ slog.Handler }

// Handle writes a line.
func (h Handler) Handle(ctx context.Context, line slog.Record) error {
	if id := Of(ctx); id != "" {
		line = line.Clone()
		line.AddAttrs(slog.String("trace", id))
	}
	return h.Handler.Handle(ctx, line)
}

// WithAttrs returns a Handler with more attributes.
func (h Handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return Handler{h.Handler.WithAttrs(attrs)}
}

// WithGroup returns a Handler within a group.
func (h Handler) WithGroup(name string) slog.Handler { return Handler{h.Handler.WithGroup(name)} }
