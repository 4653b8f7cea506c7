package meter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

var errNoMeter = fault.New(fault.NotFound, "meter not found")

// A claim asks for an identifier on behalf of a meter.
type claim struct {
	meter      uuid.UUID
	identifier string
}

// register grants the claims to identifiers that are free, and returns their number. It creates those of the
// new meters that got one. Keys are taken in one order, and before any lock on a meter, so writers cannot deadlock.
func (s *Service) register(ctx context.Context, tx *postgres.Tx, t tenant.ID, newMeters []Meter, claims []claim) (int, error) {
	if len(claims) == 0 {
		return 0, nil
	}
	var granted int
	var identified []uuid.UUID
	err := tx.WithConn(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `
			INSERT INTO meter_identifiers (tenant_id, meter_id, match_key, identifier)
			SELECT $1, * FROM unnest($2::uuid[], $3::text[], $4::text[]) AS w(id, key, identifier) ORDER BY key COLLATE "C"
			ON CONFLICT DO NOTHING RETURNING meter_id`, t,
			column(claims, func(c claim) [16]byte { return c.meter }),
			column(claims, func(c claim) string { return Key(c.identifier) }),
			column(claims, func(c claim) string { return c.identifier }))
		var id uuid.UUID
		got := map[uuid.UUID]bool{}
		_, err := pgx.ForEachRow(rows, []any{(*[16]byte)(&id)}, func() error {
			if granted++; !got[id] {
				got[id], identified = true, append(identified, id)
			}
			return nil
		})
		meters := slices.DeleteFunc(slices.Clone(newMeters), func(m Meter) bool { return !got[m.ID] })
		if err != nil || len(meters) == 0 {
			return err
		}
		_, err = conn.Exec(ctx, `
			INSERT INTO meters (tenant_id, created_at, id, identifier, name, energy_type, time_zone)
			SELECT $1, $2, * FROM unnest($3::uuid[], $4::text[], $5::text[], $6::text[], $7::text[])`, t, meters[0].CreatedAt,
			column(meters, func(m Meter) [16]byte { return m.ID }),
			column(meters, func(m Meter) string { return m.Identifier }),
			column(meters, func(m Meter) string { return m.Name }),
			column(meters, func(m Meter) string { return string(m.EnergyType) }),
			column(meters, func(m Meter) string { return m.TimeZone }))
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("register meters: %w", err)
	}
	if granted == 0 {
		return 0, nil
	}
	return granted, Identified.Append(ctx, s.events, tx, t, identified[0], NewIdentifiers{identified})
}

// AddIdentifier gives a meter a further identifier. One that it has changes nothing, and another meter's is fault.Conflict.
func (s *Service) AddIdentifier(ctx context.Context, t tenant.ID, meterID uuid.UUID, identifier string) error {
	var c fault.Checks
	c.Text("identifier", identifier, longestText)
	if err := c.Err(); err != nil {
		return err
	}
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := s.register(ctx, tx, t, nil, []claim{{meterID, strings.TrimSpace(identifier)}}); err != nil {
			return err
		}
		if meters, err := lock(ctx, tx, t, meterID); len(meters) == 0 {
			return cmp.Or(err, errNoMeter)
		}
		var owner Meter
		if err := tx.NewSelect().Model(&owner).Where(hasKey, t, Key(identifier)).Scan(ctx); err != nil || owner.ID == meterID {
			return err
		}
		return fault.OnField(fault.Conflict, "identifier", "the meter %q has this identifier; if the two are the same, merge them", owner.Name)
	})
}

// RemoveIdentifier takes an identifier from a meter, unless it is the only one. One that it lacks changes nothing.
func (s *Service) RemoveIdentifier(ctx context.Context, t tenant.ID, meterID uuid.UUID, identifier string) error {
	key := Key(fault.Storable(identifier))
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := holdPushed(ctx, tx, t, 1); err != nil {
			return err
		}
		if meters, err := lock(ctx, tx, t, meterID); len(meters) == 0 {
			return cmp.Or(err, errNoMeter)
		}
		if key == "" {
			return fault.OnField(fault.Invalid, "identifier", "must not be blank")
		}
		var left []string
		err := tx.NewRaw(`
			SELECT i.identifier FROM meter_identifiers i JOIN meters m ON m.id = i.meter_id
			WHERE m.id = ? AND match_key <> ? ORDER BY i.identifier <> m.identifier, match_key`, meterID, key).Scan(ctx, &left)
		if err != nil || len(left) == 0 {
			return cmp.Or(err, fault.OnField(fault.Conflict, "identifier", "a meter needs an identifier; add another one first"))
		}
		_, err = tx.ExecContext(ctx, `
			WITH removed AS (DELETE FROM meter_identifiers WHERE meter_id = ?0 AND match_key = ?1)
			UPDATE meters SET identifier = ?2 WHERE id = ?0`, meterID, key, left[0])
		return err
	})
}
