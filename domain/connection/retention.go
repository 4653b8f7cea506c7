package connection

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	retention  = tenant.Retention("call_retention")
	pruneBatch = 10_000
)

// Retention returns for how many days the tenant's calls are kept.
func (s *Service) Retention(ctx context.Context, t tenant.ID) (int, error) {
	return retention.Days(ctx, s.db, t)
}

// SetRetention changes it. Older calls go with the next Prune.
func (s *Service) SetRetention(ctx context.Context, t tenant.ID, days int) error {
	return retention.Set(ctx, s.db, t, days)
}

// Prune removes the calls that are past their tenant's retention, a batch at a time.
func (s *Service) Prune(ctx context.Context) error {
	for {
		res, err := s.db.ExecContext(ctx, `
			DELETE FROM calls WHERE id IN (
				SELECT old.id FROM tenants t LEFT JOIN call_retention r ON r.tenant_id = t.id, LATERAL (
					SELECT id FROM calls WHERE tenant_id = t.id AND started_at < ?::timestamptz - coalesce(r.days, ?) * interval '1 day' LIMIT ?) AS old)`,
			s.now(), tenant.DefaultRetentionDays, pruneBatch)
		if err != nil {
			return fmt.Errorf("prune calls: %w", err)
		}
		if removed, err := res.RowsAffected(); err != nil || removed < pruneBatch {
			return err
		}
	}
}

// EraseCalls deletes the calls that were made for these subjects.
func EraseCalls(ctx context.Context, tx *postgres.Tx, subjects []uuid.UUID) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM calls WHERE subject = ANY(?)", pgdialect.Array(subjects))
	return err
}
