package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func startDemo(t *testing.T, dir string) (*process, demo.Demo) {
	t.Helper()
	p, path := start(t, `All this +(\S+)\n`, "demo", "--listen", "127.0.0.1:0", "--data-dir", dir)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var d demo.Demo
	require.NoError(t, json.Unmarshal(text, &d))
	for _, printed := range []string{d.URL, d.Email, d.Password} {
		require.Contains(t, p.output.String(), printed)
	}
	return p, d
}

// TestDemoOutlivesAKill runs the demo on its own PostgreSQL, and kills it in the middle of a fetch.
func TestDemoOutlivesAKill(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	first, d := startDemo(t, dir)
	client := hub.NewClient(t, d.URL, d.APIKey)
	hub.NewClient(t, d.URL, "").Form("/sign-in", "email", d.Email, "password", d.Password).Want(303)
	for _, status := range []string{"VALIDATED", "REJECTED", "ACCEPTED", "FULFILLED", "EXTERNALLY_TERMINATED"} {
		require.NotEmpty(t, hub.All[api.Permission](client, "/v1/permissions?status="+status), status)
	}
	require.Empty(t, hub.All[api.Permission](hub.NewClient(t, d.URL, d.OtherTenantAPIKey), "/v1/permissions"))
	year := hub.All[api.Permission](client, "/v1/permissions?status=FULFILLED&dataNeedId="+d.DataNeedID)[0]
	requireYear := func(p api.Permission) {
		meterID := hub.JSON[api.PermissionDetail](client.Get("/v1/permissions/" + p.ID.String())).MeterIDs[0]
		require.Len(t, hub.All[api.Reading](client, "/v1/meters/"+meterID.String()+"/readings?resolution=P1D"), 366)
	}
	requireYear(year)
	for _, series := range []string{"cz-electricity&currency=CZK", "cz-gas", "entsoe-de-lu", "energy-charts-fr"} {
		require.NotEmpty(t, hub.All[api.Price](client, "/v1/energy-prices?series="+series), series)
	}
	require.NotEmpty(t, hub.All[api.DeadLetter](client, "/v1/dead-letters"))
	require.Positive(t, hub.All[api.Destination](client, "/v1/destinations")[0].Delivered)
	bakery := hub.All[api.Gateway](client, "/v1/data-sources?q=bakery")[0]
	require.Greater(t, bakery.Forwarding.Sent, 3000)
	require.Equal(t, bakery.LastDay, bakery.Forwarding.Sent)
	require.Contains(t, client.Get("/v1/parked-sources").Body, "warehouse")
	requireOnlyPlantedFindings(t, client)
	before := len(hub.All[api.Permission](client, "/v1/permissions"))

	control := hub.NewClient(t, d.SandboxURL+"/_control/"+utility.Provider, "")
	fetches := func() int { return strings.Count(control.Get("/requests").Body, "/Batch/") }
	earlier := fetches()
	control.Send(http.MethodPost, "/fault", `{"mode": "hang", "pathPrefix": "/api/Batch"}`).Want(204)
	link := hub.JSON[api.ConsentLink](client.Send(http.MethodPost, "/v1/consent-links", fmt.Sprintf(`{"connectionId": "survivor", "dataNeedId": %q}`, d.DataNeedID)))
	require.NoError(t, demo.Customer{}.Answer(t.Context(), link.URL, year.ConnectorID, &utility.Choice{Allow: true, Household: "house", Account: "77"}))
	require.Eventually(t, func() bool { return fetches() > earlier }, time.Minute, 20*time.Millisecond)
	survivor := func() api.Permission {
		return hub.All[api.Permission](client, "/v1/permissions?connectionId=survivor")[0]
	}
	require.Equal(t, permission.Accepted, survivor().Status)
	first.stop(syscall.SIGKILL)

	second, again := startDemo(t, dir)
	require.Equal(t, []string{d.APIKey, d.Password, d.DataNeedID}, []string{again.APIKey, again.Password, again.DataNeedID})
	client = hub.NewClient(t, again.URL, d.APIKey)
	require.Eventually(t, func() bool { return survivor().Status == permission.Fulfilled }, 3*time.Minute, 200*time.Millisecond)
	requireYear(survivor())
	require.Len(t, hub.All[api.Permission](client, "/v1/permissions"), before+1)

	require.Zero(t, second.stop(syscall.SIGTERM), second.output.String())
	require.NoFileExists(t, filepath.Join(dir, "postgres", "postmaster.pid"), "PostgreSQL stops with Busbar")
}

func TestServeFromSetUpToLostPassword(t *testing.T) {
	t.Parallel()
	_, sandboxURL := start(t, `is at (\S+)\n`, "sandbox", "--listen", "127.0.0.1:0")
	storage := []string{"--database-url", testdb.EmptyURL(t), "--data-dir", t.TempDir()}
	serve := append([]string{"serve", "--listen", "127.0.0.1:0", "--sandbox-url", sandboxURL}, storage...)

	first, link := start(t, `(http://\S+/setup/\w+)\n`, serve...)
	base, _, _ := strings.Cut(link, "/setup/")
	user := hub.NewClient(t, base, "")
	user.Get("/readyz").Want(200)
	user.Form(link, "name", "Alpha", "email", "admin@alpha.example", "password", hub.Password).Want(303)
	user.Get("/").Want(200)

	stdout, _, code := run(t, append([]string{"reset-password", "Admin@alpha.example"}, storage...)...)
	require.Zero(t, code)
	user.Get("/").Want(303)
	words := strings.Fields(stdout)
	user.Form("/sign-in", "email", "admin@alpha.example", "password", words[len(words)-1]).Want(303)
	stdout, _, code = run(t, append([]string{"create-key", "Set-up script"}, storage...)...)
	require.Zero(t, code)
	user.Header.Set("Authorization", "Bearer "+strings.TrimSpace(stdout))
	require.Contains(t, user.Get("/v1/tenants").Want(200).Body, "Alpha")
	require.Regexp(t, `"actorKind":"command"[^}]*"Create an API key".*"actorKind":"command"[^}]*"Reset a password"`, user.Get("/v1/activity").Want(200).Body)
	require.Zero(t, first.stop(os.Interrupt))

	oldKey, err := os.ReadFile(keyPath(storage[3]))
	require.NoError(t, err)
	stdout, _, code = run(t, append([]string{"rotate-key"}, storage...)...)
	require.Zero(t, code)
	require.Contains(t, stdout, "Encrypted 3 credentials", "those of the shared connections")
	second, _ := start(t, "Busbar is running", serve...)
	require.Zero(t, second.stop(os.Interrupt))

	_, stderr, code := run(t, append(serve, "--encryption-key", string(oldKey))...)
	require.Equal(t, 1, code)
	require.Contains(t, stderr, "the encryption key is not the one")

	_, stderr, code = run(t, append([]string{"demo", "--listen", "127.0.0.1:0"}, storage...)...)
	require.Equal(t, 1, code)
	require.Contains(t, stderr, "not this demo")
}

func TestBadSettingsAreReportedTogether(t *testing.T) {
	t.Parallel()
	_, stderr, code := run(t, "serve", "--sandbox-url", "nowhere", "--listen", "8080", "--public-url", "https://example.com/sub")
	require.NotZero(t, code)
	for _, flag := range []string{"--sandbox-url must", "--listen must", "--public-url must"} {
		require.Contains(t, stderr, flag)
	}
}
