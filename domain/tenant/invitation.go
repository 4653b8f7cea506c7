package tenant

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

const invitationLifetime = 7 * 24 * time.Hour

// Invitation is a one-time link into a tenant. It is the only way in, also for
// a user who exists: whoever first took an address must not inherit its later memberships.
type Invitation struct {
	ID        uuid.UUID `bun:",pk"`
	TokenHash []byte
	TenantID  ID `bun:",nullzero"` // zero for the set-up link
	Email     string
	Role      Role
	ExpiresAt time.Time

	TenantName string `bun:",scanonly"`
	UserExists bool   `bun:",scanonly"`
	Token      string `bun:"-"` // only of an invitation that was just made
}

// URL returns the link of an invitation that was just made, else "".
func (inv Invitation) URL(publicURL string) string {
	if inv.Token == "" {
		return ""
	}
	return publicURL + "/invitations/" + inv.Token
}

// Invite returns the token of a link that lets its holder join under this
// address. It replaces an earlier invitation of the same address.
func (s *Service) Invite(ctx context.Context, t ID, email string, role Role) (string, error) {
	inv, err := s.inviteMember(ctx, s.db, t, email, role)
	return inv.Token, err
}

// InviteOnce is Invite for a script that may run again: an address that is a member, or has an open invitation, is a Conflict.
func (s *Service) InviteOnce(ctx context.Context, t ID, email string, role Role) (Invitation, error) {
	var member, invited bool
	err := s.db.NewRaw(`
		SELECT EXISTS (SELECT FROM memberships m JOIN users u ON u.id = m.user_id WHERE m.tenant_id = ?0 AND u.email = ?1),
		EXISTS (SELECT FROM invitations WHERE tenant_id = ?0 AND email = ?1 AND expires_at > ?2)`, t, normalEmail(email), s.now()).Scan(ctx, &member, &invited)
	switch {
	case err != nil:
		return Invitation{}, err
	case member:
		return Invitation{}, fault.OnField(fault.Conflict, "email", "this address is a member already")
	case invited:
		return Invitation{}, fault.OnField(fault.Conflict, "email", "this address has an open invitation; withdraw it to get a new link")
	}
	return s.inviteMember(ctx, s.db, t, email, role)
}

func (s *Service) inviteMember(ctx context.Context, db bun.IDB, t ID, email string, role Role) (Invitation, error) {
	email = normalEmail(email)
	var checks fault.Checks
	checkEmail(&checks, email)
	role.check(&checks)
	if err := checks.Err(); err != nil {
		return Invitation{}, err
	}
	return s.invite(ctx, db, Invitation{TenantID: t, Email: email, Role: role})
}

func (s *Service) invite(ctx context.Context, db bun.IDB, inv Invitation) (Invitation, error) {
	inv.Token = secret.NewToken()
	inv.ID, inv.TokenHash, inv.ExpiresAt = postgres.NewID(), secret.Hash(inv.Token), s.now().Add(invitationLifetime)
	_, err := db.NewInsert().Model(&inv).On("CONFLICT (tenant_id, email) DO UPDATE").
		Set("id = excluded.id, token_hash = excluded.token_hash, role = excluded.role, expires_at = excluded.expires_at").Exec(ctx)
	if err != nil {
		return Invitation{}, fmt.Errorf("store an invitation: %w", err)
	}
	return inv, nil
}

// Invitations returns the tenant's open invitations.
func (s *Service) Invitations(ctx context.Context, t ID) (open []Invitation, err error) {
	err = s.db.NewSelect().Model(&open).Where("tenant_id = ? AND expires_at > ?", t, s.now()).Order("email").Scan(ctx)
	return open, err
}

// Withdraw ends an open invitation.
func (s *Service) Withdraw(ctx context.Context, t ID, id uuid.UUID) (inv Invitation, err error) {
	err = s.db.NewRaw("DELETE FROM invitations WHERE tenant_id = ? AND id = ? RETURNING *", t, id).Scan(ctx, &inv)
	return inv, postgres.Found(err, "invitation")
}

// Invitation returns the open invitation of a token.
func (s *Service) Invitation(ctx context.Context, token string) (inv Invitation, err error) {
	err = s.db.NewSelect().Model(&inv).ColumnExpr("invitation.*, t.name AS tenant_name").
		ColumnExpr("EXISTS (SELECT FROM users u WHERE u.email = invitation.email) AS user_exists").
		Join("JOIN tenants t ON t.id = invitation.tenant_id").
		Where("token_hash = ? AND expires_at > ?", secret.Hash(token), s.now()).Scan(ctx)
	return inv, postgres.Found(err, "invitation")
}

// Accept uses up an invitation and returns the token of a session in its
// tenant. A new user chooses the password; one who exists must know it.
func (s *Service) Accept(ctx context.Context, token, password, ip string) (string, error) {
	if s.Ways.NoPasswords {
		return "", errNoPasswords
	}
	inv, err := s.Invitation(ctx, token)
	if err != nil {
		return "", err
	}
	var u User
	if inv.UserExists {
		u, err = s.verify(ctx, inv.Email, password, ip)
	} else {
		u, err = s.newUser(inv.Email, password)
	}
	if err != nil {
		return "", err
	}
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		err := postgres.Touched(tx.ExecContext(ctx, "DELETE FROM invitations WHERE token_hash = ?", inv.TokenHash))
		if err == nil && !inv.UserExists {
			_, err = tx.NewInsert().Model(&u).Exec(ctx)
		}
		if err != nil {
			return postgres.Found(err, "invitation")
		}
		return join(ctx, tx, inv.TenantID, u.ID, inv.Role)
	})
	if err != nil {
		return "", err
	}
	return s.startSession(ctx, u, inv.TenantID)
}
