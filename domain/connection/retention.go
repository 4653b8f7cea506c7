package connection

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	defaultRetentionDays = 90
	maxRetentionDays     = 3650
	pruneBatch           = 10_000
)

// Retention returns for how many days the tenant's calls are kept.
func (s *Service) Retention(ctx context.Context, t tenant.ID) (days int, err error) {
	err = s.db.NewRaw("SELECT coalesce((SELECT days FROM call_retention WHERE tenant_id = ?), ?)", t, defaultRetentionDays).Scan(ctx, &days)
	return days, err
}

// SetRetention changes it. Older calls go with the next Prune.
func (s *Service) SetRetention(ctx context.Context, t tenant.ID, days int) error {
	if days < 1 || days > maxRetentionDays {
		return fault.OnField(fault.Invalid, "days", "days must be a whole number from 1 to %d", maxRetentionDays)
	}
	_, err := s.db.ExecContext(ctx, "INSERT INTO call_retention VALUES (?, ?) ON CONFLICT (tenant_id) DO UPDATE SET days = excluded.days", t, days)
	return err
}

// Prune removes the calls that are past their tenant's retention, a batch at a time.
func (s *Service) Prune(ctx context.Context) error {
	for {
		res, err := s.db.ExecContext(ctx, `
			DELETE FROM calls WHERE id IN (
				SELECT old.id FROM tenants t LEFT JOIN call_retention r ON r.tenant_id = t.id, LATERAL (
					SELECT id FROM calls WHERE tenant_id = t.id AND started_at < ?::timestamptz - coalesce(r.days, ?) * interval '1 day' LIMIT ?) AS old)`,
			s.now(), defaultRetentionDays, pruneBatch)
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
