package web

import "context"

type serverInContext struct{}

// ServerContext returns the base context of requests to a server that shuts down when ctx ends. It does not end with it.
func ServerContext(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), serverInContext{}, ctx)
}

// UntilShutdown returns a request's context that also ends when the server begins to shut down. It is for responses that have no end.
func UntilShutdown(request context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(request)
	server, ok := request.Value(serverInContext{}).(context.Context)
	if !ok {
		return ctx, cancel
	}
	stop := context.AfterFunc(server, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
