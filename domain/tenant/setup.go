package tenant

import (
	"context"
	"fmt"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// NewSetupToken returns the token of a one-time set-up link, or "" once the installation has an operator.
func (s *Service) NewSetupToken(ctx context.Context) (string, error) {
	if done, err := s.db.NewSelect().Table("users").Where("operator").Exists(ctx); done || err != nil {
		return "", err
	}
	inv, err := s.invite(ctx, s.db, Invitation{Role: Admin})
	return inv.Token, err
}

// CheckSetupToken returns a NotFound fault unless the token can still be used.
func (s *Service) CheckSetupToken(ctx context.Context, token string) error {
	err := s.db.NewSelect().Model(&Invitation{}).Where("tenant_id IS NULL AND NOT EXISTS (SELECT FROM users WHERE operator)").
		Where("token_hash = ? AND expires_at > ?", secret.Hash(token), s.now()).Scan(ctx)
	return postgres.Found(err, "set-up link")
}

// SetUp makes a tenant and the first operator, who is its admin, and returns the token of their session. It ends all set-up links.
// Someone who has joined a scripted tenant before must know their password; where those are off, they get no session.
func (s *Service) SetUp(ctx context.Context, token, name, email, password string) (string, error) {
	if err := s.CheckSetupToken(ctx, token); err != nil {
		return "", err
	}
	u, err := s.userByEmail(ctx, email)
	exists := err == nil
	if fault.KindOf(err) == fault.NotFound {
		u, err = s.newUser(email, password)
	} else if exists && !s.Ways.NoPasswords {
		u, err = s.verify(ctx, email, password, "the set-up link")
	}
	if err != nil {
		return "", err
	}
	u.Operator = true
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		// Of two that race, the second waits here and then finds nothing to delete.
		if err := postgres.Touched(tx.ExecContext(ctx, "DELETE FROM invitations WHERE tenant_id IS NULL")); err != nil {
			return postgres.Found(err, "set-up link")
		}
		if _, err := tx.NewInsert().Model(&u).On("CONFLICT (id) DO UPDATE").Set("operator = true").Exec(ctx); err != nil {
			return fmt.Errorf("create the first user: %w", err)
		}
		t, err := s.create(ctx, tx, name)
		if err != nil {
			return err
		}
		return join(ctx, tx, t.ID, u.ID, Admin)
	})
	if err != nil || exists && s.Ways.NoPasswords {
		return "", err
	}
	return s.startSession(ctx, u, ID{})
}
