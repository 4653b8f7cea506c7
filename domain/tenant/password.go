package tenant

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/alexedwards/argon2id"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/throttle"
)

// MinPasswordLength is counted in characters.
const MinPasswordLength = 12

const guessWindow = 15 * time.Minute

var errNoPasswords = fault.New(fault.Forbidden, "passwords are turned off; use single sign-on")

// hashing bounds the memory that a burst of sign-ins can take.
var hashing = make(chan struct{}, 4)

// hashCost is OWASP's recommendation for Argon2id.
var hashCost = argon2id.Params{Memory: 19 * 1024, Iterations: 2, Parallelism: 1, SaltLength: 16, KeyLength: 32}

func hashPassword(password string, cost argon2id.Params) (string, error) {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	return argon2id.CreateHash(password, &cost)
}

func passwordMatches(password, hash string) bool {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	match, err := argon2id.ComparePasswordAndHash(password, hash)
	return err == nil && match
}

// decoyHash makes an unknown address take as long to refuse as a known one.
var decoyHash = sync.OnceValues(func() (string, error) { return hashPassword(secret.NewToken(), hashCost) })

func checkPassword(checks *fault.Checks, password string) {
	checks.Require(len([]rune(password)) >= MinPasswordLength, "password", "must be at least %d characters", MinPasswordLength)
	checks.Optional("password", password, 256)
}

// verify returns the user with this address and password. Guesses are counted
// before they are checked, so a burst cannot slip past the limits. The tightest
// limit is per network address, so that a stranger cannot easily lock a user out.
// Counts belong to one password, so a reset ends a lock-out.
func (s *Service) verify(ctx context.Context, email, password, ip string) (User, error) {
	if s.Ways.NoPasswords {
		return User{}, errNoPasswords
	}
	u, err := s.userByEmail(ctx, email)
	if fault.KindOf(err) == fault.NotFound || err == nil && u.PasswordHash == "" {
		u.PasswordHash, err = decoyHash()
	}
	if err != nil {
		return User{}, err
	}
	account := normalEmail(email) + " " + u.PasswordHash
	limits := []throttle.Limit{
		{Key: "guess " + account + " from " + ip, Max: 5, Window: guessWindow},
		{Key: "guess from " + ip, Max: 100, Window: guessWindow},
		{Key: "guess " + account, Max: 50, Window: guessWindow},
	}
	for _, limit := range limits {
		if err := s.take(ctx, limit); err != nil {
			return User{}, err
		}
	}
	if !passwordMatches(password, u.PasswordHash) {
		return User{}, fault.New(fault.Invalid, "the e-mail address or the password is wrong")
	}
	for _, limit := range limits {
		if err := limit.Refund(ctx, s.db); err != nil {
			return User{}, err
		}
	}
	return u, nil
}

func (s *Service) take(ctx context.Context, limit throttle.Limit) error {
	wait, err := limit.Take(ctx, s.db, s.now())
	if err == nil && wait > 0 {
		return fault.New(fault.Throttled, "too many attempts; try again in %.0f min", math.Ceil(wait.Minutes()))
	}
	return err
}

// ChangePassword ends all of the user's sessions and returns the token of a new one.
func (s *Service) ChangePassword(ctx context.Context, session Session, current, password, ip string) (string, error) {
	u, err := s.verify(ctx, session.User.Email, current, ip)
	if fault.KindOf(err) == fault.Invalid {
		return "", fault.OnField(fault.Invalid, "current", "this is not your current password")
	}
	if err == nil {
		u, err = s.setPassword(ctx, u, password)
	}
	if err != nil {
		return "", err
	}
	return s.startSession(ctx, u, session.TenantID)
}

// ResetPassword gives the user a random password, which it returns, and ends all their sessions.
// It also frees the account from its identities, so that the next single sign-on binds one anew.
func (s *Service) ResetPassword(ctx context.Context, email string) (string, error) {
	u, err := s.userByEmail(ctx, email)
	if err != nil {
		return "", err
	}
	password := secret.NewToken()
	if _, err = s.db.ExecContext(ctx, "DELETE FROM identities WHERE user_id = ?", u.ID); err == nil {
		_, err = s.setPassword(ctx, u, password)
	}
	return password, err
}

func (s *Service) setPassword(ctx context.Context, u User, password string) (User, error) {
	changed, err := s.newUser(u.Email, password)
	if err != nil {
		return User{}, err
	}
	u.PasswordHash = changed.PasswordHash
	return u, s.db.InTx(ctx, func(tx *postgres.Tx) error { return storePassword(ctx, tx, u) })
}

// storePassword also ends the user's sessions.
func storePassword(ctx context.Context, tx *postgres.Tx, u User) error {
	if _, err := tx.NewUpdate().Model(&u).Column("password_hash").WherePK().Exec(ctx); err != nil {
		return fmt.Errorf("store a password: %w", err)
	}
	_, err := tx.ExecContext(ctx, "DELETE FROM sessions WHERE user_id = ?", u.ID)
	return err
}
