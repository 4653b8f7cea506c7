package connection

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Vault keeps credentials encrypted, in a table of their own. Each is bound to
// its owner, a connection or a permission, and does not open for another.
type Vault struct {
	key   *secret.Key
	check []byte // the database's key check, which a rotation changes
	// InstallationID is the same for as long as the database lives.
	InstallationID uuid.UUID
}

// ErrWrongKey refuses a key other than the one that the database's credentials are encrypted with.
var ErrWrongKey = errors.New("the encryption key is not the one that this database uses; " +
	"restore encryption.key in the data folder, set BUSBAR_ENCRYPTION_KEY, or finish an interrupted busbar rotate-key")

const keyCheckOwner = "installation"

// OpenVault ties a new database to the key, and returns ErrWrongKey if it is tied to another.
func OpenVault(ctx context.Context, db *postgres.DB, key *secret.Key) (*Vault, error) {
	v := &Vault{key: key}
	err := db.NewRaw(`
		INSERT INTO installation (id, key_check) VALUES (?, ?) ON CONFLICT (singleton) DO UPDATE SET singleton = true
		RETURNING id, key_check`, uuid.New(), key.Seal(keyCheckOwner, nil)).Scan(ctx, &v.InstallationID, &v.check)
	if err != nil {
		return nil, fmt.Errorf("check the encryption key: %w", err)
	}
	if _, err := key.Open(keyCheckOwner, v.check); err != nil {
		return nil, ErrWrongKey
	}
	return v, nil
}

// Token is an OAuth 2 token, or one that a customer pasted.
type Token struct {
	Access  string
	Refresh string
	Expires time.Time // zero if unknown
	Extra   Values    // the other text members of the token reply
	Origins Origins   // where it may be sent
}

// Slot names one kind of credential and its Go type. An owner has at most one of each kind.
type Slot[T any] string

// The slots.
const (
	Tokens Slot[Token] = "token"
	// Answers hold what a customer brought back from the permission administrator, until that confirms it.
	Answers Slot[url.Values]   = "answer"
	fields  Slot[sealedFields] = "fields"
)

func sealedFor(owner uuid.UUID, kind string) string { return owner.String() + " " + kind }

// Credentials are those of one owner, still encrypted.
type Credentials struct {
	vault  *Vault
	owner  uuid.UUID
	sealed map[string][]byte // by kind
}

// Load returns all credentials of an owner.
func (v *Vault) Load(ctx context.Context, db bun.IDB, owner uuid.UUID) (Credentials, error) {
	sealed, err := postgres.Pairs[string, []byte](ctx, db.NewRaw("SELECT kind, sealed FROM credentials WHERE owner_id = $1").Conn(postgres.Bind(db, owner)))
	return Credentials{v, owner, sealed}, postgres.Found(err, "credential")
}

// Of returns the credential of this kind, or a NotFound fault.
func (s Slot[T]) Of(all Credentials) (value T, err error) {
	sealed := all.sealed[string(s)]
	if len(sealed) == 0 {
		return value, fault.New(fault.NotFound, "credential not found")
	}
	plain, err := all.vault.key.Open(sealedFor(all.owner, string(s)), sealed)
	if err != nil {
		return value, ErrWrongKey
	}
	return value, json.Unmarshal(plain, &value)
}

// Get returns the owner's credential, or a NotFound fault.
func (s Slot[T]) Get(ctx context.Context, v *Vault, db bun.IDB, owner uuid.UUID) (value T, err error) {
	all, err := v.Load(ctx, db, owner)
	if err != nil {
		return value, err
	}
	return s.Of(all)
}

// Put stores the owner's credential.
func (s Slot[T]) Put(ctx context.Context, v *Vault, db bun.IDB, owner uuid.UUID, value T) error {
	return s.write(ctx, v, db, owner, value,
		"INSERT INTO credentials SELECT $1, $2, $3 FROM current ON CONFLICT (owner_id, kind) DO UPDATE SET sealed = excluded.sealed")
}

// Replace is Put, but never brings back a credential that was deleted meanwhile.
func (s Slot[T]) Replace(ctx context.Context, v *Vault, db bun.IDB, owner uuid.UUID, value T) error {
	return s.write(ctx, v, db, owner, value, "UPDATE credentials SET sealed = $3 FROM current WHERE owner_id = $1 AND kind = $2")
}

func (s Slot[T]) write(ctx context.Context, v *Vault, db bun.IDB, owner uuid.UUID, value T, query string) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// After a rotation, nothing is written with the old key.
	err = postgres.Touched(postgres.Exec(ctx, db, "WITH current AS (SELECT FROM installation WHERE key_check = $4), written AS ("+query+") SELECT FROM current",
		owner, string(s), v.key.Seal(sealedFor(owner, string(s)), plain), v.check))
	if errors.Is(err, sql.ErrNoRows) {
		return ErrWrongKey
	}
	return err
}

// Delete removes the owner's credential, if there is one.
func (s Slot[T]) Delete(ctx context.Context, db bun.IDB, owner uuid.UUID) error {
	return postgres.Later(ctx, db, "DELETE FROM credentials WHERE owner_id = $1 AND kind = $2", owner, string(s))
}

// Forget deletes all credentials of an owner.
func Forget(ctx context.Context, db bun.IDB, owner uuid.UUID) error {
	if err := postgres.Later(ctx, db, "DELETE FROM credentials WHERE owner_id = $1", owner); err != nil {
		return fmt.Errorf("delete credentials: %w", err)
	}
	return nil
}
