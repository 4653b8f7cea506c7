package connection

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// KeyCheck tells a database's encryption key from others, and gives nothing of it away.
type KeyCheck []byte

// ReadKeyCheck returns the database's check, which is empty until it is tied to a key.
func ReadKeyCheck(ctx context.Context, db bun.IDB) (KeyCheck, error) {
	var check []byte
	err := db.NewRaw("SELECT coalesce((SELECT key_check FROM installation), '')").Scan(ctx, &check)
	return check, err
}

// Accepts reports whether the database can be used with key, which is nil if there is none.
func (c KeyCheck) Accepts(key *secret.Key) bool {
	if len(c) == 0 || key == nil {
		return len(c) == 0
	}
	_, err := key.Open(keyCheckOwner, c)
	return err == nil
}

// ReplaceLostKey ties the database to key and drops all credentials.
// It disables every connection, so that none calls its provider with blank ones.
func ReplaceLostKey(ctx context.Context, tx *postgres.Tx, key *secret.Key) error {
	v := &Vault{key: key, check: key.Seal(keyCheckOwner, nil)}
	var ids []uuid.UUID
	err := tx.NewRaw(`
		WITH dropped AS (DELETE FROM credentials), tied AS (UPDATE installation SET key_check = ?)
		UPDATE connections SET enabled = false, due_at = NULL RETURNING id`, v.check).Scan(ctx, &ids)
	if err != nil {
		return fmt.Errorf("drop the credentials: %w", err)
	}
	for _, id := range ids {
		if err := fields.Put(ctx, v, tx, id, sealedFields{}); err != nil {
			return err
		}
	}
	return nil
}
