package faults

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/receiver"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/connectors/webhook"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/postgres/local"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
	"github.com/busbar-energy/busbar/migrations"
)

// site is an installation with one tenant, and the world around it.
type site struct {
	t             *testing.T
	seed, streams uint64
	dir           string
	server        *local.Server
	db            *postgres.DB
	outside       *outside
	broker        *kafkatest.Broker
	balancer      *balancer

	replicas         []*replica
	all, web, worker *replica

	key  string
	need uuid.UUID
	via  map[string]uuid.UUID // connections, by provider
	// setUp is the number of the last event of the set-up, which made the destinations.
	setUp int64
}

func newSite(t *testing.T, seed uint64) *site {
	s := &site{t: t, seed: seed, dir: t.TempDir(), outside: newOutside(t), broker: kafkatest.Secure(t), via: map[string]uuid.UUID{}}
	program := filepath.Join(s.dir, "busbar")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "..").CombinedOutput()
	require.NoError(t, err, "%s", out)

	s.startDatabase()
	t.Cleanup(func() { require.NoError(t, s.server.Stop()) })
	s.db, err = postgres.Open(t.Context(), s.server.URL)
	require.NoError(t, err)
	t.Cleanup(s.db.Close)
	require.True(t, s.holds("current_setting('fsync')::boolean AND current_setting('synchronous_commit') = 'on'"))
	keyText := secret.NewKeyText()
	s.fill(keyText)

	s.all, s.web, s.worker = &replica{role: "all"}, &replica{role: "web"}, &replica{role: "worker"}
	s.replicas, s.balancer = []*replica{s.all, s.web, s.worker}, newBalancer(t, s.random(), s.all, s.web)
	for _, r := range s.replicas {
		r.site, r.command = s, []string{
			program, "serve", "--role", r.role, "--listen", "127.0.0.1:0", "--public-url", s.balancer.URL, "--data-dir", t.TempDir(),
			"--database-url", s.server.URL + "&application_name=" + r.role, "--encryption-key", keyText,
			"--sandbox-url", s.outside.URL, "--allow-address", s.broker.Addresses[0], "--no-czech-prices",
		}
		t.Cleanup(r.cleanUp)
	}
	s.start(s.replicas...)
	return s
}

// fill makes the tenant and its connections, through an App that never runs.
func (s *site) fill(keyText string) {
	t, ctx := s.t, s.t.Context()
	require.NoError(t, s.db.Migrate(ctx, migrations.Files))
	key, err := secret.ParseKey(keyText)
	require.NoError(t, err)
	sandboxURL, err := url.Parse(s.outside.URL)
	require.NoError(t, err)
	a, err := app.New(ctx, app.Options{DB: s.db, Key: key, SandboxURL: sandboxURL, Log: slog.New(slog.DiscardHandler), Now: time.Now})
	require.NoError(t, err)

	owner := testdb.Tenant(t, s.db)
	s.key, err = a.Tenants.CreateKey(ctx, owner, "Load", tenant.ReadWrite)
	require.NoError(t, err)
	need, err := a.Permissions.CreateNeed(ctx, owner, demo.Need("Five days", "To test.", meter.Electricity, "-P6D", "-P2D"), true)
	require.NoError(t, err)
	s.need = need.ID
	_, err = a.Events.AddDefinition(ctx, owner, event.Definition{Name: counted}, []byte(`{"type": "object"}`))
	require.NoError(t, err)
	for _, gateway := range gateways {
		_, err = a.Pushes.Register(ctx, owner, push.Source{Key: gateway, TimeZone: "Europe/Prague"})
		require.NoError(t, err)
	}
	for provider, edit := range map[string]connection.Edit{
		utility.Provider:      demo.UtilityConnection(utility.Lakeside),
		foobar.Provider:       demo.FooBarConnection(),
		supplier.EInvoiceList: {Values: demo.SupplierValues(supplier.EInvoiceList)},
		kafka.Provider:        {Values: s.broker.Values()},
		webhook.Provider:      {Values: connection.Values{"url": s.outside.URL + "/" + receiver.Provider + "/crm"}},
	} {
		if provider == supplier.EInvoiceList {
			edit.Values["history"] = "P5Y" // all that it has
		}
		c, err := a.Connections.Create(ctx, owner, provider, edit)
		require.NoError(t, err, provider)
		s.via[provider] = c.ID
	}
	require.NoError(t, a.Events.Sequence(ctx))
	require.NoError(t, s.db.NewRaw("SELECT max(number) FROM events").Scan(ctx, &s.setUp))
}

func (s *site) startDatabase() {
	server, err := local.Start(s.t.Context(), local.Options{Dir: s.dir, Mirror: local.NoMirror})
	require.NoError(s.t, err)
	s.server = server
}

// stopDatabase sends PostgreSQL the signal of a shutdown mode, and waits for its end.
func (s *site) stopDatabase(mode syscall.Signal) {
	text, err := os.ReadFile(filepath.Join(s.dir, "postgres", "postmaster.pid"))
	require.NoError(s.t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	require.NoError(s.t, err)
	require.NoError(s.t, syscall.Kill(pid, mode))
	require.NoError(s.t, s.server.Stop())
	s.db.Pool.Reset()
}

func (s *site) holds(condition string, args ...any) (holds bool) {
	s.t.Helper()
	require.NoError(s.t, s.db.NewRaw("SELECT "+condition, args...).Scan(context.WithoutCancel(s.t.Context()), &holds))
	return holds
}
