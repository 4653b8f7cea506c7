package tenant

import (
	"context"
	"fmt"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// NewSetupToken returns the token of a one-time set-up link, or "" once the installation has a user.
func (s *Service) NewSetupToken(ctx context.Context) (string, error) {
	if done, err := s.db.NewSelect().Table("users").Exists(ctx); done || err != nil {
		return "", err
	}
	return s.invite(ctx, Invitation{Role: Admin})
}

// CheckSetupToken returns a NotFound fault unless the token can still be used.
func (s *Service) CheckSetupToken(ctx context.Context, token string) error {
	err := s.db.NewSelect().Model(&Invitation{}).Where("tenant_id IS NULL AND NOT EXISTS (SELECT FROM users)").
		Where("token_hash = ? AND expires_at > ?", secret.Hash(token), s.now()).Scan(ctx)
	return postgres.Found(err, "set-up link")
}

// SetUp makes the first tenant and the first user, who is its admin and the
// operator, and returns the token of their session. It ends all set-up links.
func (s *Service) SetUp(ctx context.Context, token, name, email, password string) (string, error) {
	if err := s.CheckSetupToken(ctx, token); err != nil {
		return "", err
	}
	u, err := s.newUser(email, password)
	if err != nil {
		return "", err
	}
	u.Operator = true
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		// Of two that race, the second waits here and then finds nothing to delete.
		if err := postgres.Touched(tx.ExecContext(ctx, "DELETE FROM invitations WHERE tenant_id IS NULL")); err != nil {
			return postgres.Found(err, "set-up link")
		}
		if _, err := tx.NewInsert().Model(&u).Exec(ctx); err != nil {
			return fmt.Errorf("create the first user: %w", err)
		}
		_, err := s.create(ctx, tx, name, u.ID)
		return err
	})
	if err != nil {
		return "", err
	}
	return s.startSession(ctx, u, ID{})
}
