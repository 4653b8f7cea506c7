package connection

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

const rotateBatch = 1000

// Rotate encrypts every credential with a new key, all or none, and returns their
// number. From then on, a process with the old key can neither read nor write one.
func (v *Vault) Rotate(ctx context.Context, db *postgres.DB, key *secret.Key) (count int, err error) {
	type credential struct {
		bun.BaseModel `bun:"table:credentials"`

		OwnerID uuid.UUID `bun:",pk"`
		Kind    string    `bun:",pk"`
		Sealed  []byte
	}
	err = db.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.ExecContext(ctx, "LOCK TABLE credentials IN EXCLUSIVE MODE"); err != nil {
			return err
		}
		if postgres.Touched(tx.ExecContext(ctx, "UPDATE installation SET key_check = ? WHERE key_check = ?", key.Seal(keyCheckOwner, nil), v.check)) != nil {
			return ErrWrongKey
		}
		for last := (credential{}); ; {
			var batch []credential
			err := tx.NewSelect().Model(&batch).Where("(owner_id, kind) > (?, ?)", last.OwnerID, last.Kind).Order("owner_id", "kind").Limit(rotateBatch).Scan(ctx)
			if err != nil || len(batch) == 0 {
				return err
			}
			for i, c := range batch {
				plain, err := v.key.Open(sealedFor(c.OwnerID, c.Kind), c.Sealed)
				if err != nil {
					return fmt.Errorf("open the %s of %s: %w", c.Kind, c.OwnerID, err)
				}
				batch[i].Sealed = key.Seal(sealedFor(c.OwnerID, c.Kind), plain)
			}
			if _, err := tx.NewInsert().Model(&batch).On("CONFLICT (owner_id, kind) DO UPDATE").Exec(ctx); err != nil {
				return err
			}
			count, last = count+len(batch), batch[len(batch)-1]
		}
	})
	return count, err
}
