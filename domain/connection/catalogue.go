package connection

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Catalogue holds the providers: those that are built in, and what the operator has added or changed.
type Catalogue struct {
	db       *postgres.DB
	builtIn  map[string]Provider
	decoders []string
	// standIn, if set, replaces every URL of the built-in providers by standIn/provider/name.
	standIn *url.URL
	parsed  sync.Map // the stored definitions that were last parsed, by id
}

// storedProvider is the operator's part of a provider.
type storedProvider struct {
	bun.BaseModel `bun:"table:providers"`

	ID      string `bun:",pk"`
	Source  string // empty for a built-in definition that is unchanged
	Retired bool
}

// NewCatalogue reads the built-in definitions, *.yaml in the folders. decoders are the names that a definition may use.
func NewCatalogue(db *postgres.DB, folders []fs.FS, decoders []string, standIn *url.URL) (*Catalogue, error) {
	c := &Catalogue{db: db, decoders: decoders, standIn: standIn}
	builtIn := map[string]Provider{}
	for _, files := range folders {
		names, _ := fs.Glob(files, "*.yaml") // the pattern is well formed
		for _, name := range names {
			source, err := fs.ReadFile(files, name)
			if err != nil {
				return nil, err
			}
			p, err := c.Parse(string(source))
			if err != nil {
				return nil, fmt.Errorf("provider %s: %w", name, err)
			}
			builtIn[p.ID] = p
		}
	}
	c.builtIn = builtIn
	return c, nil
}

func (c *Catalogue) resolve(row storedProvider) (Provider, error) {
	p, builtIn := c.builtIn[row.ID]
	if row.Source != "" {
		cached, _ := c.parsed.Load(row.ID)
		if p, _ = cached.(Provider); p.Source != row.Source {
			var err error
			if p, err = c.Parse(row.Source); err != nil {
				return p, fmt.Errorf("provider %s: %w", row.ID, err)
			}
			c.parsed.Store(row.ID, p)
		}
	} else if !builtIn {
		return p, fault.OnField(fault.NotFound, "provider", "no provider has the id %q", row.ID)
	}
	p.BuiltIn, p.Edited, p.Retired = builtIn, builtIn && row.Source != "", row.Retired
	return p, nil
}

// Providers returns all providers by name, retired ones too.
func (c *Catalogue) Providers(ctx context.Context) ([]Provider, error) {
	var stored []storedProvider
	if err := c.db.NewSelect().Model(&stored).Scan(ctx); err != nil {
		return nil, fmt.Errorf("list providers: %w", err)
	}
	rows := map[string]storedProvider{}
	for id := range c.builtIn {
		rows[id] = storedProvider{ID: id}
	}
	for _, row := range stored {
		rows[row.ID] = row
	}
	var all []Provider
	for row := range maps.Values(rows) {
		p, err := c.resolve(row)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b Provider) int {
		return strings.Compare(strings.ToLower(a.Name)+a.ID, strings.ToLower(b.Name)+b.ID)
	})
	return all, nil
}

// Provider returns one provider, or a NotFound fault.
func (c *Catalogue) Provider(ctx context.Context, id string) (Provider, error) {
	return c.provider(ctx, c.db, id)
}

func (c *Catalogue) provider(ctx context.Context, db bun.IDB, id string) (Provider, error) {
	row := storedProvider{ID: fault.Storable(id)}
	err := db.NewSelect().Model(&row).Where("id = $1").Conn(postgres.Bind(db, row.ID)).Scan(ctx)
	if err = postgres.Found(err, "provider"); err != nil && fault.KindOf(err) != fault.NotFound {
		return Provider{}, err
	}
	return c.resolve(row)
}

// AddProvider stores a new definition. An id that exists is a Conflict.
func (c *Catalogue) AddProvider(ctx context.Context, source string) (Provider, error) {
	p, err := c.Parse(source)
	if err != nil {
		return p, err
	}
	_, taken := c.builtIn[p.ID]
	if !taken {
		_, err = c.db.NewInsert().Model(&storedProvider{ID: p.ID, Source: source}).Exec(ctx)
	}
	if taken || postgres.IsDuplicate(err) {
		return p, fault.OnField(fault.Conflict, "definition", "a provider with the id %s exists", p.ID)
	}
	return p, err
}

// EditProvider replaces a definition; an empty source restores a built-in one.
// Its connections run at once, which also shows those that need their credentials entered again.
func (s *Service) EditProvider(ctx context.Context, id, source string) (Provider, error) {
	old, err := s.Provider(ctx, id)
	if err != nil {
		return old, err
	}
	if old.BuiltIn && strings.TrimSpace(source) == "" {
		source = s.builtIn[id].Source
	}
	p, err := s.Parse(source)
	if err != nil {
		return p, err
	}
	if p.ID != id || p.Category != old.Category {
		return p, faulty("the id (%s) and the category (%s) of a provider cannot change", id, old.Category)
	}
	if strings.ReplaceAll(source, "\r\n", "\n") == s.builtIn[id].Source {
		source = ""
	}
	secrets := []string{}
	for _, f := range p.Fields {
		if f.Secret() {
			secrets = append(secrets, f.Name)
		}
	}
	_, err = s.db.ExecContext(ctx, `
		WITH stored AS (INSERT INTO providers VALUES (?0, ?1, false) ON CONFLICT (id) DO UPDATE SET source = excluded.source)
		UPDATE connections SET settings = settings - ?2::text[], progress = NULL, due_at = CASE WHEN enabled AND (?3 OR (?5 AND failure <> '')) THEN ?4::timestamptz END
		WHERE provider_id = ?0`, id, source, pgdialect.Array(secrets), p.Scheduled(), s.now(), p.CanRun())
	if err != nil {
		return p, fmt.Errorf("store provider %s: %w", id, err)
	}
	return s.Provider(ctx, id)
}

// RetireProvider stops, or allows again, new connections and all calls to a provider. What it delivered stays.
func (c *Catalogue) RetireProvider(ctx context.Context, id string, retired bool) (Provider, error) {
	p, err := c.Provider(ctx, id)
	if err == nil {
		p.Retired = retired
		_, err = c.db.ExecContext(ctx, "INSERT INTO providers VALUES (?, '', ?) ON CONFLICT (id) DO UPDATE SET retired = excluded.retired", id, retired)
	}
	return p, err
}
