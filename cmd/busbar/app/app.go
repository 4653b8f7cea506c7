// Package app wires the product together, by hand.
package app

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/connectors/dexma"
	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/connectors/market"
	"github.com/busbar-energy/busbar/connectors/rest"
	"github.com/busbar-energy/busbar/connectors/supplier"
	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/operations"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/metrics"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/trace"
	"github.com/busbar-energy/busbar/jobs"
)

// Options are what an App needs from outside.
type Options struct {
	DB  *postgres.DB
	Key *secret.Key
	// PublicURL is where users reach the App, and LocalURL where this machine does. Neither ends in a slash.
	PublicURL, LocalURL string
	Access              config.Access
	// SandboxURL, if set, stands in for every built-in provider.
	SandboxURL   *url.URL
	AllowAddress []string
	// SharedSources connects the installation to the built-in providers that serve all tenants.
	SharedSources     bool
	PermissionTimeout time.Duration
	// Bucket, if set, takes new files in place of PostgreSQL. Buckets reaches it, and those that hold earlier files.
	Bucket      string
	Buckets     file.Buckets
	PushBacklog int
	SMTP        config.SMTP
	// Role is config.All if empty.
	Role           config.Role
	TrustedProxies []config.Network
	// MetricsListener, if set, is where Run serves Prometheus metrics.
	MetricsListener net.Listener
	// Regions come before the built-in ones, and so replace one of the same id.
	Regions []permission.Region
	// Agents run beside the built-in ones. ErrorHandlers are by the alias of their topic.
	Agents           []delivery.Agent
	ErrorHandlers    map[string]delivery.ErrorHandler
	KafkaCustomizers kafka.Customizers
	Log              *slog.Logger
	Now              func() time.Time
}

// App is the whole product. Its fields are for commands and tests; each handler gets only what it needs.
type App struct {
	Options
	Tenants      *tenant.Service
	Activity     *activity.Log
	Events       *event.Log
	Connections  *connection.Service
	Files        *file.Store
	Meters       *meter.Service
	Prices       *price.Service
	Permissions  *permission.Service
	Invoices     *invoice.Service
	Billing      *billing.Service
	Deliveries   *delivery.Service
	Invocations  *invocation.Service
	Pushes       *push.Service
	ReadingFiles *readingfile.Service
	Costs        *cost.Service
	Audits       *audit.Service
	Attention    *attention.Service
	Invoker      *invoker.Invoker
	Kafka        *kafka.Connector
	Jobs         *jobs.Runner
	Router       *echo.Echo
	Operations   *operations.Service

	metrics *metrics.Metrics
}

// New wires an App on a migrated database. It refuses a key that is not the database's.
func New(ctx context.Context, o Options) (*App, error) {
	o.Log = slog.New(trace.Handler{Handler: o.Log.Handler()})
	vault, err := connection.OpenVault(ctx, o.DB, o.Key)
	if err != nil {
		return nil, err
	}
	regions := regionsFor(o.SandboxURL != nil)
	providers, err := connection.NewCatalogue(o.DB, regions.definitions(), slices.Sorted(maps.Keys(PriceDecoders)), o.SandboxURL)
	if err != nil {
		return nil, err
	}
	jobQueue, err := queue.New(o.DB)
	if err != nil {
		return nil, err
	}
	guard := invoker.Guard(o.AllowAddress)
	if o.SandboxURL != nil {
		guard = append(guard, invoker.HostPort(o.SandboxURL))
	}

	a := &App{Options: o, Tenants: tenant.NewService(o.DB, o.Now), Events: event.NewLog(o.DB, o.Now)}
	a.wireAccess()
	a.Connections = connection.NewService(o.DB, jobQueue, providers, vault, a.Events, o.Now)
	a.Invoker = invoker.New(o.DB, a.Connections, guard, o.Log, o.Now)
	a.Meters = meter.NewService(o.DB, a.Events, o.Now)
	a.Prices = price.NewService(o.DB, providers, market.New(a.Invoker, PriceDecoders, o.Now), a.Events, o.Log, o.Now)
	a.Invoices = invoice.NewService(o.DB, a.Events, o.Log, o.Now)
	a.Billing = billing.NewService(o.DB, a.Connections, a.Invoices, supplier.New(a.Invoker, o.Now), InvoiceDecoder, o.Log, o.Now)
	a.Files = file.NewStore(file.Deps{
		DB: o.DB, Queue: jobQueue, Events: a.Events, Bucket: o.Bucket, Buckets: o.Buckets, Ingesters: a.ingesters(), Log: o.Log, Now: o.Now,
	})
	a.ReadingFiles = &readingfile.Service{DB: o.DB, Meters: a.Meters, Files: a.Files, Queue: jobQueue, Log: o.Log, Now: o.Now}
	a.Pushes = push.NewService(push.Deps{
		DB: o.DB, Meters: a.Meters, Connections: a.Connections, Sender: dexma.Sender{Invoker: a.Invoker}, MaxBacklog: o.PushBacklog, Log: o.Log, Now: o.Now,
	})
	a.Costs = cost.NewService(o.DB, a.Meters, a.Prices, a.Events, o.Now)
	a.Audits = audit.NewService(audit.Deps{DB: o.DB, Queue: jobQueue, Events: a.Events, Invoices: a.Invoices, Costs: a.Costs, Prices: a.Prices, Log: o.Log, Now: o.Now})
	a.Permissions = permission.NewService(permission.Deps{
		DB: o.DB, Queue: jobQueue, Events: a.Events, Connections: a.Connections, Meters: a.Meters,
		Regions:   slices.Concat(o.Regions, regions.connect(a.Invoker)),
		PublicURL: o.PublicURL, Timeout: o.PermissionTimeout, Log: o.Log, Now: o.Now,
	})
	a.Meters.OnMerge(a.Permissions.MoveMeter, a.Invoices.MoveMeter, a.Costs.MoveMeter)
	a.Meters.OnDelete(a.Invoices.ReleaseMeter)
	a.Kafka = kafka.New(a.Invoker, o.KafkaCustomizers, func() []delivery.Agent { return a.Deliveries.Agents }, o.Log)
	a.Deliveries = delivery.NewService(delivery.Deps{
		DB: o.DB, Queue: jobQueue, Events: a.Events, Connections: a.Connections,
		Sinks: a.sinks(), Agents: append(kafka.Agents(a.Permissions), o.Agents...), ErrorHandlers: o.ErrorHandlers, Log: o.Log, Now: o.Now,
	})
	a.Invocations = invocation.NewService(invocation.Deps{
		DB: o.DB, Queue: jobQueue, Events: a.Events, Connections: a.Connections, Files: a.Files, Source: rest.Source{Invoker: a.Invoker}, Log: o.Log, Now: o.Now,
	})
	a.Attention = a.attention(jobQueue)
	a.Operations = &operations.Service{DB: o.DB, Now: o.Now}
	a.Router = a.routes()
	a.measure()
	a.Router.IPExtractor = clientAddress(o.TrustedProxies)
	a.Jobs, err = jobs.New(o.DB, jobs.Work{
		Permissions: a.Permissions, Connections: a.Connections, Deliveries: a.Deliveries, Files: a.Files, Invocations: a.Invocations, Run: connection.Drivers(a.driver).Step,
		ReadingFiles: a.ReadingFiles,
		Audits:       a.Audits,
		Attention:    a.Attention,
		Sweeps:       []func(context.Context) error{a.DB.FoldTotals, a.Permissions.Sweep, a.Connections.Sweep, a.Deliveries.Sweep, a.Files.Sweep, a.ReadingFiles.Sweep, a.Invocations.Sweep, a.Audits.Sweep, a.Attention.Sweep},
		Prunes: []func(context.Context) error{
			a.Operations.Prune, a.Permissions.Prune, a.Activity.Prune,
			a.Tenants.Prune, a.Pushes.Prune, a.Connections.Prune, a.Connections.PruneQuotas, a.Deliveries.Prune, a.ReadingFiles.Prune, a.Files.Prune, a.Invocations.Prune, a.PruneEvents,
		},
	}, o.Log)
	if err == nil && o.SharedSources {
		err = a.Connections.ConnectShared(ctx)
	}
	return a, err
}

// PruneEvents removes the events that are past their retention and that no delivery waits for.
func (a *App) PruneEvents(ctx context.Context) error { return a.Events.Prune(ctx, delivery.Awaited) }

// Serve answers HTTP until ctx ends, and then gives requests under way ten seconds. Event streams end at once.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return web.ServerContext(ctx) },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
