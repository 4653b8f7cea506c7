package app

import (
	"cmp"
	"context"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/internal/config"
)

// Run does what the App's role asks until ctx ends. Requests under way finish first, as they may wait for a job; then the jobs do.
func (a *App) Run(ctx context.Context, listener net.Listener) error {
	defer a.Invoker.Close()
	group, ctx := errgroup.WithContext(ctx)
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	bound, unbind := context.WithCancel(context.WithoutCancel(ctx))
	start := func(run func()) {
		group.Go(func() error {
			run()
			return nil
		})
	}
	group.Go(func() error {
		defer stopWork()
		return Serve(ctx, listener, a.handler(), a.Log)
	})
	if a.MetricsListener != nil {
		group.Go(func() error { return Serve(working, a.MetricsListener, a.metrics, a.Log) })
	}
	start(func() { a.Operations.Announce(working, string(cmp.Or(a.Role, config.All)), a.Log) })
	start(func() { a.Events.Run(working, a.Log) }) // streams need it too
	if a.Role == config.Web {
		defer unbind()
		start(func() { a.Kafka.Run(working, a.Deliveries, nil) }) // a replay from a page leaves a client to close
		return group.Wait()
	}
	group.Go(func() error {
		defer unbind() // the jobs use the brokers' clients
		return a.Jobs.Run(working)
	})
	start(func() { a.Kafka.Run(bound, a.Deliveries, a.Deliveries.Agents) })
	start(func() { a.Pushes.Run(working) })
	start(func() { a.Pushes.Forward(working) })
	return group.Wait()
}

// handler leaves a worker only the health checks.
func (a *App) handler() http.Handler {
	if a.Role != config.Worker {
		return a.Router
	}
	health := http.NewServeMux()
	health.Handle("GET /healthz", a.Router)
	health.Handle("GET /readyz", a.Router)
	return health
}
