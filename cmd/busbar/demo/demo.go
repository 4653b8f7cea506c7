// Package demo fills an installation with sample data through its real flows.
// Every step looks first whether it is done, so an interrupted fill carries on.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/secret"
)

// The names of the two tenants.
const (
	FirstTenant = "Demo Energy"
	OtherTenant = "Second Energy"
)

const (
	finalFile = "demo.json"
	// draftFile holds the same from the first moment on; finalFile appears only once the demo is filled.
	draftFile = "demo-state.json"
)

// Demo is the content of demo.json.
type Demo struct {
	URL               string `json:"url"`
	Email             string `json:"email"`
	Password          string `json:"password"`
	APIKey            string `json:"apiKey"`
	OtherTenantAPIKey string `json:"otherTenantApiKey"`
	DataNeedID        string `json:"dataNeedId"`
	SandboxURL        string `json:"sandboxUrl"`
	DatabaseURL       string `json:"databaseUrl"`

	dir string
}

// Open returns the demo of a data folder, which is blank if it has none.
func Open(dir string) (*Demo, error) {
	d := &Demo{Email: "admin@example.com", SandboxURL: "http://127.0.0.1:0", dir: dir}
	text, err := os.ReadFile(filepath.Join(dir, draftFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err == nil {
		err = json.Unmarshal(text, d)
	}
	return d, err
}

// Path returns where demo.json is.
func (d *Demo) Path() string { return filepath.Join(d.dir, finalFile) }

func (d *Demo) save(name string) error {
	text, err := json.MarshalIndent(d, "", "  ") //nolint:gosec // handing out the demo's own credentials is the file's purpose
	if err != nil {
		return err
	}
	return secret.WriteFile(filepath.Join(d.dir, name), append(text, '\n'))
}

// Claim refuses a database that is not this demo's: the sandbox would answer
// for its real utilities, and so end real consents.
func (d *Demo) Claim(ctx context.Context, store app.Store) error {
	foreign, err := store.DB.NewSelect().Table("users").Having("count(*) > 0 AND NOT bool_or(email = ? AND ?)", d.Email, d.Password != "").
		ColumnExpr("1").Exists(ctx)
	if err != nil {
		return err
	}
	if foreign {
		return errors.New("this database holds an installation that is not this demo; give the demo a --data-dir of its own and unset DATABASE_URL")
	}
	if d.Password == "" {
		d.Password = secret.NewToken()[:16]
	}
	return d.save(draftFile)
}

// Fill makes the sample data, the first time, and writes demo.json.
func (d *Demo) Fill(ctx context.Context, a *app.App, store app.Store, peers *Peers) error {
	d.URL, d.SandboxURL, d.DatabaseURL = a.PublicURL, a.SandboxURL.String(), store.URL
	setupToken, err := a.Tenants.NewSetupToken(ctx)
	if err != nil {
		return err
	}
	if setupToken != "" {
		d.APIKey, d.OtherTenantAPIKey, d.DataNeedID = "", "", ""
		if _, err := a.Tenants.SetUp(ctx, setupToken, FirstTenant, d.Email, d.Password); err != nil {
			return err
		}
	}
	first, err := d.tenant(ctx, a, FirstTenant, &d.APIKey)
	if err == nil {
		err = errors.Join(peers.connect(ctx, a, first), registerAtEnedis(ctx, a))
	}
	if err != nil {
		return err
	}
	if d.DataNeedID == "" {
		if err := d.fill(ctx, a, first); err != nil {
			return err
		}
	}
	return errors.Join(d.save(draftFile), d.save(finalFile))
}

func (d *Demo) fill(ctx context.Context, a *app.App, first tenant.ID) error {
	if _, err := d.tenant(ctx, a, OtherTenant, &d.OtherTenantAPIKey); err != nil {
		return err
	}
	if err := fillDestinations(ctx, a, first); err != nil {
		return fmt.Errorf("destinations: %w", err)
	}
	if err := fillMarkets(ctx, a, first); err != nil {
		return fmt.Errorf("markets: %w", err)
	}
	if err := fillInvocations(ctx, a, first); err != nil {
		return fmt.Errorf("invocations: %w", err)
	}
	if err := fillSuppliers(ctx, a, first); err != nil {
		return fmt.Errorf("suppliers: %w", err)
	}
	if err := fillEnedis(ctx, a, first); err != nil {
		return fmt.Errorf("consent at Enedis: %w", err)
	}
	need, err := fillConsents(ctx, a, first)
	if err != nil {
		return fmt.Errorf("consents: %w", err)
	}
	if err := fillEnerginet(ctx, a, first); err != nil {
		return fmt.Errorf("energinet: %w", err)
	}
	if err := fillAudit(ctx, a, first); err != nil {
		return fmt.Errorf("bill audit: %w", err)
	}
	if err := fillDatadis(ctx, a, first); err != nil {
		return fmt.Errorf("consent at Datadis: %w", err)
	}
	if err := fillInvoices(ctx, a, first); err != nil {
		return fmt.Errorf("invoices: %w", err)
	}
	if err := fillGateways(ctx, a, first, d.APIKey); err != nil {
		return fmt.Errorf("gateways: %w", err)
	}
	if err := fillReadingFiles(ctx, a, first); err != nil {
		return fmt.Errorf("files of readings: %w", err)
	}
	if err := fillEvents(ctx, a, first); err != nil {
		return fmt.Errorf("events: %w", err)
	}
	if err := d.fillActivity(ctx, a, need.String()); err != nil {
		return fmt.Errorf("activity: %w", err)
	}
	d.DataNeedID = need.String()
	return nil
}

// tenant makes sure of a tenant, and of an API key for it.
func (d *Demo) tenant(ctx context.Context, a *app.App, name string, key *string) (tenant.ID, error) {
	t, err := a.Tenants.ByName(ctx, name)
	if fault.KindOf(err) == fault.NotFound {
		var users []tenant.User
		if users, err = a.Tenants.Users(ctx); err == nil {
			t, err = a.Tenants.Create(ctx, name, users[0].ID)
		}
	}
	if err != nil || *key != "" {
		return t.ID, err
	}
	if *key, err = a.Tenants.CreateKey(ctx, t.ID, "Demo key", tenant.ReadWrite); err != nil {
		return t.ID, err
	}
	return t.ID, d.save(draftFile)
}
