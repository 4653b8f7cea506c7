package tenant

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Access is what an API key may do.
type Access string

// The kinds of access.
const (
	ReadOnly  Access = "read-only"
	ReadWrite Access = "read-write"
	PushOnly  Access = "push-only" // it can push readings and look up what became of them
)

// Key is an API key.
type Key struct {
	bun.BaseModel `bun:"table:api_keys"`

	ID         uuid.UUID `bun:",pk"`
	TenantID   ID
	Name       string
	Access     Access
	Hint       string // the token's first characters, to tell keys apart
	TokenHash  []byte
	CreatedAt  time.Time
	LastUsedAt time.Time `bun:",nullzero"` // to the minute

	Token string `bun:"-"` // only of a key that was just made
}

// Label names a key so that it can be told from others of its name.
func (k Key) Label() string { return k.Name + " (" + k.Hint + "…)" }

// CreateKey returns the token of a new key. It cannot be shown again.
func (s *Service) CreateKey(ctx context.Context, t ID, name string, access Access) (string, error) {
	key, err := s.IssueKey(ctx, t, name, access)
	return key.Token, err
}

// IssueKey is CreateKey for a caller that needs the whole key.
func (s *Service) IssueKey(ctx context.Context, t ID, name string, access Access) (Key, error) {
	return s.issueKey(ctx, s.db, t, name, access)
}

func (s *Service) issueKey(ctx context.Context, db bun.IDB, t ID, name string, access Access) (Key, error) {
	var checks fault.Checks
	checks.Text("name", name, 100)
	checks.Require(access == ReadOnly || access == ReadWrite || access == PushOnly, "access", "must be read-only, read-write or push-only")
	if err := checks.Err(); err != nil {
		return Key{}, err
	}
	token := "bb_" + secret.NewToken() + secret.NewToken()[:6]
	key := Key{
		ID: postgres.NewID(), TenantID: t, Name: strings.TrimSpace(name), Access: access,
		Hint: token[:9], TokenHash: secret.Hash(token), CreatedAt: s.now(), Token: token,
	}
	if _, err := db.NewInsert().Model(&key).Exec(ctx); err != nil {
		return Key{}, fmt.Errorf("store an API key: %w", err)
	}
	return key, nil
}

// Keys returns the tenant's keys, newest first.
func (s *Service) Keys(ctx context.Context, t ID) (keys []Key, err error) {
	err = s.db.NewSelect().Model(&keys).Where("tenant_id = ?", t).Order("id DESC").Scan(ctx)
	return keys, err
}

// RevokeKey ends a key at once.
func (s *Service) RevokeKey(ctx context.Context, t ID, id uuid.UUID) (key Key, err error) {
	err = s.db.NewRaw("DELETE FROM api_keys WHERE tenant_id = ? AND id = ? RETURNING *", t, id).Scan(ctx, &key)
	return key, postgres.Found(err, "API key")
}

// Authenticate returns the key of a token, or an Unauthenticated fault.
func (s *Service) Authenticate(ctx context.Context, token string) (Key, error) {
	var key Key
	err := s.db.NewSelect().Model(&key).Where("token_hash = $1").Conn(postgres.Bind(s.db, secret.Hash(token))).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return Key{}, fault.New(fault.Unauthenticated, "send a valid API key as Authorization: Bearer KEY")
	}
	if now := s.now(); err == nil && now.Sub(key.LastUsedAt) > time.Minute {
		_, err = s.db.ExecContext(ctx, "UPDATE api_keys SET last_used_at = ? WHERE id = ?", now, key.ID)
	}
	return key, err
}
