// Package tenant owns tenants and the ways into them: users, their sessions
// and invitations, and API keys. It stores no password or token, only hashes.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alexedwards/argon2id"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/throttle"
)

// ID names a tenant.
type ID = uuid.UUID

// Installation stands in the place of a tenant for what the operator keeps for
// all of them. Every operator is its admin, and its API keys are the operator's.
var Installation = ID{15: 1}

// Tenant is one company, or one part of it, whose data no other tenant sees.
type Tenant struct {
	ID        ID `bun:",pk"`
	Name      string
	CreatedAt time.Time
	Origins   []string  `bun:",array,nullzero"` // the web sites that may embed its connect button
	LogoID    uuid.UUID `bun:",scanonly"`       // zero without a logo; only Get sets it
}

// Service is the way to tenants, users and keys.
type Service struct {
	Ways Ways // set before the first request
	// HashCost is that of new passwords. No setting lowers it; tests do.
	HashCost argon2id.Params

	db  *postgres.DB
	now func() time.Time
}

// NewService returns a Service.
func NewService(db *postgres.DB, now func() time.Time) *Service {
	return &Service{HashCost: hashCost, db: db, now: now}
}

// Create adds a tenant with the given user as its admin. Names are unique, whatever their letter case.
func (s *Service) Create(ctx context.Context, name string, admin uuid.UUID) (t Tenant, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if t, err = s.create(ctx, tx, name); err != nil {
			return err
		}
		return join(ctx, tx, t.ID, admin, Admin)
	})
	return t, err
}

// Provision adds a tenant with a read-write key, and an invitation for its first admin.
func (s *Service) Provision(ctx context.Context, name, email string) (t Tenant, key Key, inv Invitation, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if t, err = s.create(ctx, tx, name); err != nil {
			return err
		}
		if key, err = s.issueKey(ctx, tx, t.ID, "First key", ReadWrite); err != nil {
			return err
		}
		inv, err = s.inviteMember(ctx, tx, t.ID, email, Admin)
		return err
	})
	return t, key, inv, err
}

func (s *Service) create(ctx context.Context, tx *postgres.Tx, name string) (Tenant, error) {
	t := Tenant{ID: postgres.NewID(), Name: strings.TrimSpace(name), CreatedAt: s.now()}
	var checks fault.Checks
	checks.Text("name", t.Name, 100)
	if err := checks.Err(); err != nil {
		return Tenant{}, err
	}
	if _, err := tx.NewInsert().Model(&t).Exec(ctx); postgres.IsDuplicate(err) {
		return Tenant{}, fault.OnField(fault.Conflict, "name", "a tenant of this name exists")
	} else if err != nil {
		return Tenant{}, fmt.Errorf("create a tenant: %w", err)
	}
	return t, nil
}

// Get returns a tenant.
func (s *Service) Get(ctx context.Context, id ID) (t Tenant, err error) {
	err = s.db.NewSelect().Model(&t).ColumnExpr("tenant.*, (SELECT id FROM logos WHERE tenant_id = tenant.id) AS logo_id").
		Where("id = $1").Conn(postgres.Bind(s.db, id)).Scan(ctx)
	return t, postgres.Found(err, "tenant")
}

// ByName returns the tenant of that name, whatever its letter case. The fault for an unknown one lists those that exist.
func (s *Service) ByName(ctx context.Context, name string) (Tenant, error) {
	all, err := s.List(ctx)
	if err != nil {
		return Tenant{}, err
	}
	names := make([]string, len(all))
	for i, t := range all {
		if strings.EqualFold(t.Name, strings.TrimSpace(name)) {
			return t, nil
		}
		names[i] = t.Name
	}
	return Tenant{}, fault.New(fault.NotFound, "no tenant is named %q; the tenants are %q", name, names)
}

// List returns all tenants by name. It is for the operator.
func (s *Service) List(ctx context.Context) (all []Tenant, err error) {
	err = s.db.NewSelect().Model(&all).Where("id <> ?", Installation).OrderExpr("lower(name)").Scan(ctx)
	return all, err
}

// Prune removes the sessions, invitations and counted attempts that have expired.
func (s *Service) Prune(ctx context.Context) error {
	now := s.now()
	_, sessions := s.db.ExecContext(ctx, "DELETE FROM sessions WHERE expires_at <= ?", now)
	_, invitations := s.db.ExecContext(ctx, "DELETE FROM invitations WHERE expires_at <= ?", now)
	return errors.Join(sessions, invitations, throttle.Prune(ctx, s.db, now))
}
