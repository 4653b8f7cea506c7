package tenant

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 7 * 24 * time.Hour

var errSignedOut = fault.New(fault.Unauthenticated, "please sign in")

// Session is a signed-in user.
type Session struct {
	User        User
	HasPassword bool
	Memberships []Membership
	// Membership is the tenant they are working in; zero if they belong to none.
	Membership
}

// Places returns where what happens to the account is of concern: the installation, and the user's tenants.
func (s Session) Places() []ID {
	places := []ID{Installation}
	for _, m := range s.Memberships {
		if m.TenantID != Installation {
			places = append(places, m.TenantID)
		}
	}
	return places
}

// Account returns the user of an address and their memberships, without signing them in; both are zero for an unknown one.
func (s *Service) Account(ctx context.Context, email string) (account Session, err error) {
	if account.User, err = s.userByEmail(ctx, email); fault.KindOf(err) == fault.NotFound {
		return Session{}, nil
	} else if err == nil {
		account.Memberships, err = s.memberships(ctx, "m.user_id = ?", account.User.ID)
	}
	return account, err
}

// SignIn returns the token of a new session. Wrong credentials are Invalid, and too many of them Throttled.
func (s *Service) SignIn(ctx context.Context, email, password, ip string) (string, error) {
	u, err := s.verify(ctx, email, password, ip)
	if err != nil {
		return "", err
	}
	return s.startSession(ctx, u, ID{})
}

// startSession fails if the password has changed since u was read, so that no session outlives the change.
func (s *Service) startSession(ctx context.Context, u User, in ID) (string, error) {
	token := secret.NewToken()
	err := postgres.Touched(s.db.ExecContext(ctx, `
		INSERT INTO sessions SELECT ?, id, ?, ? FROM users WHERE id = ? AND password_hash = ? FOR SHARE`,
		secret.Hash(token), uuid.NullUUID{UUID: in, Valid: in != uuid.Nil}, s.now().Add(SessionLifetime), u.ID, u.PasswordHash))
	if errors.Is(err, sql.ErrNoRows) {
		return "", errSignedOut
	}
	return token, err
}

// Session returns the session of a token, with the roles as they are now, or an Unauthenticated fault.
func (s *Service) Session(ctx context.Context, token string) (Session, error) {
	var session Session
	var chosen ID
	u := &session.User
	err := s.db.NewRaw(`
		SELECT u.id, u.email, u.operator, u.password_hash <> '', s.tenant_id FROM sessions s JOIN users u ON u.id = s.user_id
		WHERE s.token_hash = ? AND s.expires_at > ?`, secret.Hash(token), s.now()).Scan(ctx, &u.ID, &u.Email, &u.Operator, &session.HasPassword, &chosen)
	if errors.Is(err, sql.ErrNoRows) {
		return Session{}, errSignedOut
	}
	if err == nil {
		session.Memberships, err = s.memberships(ctx, "m.user_id = ?", u.ID)
	}
	if err != nil {
		return Session{}, fmt.Errorf("load a session: %w", err)
	}
	if u.Operator {
		session.Memberships = append(session.Memberships, Membership{Installation, "Installation", u.ID, u.Email, Admin})
	}
	for i, m := range session.Memberships {
		if i == 0 || m.TenantID == chosen {
			session.Membership = m
		}
	}
	return session, nil
}

// Switch moves a session to another tenant of its user.
func (s *Service) Switch(ctx context.Context, token string, to ID) error {
	return postgres.Found(postgres.Touched(s.db.ExecContext(ctx, `
		UPDATE sessions s SET tenant_id = ?1 FROM users u WHERE s.token_hash = ?0 AND u.id = s.user_id
		AND ((u.operator AND ?2) OR EXISTS (SELECT FROM memberships WHERE user_id = u.id AND tenant_id = ?1))`,
		secret.Hash(token), to, to == Installation)), "tenant")
}

// SignOut ends a session. Repeating it changes nothing.
func (s *Service) SignOut(ctx context.Context, token string) error {
	_, err := s.db.ExecContext(ctx, "DELETE FROM sessions WHERE token_hash = ?", secret.Hash(token))
	return err
}
