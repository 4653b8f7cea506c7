package permission

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// MoveMeter links a meter's permissions to the one that it is being merged into. It is a meter.Mover.
func (*Service) MoveMeter(ctx context.Context, tx *postgres.Tx, _ tenant.ID, from, into uuid.UUID) error {
	_, err := tx.ExecContext(ctx, `
		WITH linked_to_both AS (
			DELETE FROM permission_meters WHERE meter_id = ?0 AND permission_id IN (SELECT permission_id FROM permission_meters WHERE meter_id = ?1)
			RETURNING permission_id, account
		), filled AS (
			UPDATE permission_meters kept SET account = b.account FROM linked_to_both b
			WHERE kept.meter_id = ?1 AND kept.permission_id = b.permission_id AND kept.account IS NULL
		)
		UPDATE permission_meters SET meter_id = ?1 WHERE meter_id = ?0 AND permission_id NOT IN (SELECT permission_id FROM linked_to_both)`, from, into)
	if err != nil {
		return fmt.Errorf("move a meter's permissions: %w", err)
	}
	return nil
}
