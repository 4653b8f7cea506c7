// Package connection owns the catalogue of providers, the connections to them
// with their encrypted credentials, and the log of calls. Secrets leave it only
// inside a Target, for the invoker.
package connection

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Connection is a provider together with one owner's settings and credentials.
type Connection struct {
	ID           uuid.UUID `bun:",pk"`
	TenantID     tenant.ID
	ProviderID   string
	Name         string
	Enabled      bool
	Settings     Values // the fields that are not secret
	CreatedAt    time.Time
	FailingSince time.Time `bun:",nullzero"` // zero while it works
	Failure      string    // the cause, in plain words

	// LentBy is the installation's connection whose settings, secrets and token this one uses; zero if it has its own.
	LentBy    uuid.UUID `bun:",nullzero"`
	Withdrawn bool      // the operator has ended the loan

	DueAt    time.Time       `bun:",nullzero"` // when the next step of a run is due; zero if none is scheduled
	Turn     int             // counts the steps begun
	Running  bool            // a run has begun and has more steps
	Failures int             // runs that failed in a row
	Progress json.RawMessage `bun:",type:jsonb,nullzero"`
	RanAt    time.Time       `bun:",nullzero"` // when a run last ended well

	// NewSecret is a signing secret that the change which returned this connection has made. It cannot be had again.
	NewSecret string `bun:"-"`
}

// Notice is the payload of the events about a connection.
type Notice struct {
	ID       uuid.UUID `json:"id"`
	Provider string    `json:"provider"`
	Name     string    `json:"name"`
	Enabled  bool      `json:"enabled"`
	Cause    string    `json:"cause,omitempty"`
}

// The events about a connection.
var (
	Changed   = event.Define[Notice]("connection.changed", "connections", "A connection was added or edited.")
	Failing   = event.Define[Notice]("connection.failing", "connections", "A connection has begun to fail.")
	Recovered = event.Define[Notice]("connection.recovered", "connections", "A failing connection works again.")
)

// Service is the way to connections and their calls.
type Service struct {
	*Catalogue
	Vault *Vault

	db     *postgres.DB
	queue  *queue.Queue
	events *event.Log
	now    func() time.Time
}

// NewService returns a Service.
func NewService(db *postgres.DB, jobs *queue.Queue, catalogue *Catalogue, vault *Vault, events *event.Log, now func() time.Time) *Service {
	return &Service{Catalogue: catalogue, Vault: vault, db: db, queue: jobs, events: events, now: now}
}

// Edit is a change to a connection. What is nil or left out stays as it is, and so does a secret that is empty.
type Edit struct {
	Category string // if given, it must be the provider's
	Name     *string
	Enabled  *bool
	Values   Values
}

// OpenTo reports whether a tenant, or the installation, can connect to the provider.
func (p Provider) OpenTo(t tenant.ID) bool {
	if t == tenant.Installation {
		return !p.Retired && (p.Category == MarketData || p.Category == OpenData || p.Category == Destination || p.Category == Grid)
	}
	return !p.Retired && !p.Shared
}

// Create adds a connection, by default enabled and named after its series or provider. A scheduled one runs at once.
func (s *Service) Create(ctx context.Context, t tenant.ID, providerID string, edit Edit) (Connection, error) {
	p, err := s.Provider(ctx, providerID)
	if fault.KindOf(err) == fault.NotFound || (err == nil && !p.OpenTo(t)) {
		return Connection{}, fault.OnField(fault.Invalid, "provider", "%.80q is not a provider that you can connect to", providerID)
	} else if err != nil {
		return Connection{}, err
	}
	c := Connection{ID: postgres.NewID(), TenantID: t, ProviderID: p.ID, Name: p.Name, Enabled: true, CreatedAt: s.now()}
	if p.Series != nil {
		c.Name = p.Placeholders(edit.Values).Expand(p.Series.Name, nil)
	}
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error { return s.save(ctx, tx, &c, p, sealedFields{}, edit) })
	return c, err
}

// Update changes a connection. A scheduled one then runs at once, unless it is disabled.
func (s *Service) Update(ctx context.Context, t tenant.ID, id uuid.UUID, edit Edit) (Connection, error) {
	return s.change(ctx, t, id, func(tx *postgres.Tx, c *Connection, p Provider) error {
		if c.Lent() {
			return s.save(ctx, tx, c, p, sealedFields{}, edit)
		}
		old, err := fields.Get(ctx, s.Vault, tx, c.ID)
		if err == nil {
			err = s.save(ctx, tx, c, p, old, edit)
		}
		if err != nil {
			return err
		}
		return s.announceLoans(ctx, tx, *c)
	})
}

// change runs fn under the connection's row lock.
func (s *Service) change(ctx context.Context, t tenant.ID, id uuid.UUID, fn func(*postgres.Tx, *Connection, Provider) error) (c Connection, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if err := tx.NewSelect().Model(&c).Where("tenant_id = ? AND id = ?", t, id).For("NO KEY UPDATE").Scan(ctx); err != nil {
			return postgres.Found(err, "connection")
		}
		p, err := s.provider(ctx, tx, c.ProviderID)
		if err != nil {
			return err
		}
		return fn(tx, &c, p)
	})
	return c, err
}

func (s *Service) save(ctx context.Context, tx *postgres.Tx, c *Connection, p Provider, old sealedFields, edit Edit) error {
	if edit.Name != nil {
		c.Name = strings.TrimSpace(*edit.Name)
	}
	if edit.Enabled != nil {
		c.Enabled = *edit.Enabled
	}
	if err := c.checkLoan(edit); err != nil {
		return err
	}
	var checks fault.Checks
	checks.Text("name", c.Name, 100)
	checks.Require(edit.Category == "" || p.Category.Is(edit.Category), "category", "must be %s for this provider", p.Category)
	secrets := old
	if !c.Lent() && (edit.Values != nil || c.Settings == nil) { // a connection can be disabled whatever state its fields are in
		c.Settings, secrets = p.merge(&checks, edit.Values, c.Settings, old)
		c.NewSecret, secrets.Former = secrets.made, old.formerAfter(p.SigningField(), secrets.Values[p.SigningField()], s.now())
	}
	if err := checks.Err(); err != nil {
		return err
	}
	if _, err := tx.NewInsert().Model(c).On("CONFLICT (id) DO UPDATE").Exec(ctx); postgres.IsDuplicate(err) {
		return fault.OnField(fault.Conflict, "name", "a connection of this name exists")
	} else if err != nil {
		return fmt.Errorf("store a connection: %w", err)
	}
	// A token that the old values earned would hide that the new ones are wrong. But if the
	// refresh token that was entered is still the same, it may be spent, and the token holds its successor.
	refresh := secrets.Values[RefreshTokenField.Name]
	if edit.Values != nil && (refresh == "" || refresh != old.Values[RefreshTokenField.Name]) {
		if err := Forget(ctx, tx, c.ID); err != nil {
			return err
		}
	}
	if err := fields.Put(ctx, s.Vault, tx, c.ID, secrets); err != nil {
		return err
	}
	if err := s.schedule(ctx, tx, c, c.Enabled && (p.Scheduled() || (p.CanRun() && c.Failure != ""))); err != nil {
		return err
	}
	return s.announce(ctx, tx, Changed, *c)
}

func (s *Service) announce(ctx context.Context, tx *postgres.Tx, kind event.Type[Notice], c Connection) error {
	return kind.Append(ctx, s.events, tx, c.TenantID, c.ID, Notice{c.ID, c.ProviderID, c.Name, c.Enabled, c.Failure})
}

// Get returns a connection. Another tenant's is NotFound.
func (s *Service) Get(ctx context.Context, t tenant.ID, id uuid.UUID) (c Connection, err error) {
	err = s.db.NewSelect().Model(&c).Where("tenant_id = $1 AND id = $2").Conn(postgres.Bind(s.db, t, id)).Scan(ctx)
	return c, postgres.Found(err, "connection")
}

// List returns the tenant's connections by name.
func (s *Service) List(ctx context.Context, t tenant.ID) (all []Connection, err error) {
	err = s.db.NewSelect().Model(&all).Where("tenant_id = $1").Conn(postgres.Bind(s.db, t)).OrderExpr("lower(name)").Scan(ctx)
	return all, err
}
