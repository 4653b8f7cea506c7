package tenant

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/throttle"
)

// AttemptLifetime is how long a user may take at the identity provider.
const AttemptLifetime = 15 * time.Minute

// Identity is who an identity provider says that someone is. Issuer and Subject never change; the address can.
type Identity struct {
	Issuer, Subject string
	Email           string
	EmailVerified   bool
}

// Attempt is a single sign-on under way. The browser keeps it, encrypted, so that any process can finish it.
type Attempt struct {
	State, Nonce, Verifier string
	Invitation             string // the token of one to accept
	ExpiresAt              time.Time
}

// IdentityProvider speaks OpenID Connect. Its errors are faults.
type IdentityProvider interface {
	// Address returns where the user signs in.
	Address(context.Context, Attempt) (string, error)
	// Identify redeems the code that they came back with.
	Identify(ctx context.Context, a Attempt, code string) (Identity, error)
}

// Ways are the ways to sign in. The zero value is by password alone.
type Ways struct {
	Provider    IdentityProvider
	NoPasswords bool
}

var errNoProvider = fault.New(fault.NotFound, "single sign-on is not set up")

// BeginSignOn returns an attempt, and the address to send the browser to.
func (s *Service) BeginSignOn(ctx context.Context, invitation string) (Attempt, string, error) {
	if s.Ways.Provider == nil {
		return Attempt{}, "", errNoProvider
	}
	if invitation != "" {
		if _, err := s.Invitation(ctx, invitation); err != nil {
			return Attempt{}, "", err
		}
	}
	a := Attempt{secret.NewToken(), secret.NewToken(), secret.NewToken() + secret.NewToken(), invitation, s.now().Add(AttemptLifetime)}
	address, err := s.Ways.Provider.Address(ctx, a)
	return a, address, err
}

// SignedOn is the result of a single sign-on.
type SignedOn struct {
	Token        string // of the session
	Email        string // the provider's; also set if the identity is refused
	PasswordGone bool
}

// FinishSignOn starts a session for the identity behind a code. One that has no place here is Forbidden.
func (s *Service) FinishSignOn(ctx context.Context, a Attempt, state, code, ip string) (out SignedOn, err error) {
	switch {
	case s.Ways.Provider == nil:
		return out, errNoProvider
	case state != a.State || !s.now().Before(a.ExpiresAt):
		return out, fault.New(fault.Unsupported, "this sign-in has expired, or was begun in another browser or tab; try again")
	case code == "":
		return out, fault.New(fault.Unsupported, "the identity provider did not sign you in")
	}
	limit := throttle.Limit{Key: "sign-on from " + ip, Max: 100, Window: guessWindow}
	if err := s.take(ctx, limit); err != nil {
		return out, err
	}
	who, err := s.Ways.Provider.Identify(ctx, a, code)
	if err != nil {
		return out, err
	}
	who.Email = normalEmail(who.Email)
	out.Email = who.Email
	var u User
	var in ID
	err = s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		var inv Invitation
		if a.Invitation != "" {
			err = tx.NewSelect().Model(&inv).Where("token_hash = ? AND expires_at > ?", secret.Hash(a.Invitation), s.now()).For("UPDATE").Scan(ctx)
			if err != nil {
				return postgres.Found(err, "invitation")
			}
		}
		var bound bool
		if u, bound, err = s.identified(ctx, tx, who); err != nil {
			return err
		}
		// Whoever chose the password need not be this person, and must not inherit what they are given. An operator has all already.
		if u.PasswordHash != "" && (a.Invitation != "" || (bound && !u.Operator)) {
			u.PasswordHash, out.PasswordGone = "", true
			err = storePassword(ctx, tx, u)
		}
		if in = inv.TenantID; err != nil || a.Invitation == "" {
			return err
		}
		return acceptAs(ctx, tx, u, who, inv)
	})
	if err == nil {
		err = limit.Refund(ctx, s.db)
	}
	if err == nil {
		out.Token, err = s.startSession(ctx, u, in)
	}
	return out, err
}

// identified returns the user that an identity is bound to. It binds a new one by its verified address, and says so.
func (s *Service) identified(ctx context.Context, tx *postgres.Tx, who Identity) (u User, bound bool, err error) {
	err = tx.NewSelect().Model(&u).Where("id = (SELECT user_id FROM identities WHERE issuer = ? AND subject = ?)", who.Issuer, who.Subject).Scan(ctx)
	if !errors.Is(err, sql.ErrNoRows) {
		return u, false, err
	}
	if !who.EmailVerified || who.Email == "" {
		return u, false, fault.New(fault.Forbidden, "the identity provider does not vouch for your e-mail address; verify it there and try again")
	}
	if err = tx.NewSelect().Model(&u).Where("email = ?", who.Email).Scan(ctx); errors.Is(err, sql.ErrNoRows) {
		u, err = s.admitInvited(ctx, tx, who.Email)
	}
	if err != nil {
		return u, false, err
	}
	if _, err = tx.ExecContext(ctx, "INSERT INTO identities VALUES (?, ?, ?)", who.Issuer, who.Subject, u.ID); postgres.IsDuplicate(err) {
		return u, false, fault.New(fault.Forbidden, "the account of this address belongs to another identity at the provider; ask the operator")
	}
	return u, true, err
}

// admitInvited makes a user, without a password, in each tenant that has invited the address.
func (s *Service) admitInvited(ctx context.Context, tx *postgres.Tx, email string) (User, error) {
	var open []Invitation
	if _, err := tx.NewDelete().Model(&open).Where("email = ? AND expires_at > ?", email, s.now()).Returning("*").Exec(ctx); err != nil {
		return User{}, fmt.Errorf("use up invitations: %w", err)
	}
	if len(open) == 0 {
		return User{}, fault.New(fault.Forbidden, "this address has no account and no invitation; ask an admin to invite you")
	}
	u := User{ID: postgres.NewID(), Email: email, CreatedAt: s.now()}
	_, err := tx.NewInsert().Model(&u).Exec(ctx)
	for _, inv := range open {
		if err == nil {
			err = join(ctx, tx, inv.TenantID, u.ID, inv.Role)
		}
	}
	return u, err
}

// acceptAs accepts an invitation to a user's address, or to the one that the provider now vouches for.
func acceptAs(ctx context.Context, tx *postgres.Tx, u User, who Identity, inv Invitation) error {
	if inv.Email != u.Email && (!who.EmailVerified || inv.Email != who.Email) {
		return fault.New(fault.Forbidden, "the invitation is for another address than the one you signed in with")
	}
	if _, err := tx.ExecContext(ctx, "DELETE FROM invitations WHERE id = ?", inv.ID); err != nil {
		return err
	}
	return join(ctx, tx, inv.TenantID, u.ID, inv.Role)
}
