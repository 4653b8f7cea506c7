package meter

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// A Releaser frees another package's records from a meter that is about to be deleted, and has no identifiers any more.
type Releaser func(ctx context.Context, tx *postgres.Tx, t tenant.ID, id uuid.UUID) error

// OnDelete adds to what Delete calls. Call it before the Service is in use.
func (s *Service) OnDelete(release Releaser) { s.releasers = append(s.releasers, release) }

// Delete removes a meter with all its readings and corrections. Repeating it changes nothing.
func (s *Service) Delete(ctx context.Context, tx *postgres.Tx, t tenant.ID, id uuid.UUID) error {
	if _, err := holdPushed(ctx, tx, t, 1); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "DELETE FROM meter_identifiers WHERE tenant_id = ? AND meter_id = ?", t, id); err != nil {
		return err
	}
	for _, release := range s.releasers {
		if err := release(ctx, tx, t, id); err != nil {
			return err
		}
	}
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
