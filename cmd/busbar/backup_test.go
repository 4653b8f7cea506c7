package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/postgres/local"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

// ends runs a command, and returns all that it printed.
func ends(t *testing.T, code int, args ...string) string {
	t.Helper()
	stdout, stderr, got := run(t, args...)
	require.Equal(t, code, got, stdout+stderr)
	return stdout + stderr
}

func openDB(t *testing.T, address string) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

// TestRestoredDemoGoesOn takes the demo from a named server to Busbar's own, and from there to another named one.
func TestRestoredDemoGoesOn(t *testing.T) {
	t.Parallel()
	ctx, dir, file := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "backup.zip")
	key, err := secret.KeyFile(keyPath(dir))
	require.NoError(t, err)
	peers, err := demo.StartPeers(context.WithoutCancel(ctx))
	require.NoError(t, err)
	t.Cleanup(func() { _ = peers.Close() })
	first := hub.Empty(t, func(o *app.Options) { o.Key, o.AllowAddress, o.SharedSources = key, peers.Addresses(), true })
	d, err := demo.Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, d.Claim(ctx, app.Store{DB: first.DB}))
	require.NoError(t, d.Fill(ctx, first.App, app.Store{DB: first.DB}, peers))
	first.Settle()
	now := first.Now()
	first.Skip(-time.Hour) // so that nothing falls due here any more
	answers := func(db *postgres.DB) (map[string]string, []string) {
		options := first.Options
		options.DB, options.SharedSources = db, false
		query := url.Values{"from": {"2026-11-01"}, "to": {"2026-11-08"}, "connectionId": {"customer-1001"}}
		return hub.Answers(hub.NewClient(t, hub.Unworked(t, options, now), d.APIKey), query, 12)
	}
	before, unanswered := answers(first.DB)
	require.Greater(t, len(before), 200)
	t.Logf("%d answers, and none of %v", len(before), unanswered)

	require.Contains(t, ends(t, 0, "backup", file, "--database-url", first.DatabaseURL, "--data-dir", dir), "it is in "+keyPath(dir))
	require.Contains(t, ends(t, 0, "restore", file, "--data-dir", dir), "fits it")
	require.NoError(t, app.WithStore(ctx, config.Storage{DataDir: dir, PostgresMirror: local.NoMirror}, first.Log, func(app.Store) error {
		require.Contains(t, ends(t, 1, "restore", file, "--data-dir", dir), "not empty")
		ends(t, 0, "backup", file, "--data-dir", dir)
		return nil
	}))
	elsewhere := testdb.EmptyURL(t)
	ends(t, 0, "restore", file, "--data-dir", dir, "--database-url", elsewhere)
	db := openDB(t, elsewhere)
	after, _ := answers(db)
	require.Len(t, after, len(before))
	for address, body := range before {
		assert.Equal(t, body, after[address], address)
	}

	second := hub.Empty(t, func(o *app.Options) {
		o.DB, o.Key, o.SandboxURL, o.AllowAddress = db, key, first.SandboxURL, first.AllowAddress
		o.Now = func() time.Time { return first.Now().Add(time.Hour) }
	})
	client := second.API(d.APIKey)
	second.Visitor().Form("/sign-in", "email", d.Email, "password", d.Password).Want(303)
	events := second.Count("events")

	// A retransmission needs the customer's stored token, and a new consent the connection's secret.
	running := hub.All[api.Permission](client, "/v1/permissions?connectionId=customer-1001&status=ACCEPTED")[0]
	fetched := second.Count("calls WHERE subject = ? AND outcome = 'succeeded'", running.ID)
	client.Send(http.MethodPost, "/v1/permissions/"+running.ID.String()+"/retransmit", "")
	link := hub.JSON[api.ConsentLink](client.Send(http.MethodPost, "/v1/consent-links", `{"connectionId": "later", "dataNeedId": "`+d.DataNeedID+`"}`))
	require.NoError(t, demo.Customer{}.Answer(ctx, link.URL, running.ConnectorID, &utility.Choice{Allow: true, Household: "house", Account: "77"}))
	second.Settle()
	require.Greater(t, second.Count("calls WHERE subject = ? AND outcome = 'succeeded'", running.ID), fetched)
	require.Equal(t, permission.Fulfilled, hub.All[api.Permission](client, "/v1/permissions?connectionId=later")[0].Status)
	require.Greater(t, second.Count("events"), events)
}

func TestBackupAndTheKey(t *testing.T) {
	t.Parallel()
	h, dir, file := hub.New(t), t.TempDir(), filepath.Join(t.TempDir(), "backup.zip")
	running := h.A.Ask(hub.Spec("-P3D", "P1M")).Accept("house")
	_, err := h.DB.ExecContext(t.Context(), "INSERT INTO files VALUES (?0, ?0, ?0, 'a', 'text/plain', 1, '', now(), 'my-replies')", h.A.ID)
	require.NoError(t, err)
	backup := func(code int, file, database string) string {
		return ends(t, code, "backup", file, "--database-url", database, "--data-dir", dir)
	}
	said := backup(0, file, h.DatabaseURL)
	require.Contains(t, said, "WARNING: it is not in "+keyPath(dir))
	require.Contains(t, said, "Files in the bucket my-replies (1) are not in the backup")
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	empty := testdb.EmptyURL(t)
	require.Contains(t, backup(1, file, empty), "holds no Busbar")
	require.Contains(t, backup(1, file, hub.Empty(t).DatabaseURL), "another installation")
	left, err := os.ReadDir(filepath.Dir(file))
	require.NoError(t, err)
	require.Len(t, left, 1, "a failed backup leaves no draft, and the earlier one stays")

	restore := []string{"restore", file, "--database-url", empty, "--data-dir", dir}
	require.Contains(t, ends(t, 1, restore...), "customers asked again")
	require.Contains(t, ends(t, 1, slices.Concat(restore, []string{"--encryption-key", secret.NewKeyText()})...), "--lost-key")
	require.Contains(t, ends(t, 0, slices.Concat(restore, []string{"--check", "--lost-key"})...), "is whole")
	require.NoFileExists(t, keyPath(dir))
	require.Contains(t, ends(t, 0, append(restore, "--lost-key")...), "bucket my-replies (1)")
	require.Contains(t, backup(1, keyPath(dir), empty), "choose another name")

	key, err := secret.KeyFile(keyPath(dir))
	require.NoError(t, err)
	db := openDB(t, empty)
	second := hub.Empty(t, func(o *app.Options) { o.DB, o.Key, o.SandboxURL, o.Now = db, key, h.SandboxURL, h.Now })
	second.SignIn(h.A.Admin)
	client := second.API(h.A.Key)
	require.NotEmpty(t, hub.All[api.Meter](client, "/v1/meters"))
	require.Zero(t, second.Count("connections WHERE enabled"))
	require.Zero(t, second.Count("credentials WHERE owner_id = ?", running.ID))

	_, err = second.Connections.Update(t.Context(), h.A.ID, h.A.Utility, connection.Edit{Enabled: new(true), Values: demo.UtilityConnection(utility.Lakeside).Values})
	require.NoError(t, err)
	link, err := second.Permissions.CreateLink(t.Context(), h.A.ID, "again", running.Load().NeedID.String())
	require.NoError(t, err)
	require.NoError(t, demo.Customer{}.Answer(t.Context(), link.URL, h.A.Utility, &utility.Choice{Allow: true, Household: "house"}))
	second.Settle()
	require.Equal(t, permission.Accepted, hub.All[api.Permission](client, "/v1/permissions?connectionId=again")[0].Status)
}
