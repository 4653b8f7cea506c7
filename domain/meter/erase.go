package meter

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Delete removes a meter with all its readings and corrections. Repeating it changes nothing.
func (*Service) Delete(ctx context.Context, tx *postgres.Tx, t tenant.ID, id uuid.UUID) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM meters WHERE tenant_id = ? AND id = ?", t, id)
	return err
}

// DeleteDays removes a meter's days of readings from one origin that begin within the spans, and their corrections.
func (*Service) DeleteDays(ctx context.Context, tx *postgres.Tx, t tenant.ID, id uuid.UUID, origin Origin, spans calendar.Spans) error {
	for _, s := range spans {
		_, err := tx.ExecContext(ctx, `
			WITH series AS (SELECT id FROM meter_series WHERE tenant_id = ?0 AND meter_id = ?1 AND origin = ?2),
			days AS (DELETE FROM meter_days WHERE series_id IN (SELECT id FROM series) AND first_start >= ?3 AND first_start < ?4)
			DELETE FROM meter_corrections WHERE series_id IN (SELECT id FROM series) AND old_start >= ?3 AND old_start < ?4`, t, id, origin, s.From, s.To)
		if err != nil {
			return err
		}
	}
	return nil
}
