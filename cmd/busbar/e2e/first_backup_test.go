package e2e

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/backup"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/dexma"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
	"github.com/busbar-energy/busbar/migrations"
)

var rewriteFirstBackup = flag.Bool("rewrite-first-backup", false, "make the stored backup anew; never after a release")

const (
	firstBackup      = "testdata/first-backup.zip"
	firstBackupFacts = "testdata/first-backup.json.gz"
)

// backupFacts are what was true when the stored backup was taken. Its keys open nothing else.
type backupFacts struct {
	Key, APIKey, Admin, PublicURL, SandboxURL string
	Now                                       time.Time
	Utility, Need                             uuid.UUID
	Answers                                   map[string]json.RawMessage
}

// TestFirstBackupOpens restores a backup of the first schema with the present code.
func TestFirstBackupOpens(t *testing.T) {
	t.Parallel()
	if *rewriteFirstBackup {
		require.True(t, t.Run("rewrite", writeFirstBackup))
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("Until the first release, an edit of a migration or an answer makes the stored backup stale. Make it anew:\n" +
				"\tgo test ./cmd/busbar/e2e -run TestFirstBackupOpens -rewrite-first-backup\nAfter a release, leave it alone and add a migration.")
		}
	})
	ctx, facts := t.Context(), readBackupFacts(t)
	archive, err := backup.Open(firstBackup)
	require.NoError(t, err)
	defer archive.Close()
	db, err := postgres.Open(ctx, testdb.EmptyURL(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	foreign, err := archive.Restore(ctx, db, migrations.Files, nil)
	require.NoError(t, err)
	require.Empty(t, foreign)
	for _, table := range archive.Tables {
		var rows int64
		require.NoError(t, db.NewRaw("SELECT count(*) FROM ?", bun.Ident(table.Name)).Scan(ctx, &rows))
		assert.Equal(t, table.Rows, rows, table.Name)
	}

	key, err := secret.ParseKey(facts.Key)
	require.NoError(t, err)
	options := app.Options{DB: db, Key: key, PublicURL: facts.PublicURL, Log: slog.New(slog.DiscardHandler)}
	options.SandboxURL, err = url.Parse(facts.SandboxURL) // it shows in answers, and nothing calls it
	require.NoError(t, err)
	client := hub.NewClient(t, hub.Unworked(t, options, facts.Now), facts.APIKey)
	require.Greater(t, len(facts.Answers), 50)
	for address, answer := range facts.Answers {
		var then any
		require.NoError(t, json.Unmarshal(answer, &then))
		assert.Equal(t, then, onlyMembersOf(then, hub.JSON[any](client.Get(address).Want(http.StatusOK))), address)
	}

	h := hub.Empty(t, func(o *app.Options) {
		clock := o.Now
		o.DB, o.Key = db, key
		o.Now = func() time.Time { return clock().Add(facts.Now.Sub(hub.Epoch)) }
	})
	h.SignIn(facts.Admin)
	link := hub.JSON[api.ConsentLink](h.API(facts.APIKey).Send(http.MethodPost, "/v1/consent-links", `{"connectionId": "later", "dataNeedId": "`+facts.Need.String()+`"}`))
	require.NoError(t, demo.Customer{}.Answer(ctx, link.URL, facts.Utility, &utility.Choice{Allow: true, Household: "house"}))
	h.Settle()
	require.Equal(t, permission.Fulfilled, hub.All[api.Permission](h.API(facts.APIKey), "/v1/permissions?connectionId=later")[0].Status)

	opened, err := h.Connections.Vault.Rotate(ctx, db, key)
	require.NoError(t, err, "every credential opens")
	require.Equal(t, h.Count("credentials"), opened)
}

// onlyMembersOf drops from now the members that later versions have added.
func onlyMembersOf(then, now any) any {
	switch now := now.(type) {
	case map[string]any:
		old, _ := then.(map[string]any)
		for name, value := range now {
			if was, known := old[name]; known {
				now[name] = onlyMembersOf(was, value)
			} else {
				delete(now, name)
			}
		}
	case []any:
		old, _ := then.([]any)
		for i := range min(len(old), len(now)) {
			now[i] = onlyMembersOf(old[i], now[i])
		}
	}
	return now
}

func readBackupFacts(t *testing.T) (facts backupFacts) {
	file, err := os.Open(firstBackupFacts)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	require.NoError(t, json.NewDecoder(text).Decode(&facts))
	return facts
}

func writeFirstBackup(t *testing.T) {
	facts := backupFacts{Key: secret.NewKeyText(), Answers: map[string]json.RawMessage{}}
	key, err := secret.ParseKey(facts.Key)
	require.NoError(t, err)
	h := hub.New(t, func(o *app.Options) { o.Key = key })
	facts.Need = useEverything(t, h)
	facts.APIKey, facts.Admin, facts.Utility = h.A.Key, h.A.Admin, h.A.Utility
	facts.PublicURL, facts.SandboxURL, facts.Now = h.PublicURL, h.SandboxURL.String(), h.Now()
	h.Skip(-time.Hour) // so that nothing falls due any more

	query := url.Values{"from": {"2026-11-07"}, "to": {"2026-11-09"}, "connectionId": {"customer-12345678"}}
	bodies, _ := hub.Answers(hub.NewClient(t, hub.Unworked(t, h.Options, facts.Now), h.A.Key), query, 3)
	maps.DeleteFunc(bodies, func(address, body string) bool { // what comes with the code changes with it
		return !json.Valid([]byte(body)) || !strings.HasPrefix(address, "/v1/") || strings.HasPrefix(address, "/v1/providers") || strings.HasPrefix(address, "/v1/event-definitions")
	})
	for address, body := range bodies {
		facts.Answers[address] = json.RawMessage(body)
	}
	require.NoError(t, secret.StreamFile(firstBackupFacts, func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		return errors.Join(json.NewEncoder(packed).Encode(facts), packed.Close()) //nolint:gosec // throwaway keys
	}))
	require.NoError(t, secret.StreamFile(firstBackup, func(w io.Writer) error {
		m, err := backup.Write(t.Context(), h.DB, w)
		var empty []string
		for _, table := range m.Tables {
			if table.Rows == 0 {
				empty = append(empty, table.Name)
			}
		}
		t.Logf("%d answers and %d rows; of %d tables, %d are empty: %v", len(facts.Answers), m.Rows(), len(m.Tables), len(empty), empty)
		return err
	}))
}

// useEverything leaves a few rows in as many tables as it can, and returns a need for two past days.
func useEverything(t *testing.T, h *hub.Hub) uuid.UUID {
	ctx, c, admin := t.Context(), h.API(h.A.Key), h.SignIn(h.A.Admin)
	past := h.A.Ask(hub.Spec("-P3D", "-P2D")).Accept("house")
	h.A.AddFooBar()
	h.A.Apply(hub.Spec("-P3D", "-P2D"), "12345678")
	ended := h.A.Ask(hub.Spec("-P2D", "P1M")).Accept("shop")
	c.Send(http.MethodPost, "/v1/permissions/"+ended.ID.String()+"/terminate", "").Want(http.StatusOK)
	c.Send(http.MethodPost, "/v1/customers/sharing-link", `{"connectionId": "customer-12345678"}`).Want(http.StatusOK)
	h.B.Ask(hub.Spec("-P3D", "-P2D"))
	h.Installation().Connect(market.OTEElectricity, "OTE", connection.Values{"history": "P7D"})
	c.Send(http.MethodPost, "/v1/meters", `{"identifier": "`+supplier.FakturoidPoint+`", "energyType": "ELECTRICITY", "timeZone": "Europe/Prague"}`).Want(http.StatusCreated)
	h.A.Connect(supplier.Fakturoid, "Bills", demo.SupplierValues(supplier.Fakturoid))
	addDeadLetters(h, "Alpha's hook", 1)
	addInvocation(t, h)
	addReadingUpload(t, h)
	postInvoice(c, "Alpha's supplier", "1", "1", `, "attachments": [{"name": "a", "data": "QQ=="}]`)
	addFinding(h, "2", "150")

	meter := "/meters/" + hub.JSON[api.PermissionDetail](c.Get("/v1/permissions/" + past.ID.String())).MeterIDs[0].String()
	c.Send(http.MethodPut, "/v1"+meter+"/tariffs", `{"tariffs": [{"tariffId": "`+postTariff(c, flatTariff)+`"}]}`).Want(http.StatusOK)
	c.Send(http.MethodPost, "/v1"+meter+"/identifiers", `{"identifier": "further"}`)
	admin.Form(meter+"/values", "kw", "11").Want(http.StatusSeeOther)
	c.Send(http.MethodPut, "/v1/findings/tolerances", c.Get("/v1/findings/tolerances").Body).Want(http.StatusOK)

	const mac = "02:00:5e:10:00:07"
	h.A.Connect(dexma.Provider, "DEXMA", nil)
	_, err := h.Pushes.Register(ctx, h.A.ID, push.Source{Key: "bakery", MAC: mac, Token: dexma.Token(mac), TimeZone: "UTC"})
	require.NoError(t, err)
	for i, source := range []string{"bakery", "bakery", "stranger"} { // the second corrects the first
		c.Send(http.MethodPost, "/trends", fmt.Sprintf(`[{"source": %q, "device": "main", "quantity": "active_energy", "unit": "kWh", "kind": "interval", "resolution": "PT1H",
			"values": [{"ts": "2026-11-08T10:00:00Z", "v": %d}, {"ts": "2026-11-08T11:07:00Z", "v": 1}]}]`, source, i+1)).Want(http.StatusAccepted)
		h.Settle()
	}

	publishVisit(withIdempotencyKey(defineVisits(h.API(h.A.Key)), "once"), `"data": {"n": 2}`).Want(http.StatusCreated)
	putNotes(h, h.A, strings.Repeat("A long note. ", 200))
	for _, subject := range []string{"events", "files", "calls"} {
		c.Send(http.MethodPut, "/v1/"+subject+"/retention", `{"days": 60}`).Want(http.StatusOK)
	}
	c.Upload("/v1/brand/logo", logoPicture(t)).Want(http.StatusOK)
	h.API(h.Installation().Key).Send(http.MethodPatch, "/v1/providers/cnb", `{"retired": true}`).Want(http.StatusOK)
	h.Visitor().Form("/sign-in", "email", "nobody@alpha.example", "password", "wrong")
	_, err = h.Tenants.Invite(ctx, h.A.ID, "invited@alpha.example", tenant.Viewer)
	require.NoError(t, err)
	h.Settle()
	return past.Load().NeedID
}
