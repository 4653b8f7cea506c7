package tenant

import (
	"context"
	"fmt"
	"net/mail"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// User is someone who signs in.
type User struct {
	ID           uuid.UUID `bun:",pk"`
	Email        string
	PasswordHash string // empty for a user without a password
	// Operator lets the user run the installation. It gives no access to a tenant's data.
	Operator  bool
	CreatedAt time.Time
}

func normalEmail(email string) string {
	return strings.ToLower(strings.TrimSpace(fault.Storable(email)))
}

func checkEmail(checks *fault.Checks, email string) {
	address, err := mail.ParseAddress(email)
	checks.Require(err == nil && address.Address == email && len(email) <= 254, "email", "must be an e-mail address")
}

func (s *Service) userByEmail(ctx context.Context, email string) (u User, err error) {
	err = s.db.NewSelect().Model(&u).Where("email = ?", normalEmail(email)).Scan(ctx)
	return u, postgres.Found(err, "user")
}

// newUser checks the input and hashes the password, unless those are off; it stores nothing.
func (s *Service) newUser(email, password string) (User, error) {
	u := User{ID: postgres.NewID(), Email: normalEmail(email), CreatedAt: s.now()}
	var checks fault.Checks
	checkEmail(&checks, u.Email)
	if !s.Ways.NoPasswords {
		checkPassword(&checks, password)
	}
	err := checks.Err()
	if err == nil && !s.Ways.NoPasswords {
		u.PasswordHash, err = hashPassword(password, s.HashCost)
	}
	return u, err
}

// Users returns everyone who can sign in. It is for the operator.
func (s *Service) Users(ctx context.Context) (all []User, err error) {
	err = s.db.NewSelect().Model(&all).Order("email").Scan(ctx)
	return all, err
}

// SetOperator gives or takes the operator role. The last operator keeps it.
func (s *Service) SetOperator(ctx context.Context, user uuid.UUID, operator bool) (u User, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		var others []uuid.UUID
		if err := tx.NewRaw("SELECT id FROM users WHERE operator ORDER BY id FOR NO KEY UPDATE").Scan(ctx, &others); err != nil {
			return fmt.Errorf("lock the operators: %w", err)
		}
		if !operator && len(others) == 1 && others[0] == user {
			return fault.New(fault.Conflict, "the installation needs at least one operator")
		}
		return postgres.Found(tx.NewRaw("UPDATE users SET operator = ? WHERE id = ? RETURNING *", operator, user).Scan(ctx, &u), "user")
	})
	return u, err
}
