package tenant

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Role is what a user may do in one tenant. The third role, operator, is
// not tied to a tenant and opens none: see User.Operator.
type Role string

// The roles within a tenant.
const (
	Admin  Role = "admin"
	Viewer Role = "viewer"
)

func (r Role) check(checks *fault.Checks) {
	checks.Require(r == Admin || r == Viewer, "role", "must be admin or viewer")
}

// Membership is one user's place in one tenant.
type Membership struct {
	TenantID   ID
	TenantName string
	UserID     uuid.UUID
	Email      string
	Role       Role
}

func (s *Service) memberships(ctx context.Context, where string, id uuid.UUID) (all []Membership, err error) {
	err = s.db.NewSelect().TableExpr("memberships m").ColumnExpr("m.*, t.name AS tenant_name, u.email").
		Join("JOIN tenants t ON t.id = m.tenant_id").Join("JOIN users u ON u.id = m.user_id").
		Where(where, id).OrderExpr("t.id, u.email").Scan(ctx, &all)
	return all, err
}

// Members returns the tenant's users by e-mail address.
func (s *Service) Members(ctx context.Context, t ID) ([]Membership, error) {
	return s.memberships(ctx, "m.tenant_id = ?", t)
}

// join leaves the role of someone who already is a member as it is.
func join(ctx context.Context, tx *postgres.Tx, t ID, user uuid.UUID, role Role) error {
	if _, err := tx.ExecContext(ctx, "INSERT INTO memberships VALUES (?, ?, ?) ON CONFLICT DO NOTHING", t, user, role); err != nil {
		return fmt.Errorf("add a member: %w", err)
	}
	return nil
}

// SetRole changes a member's role. The last admin cannot step down.
func (s *Service) SetRole(ctx context.Context, t ID, user uuid.UUID, role Role) (Membership, error) {
	var checks fault.Checks
	role.check(&checks)
	if err := checks.Err(); err != nil {
		return Membership{}, err
	}
	return s.changeMember(ctx, t, "UPDATE memberships SET role = ?2 WHERE tenant_id = ?0 AND user_id = ?1", t, user, role)
}

// RemoveMember takes a user out of a tenant, with effect on their next request. The last admin cannot leave.
func (s *Service) RemoveMember(ctx context.Context, t ID, user uuid.UUID) (Membership, error) {
	return s.changeMember(ctx, t, "DELETE FROM memberships WHERE tenant_id = ? AND user_id = ?", t, user)
}

func (s *Service) changeMember(ctx context.Context, t ID, query string, args ...any) (m Membership, err error) {
	query += " RETURNING *, (SELECT email FROM users WHERE id = user_id)"
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		// Without the lock, two admins could each remove the other.
		if _, err := tx.ExecContext(ctx, "SELECT FROM tenants WHERE id = ? FOR NO KEY UPDATE", t); err != nil {
			return err
		}
		if err := postgres.Found(tx.NewRaw(query, args...).Scan(ctx, &m), "user"); err != nil {
			return err
		}
		left, err := tx.NewSelect().Table("memberships").Where("tenant_id = ? AND role = ?", t, Admin).Exists(ctx)
		if err == nil && !left {
			return fault.New(fault.Conflict, "a tenant needs at least one admin; make someone else an admin first")
		}
		return err
	})
	return m, err
}
