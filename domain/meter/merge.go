package meter

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Merged tells that a meter is gone, and which one, its subject, has all that it had.
var Merged = event.Define[Merger]("meter.merged", "meter-data", "One meter was merged into another.")

// Merger is the payload of Merged.
type Merger struct {
	From uuid.UUID `json:"fromMeterId"`
	Into uuid.UUID `json:"meterId"`
}

// A Mover moves another package's records from one meter to another, which has the identifiers and readings by then.
type Mover func(ctx context.Context, tx *postgres.Tx, t tenant.ID, from, into uuid.UUID) error

// OnMerge adds to what Merge calls. Call it before the Service is in use.
func (s *Service) OnMerge(movers ...Mover) { s.movers = append(s.movers, movers...) }

// CheckMerge returns the reason why one meter cannot be merged into another, if there is one.
func CheckMerge(from, into Meter) error {
	switch {
	case from.ID == into.ID:
		return fault.New(fault.Invalid, "a meter cannot be merged with itself")
	case from.EnergyType != into.EnergyType:
		return fault.New(fault.Conflict, "meter %q measures %s, but %q measures %s", from.Identifier, from.EnergyType, into.Identifier, into.EnergyType)
	}
	return nil
}

// Merge moves all that one meter has to another and deletes it, in one transaction. The meter that stays keeps its
// name and zone. Where both have readings in one series, it keeps its own too, and those that differ become corrections.
func (s *Service) Merge(ctx context.Context, t tenant.ID, from, into uuid.UUID) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := holdPushed(ctx, tx, t, 1); err != nil {
			return err
		}
		meters, err := lock(ctx, tx, t, from, into)
		if err != nil {
			return err
		}
		if meters[from].ID == uuid.Nil || meters[into].ID == uuid.Nil {
			return errNoMeter
		}
		if err := CheckMerge(meters[from], meters[into]); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "UPDATE meter_identifiers SET meter_id = ? WHERE meter_id = ?", into, from); err != nil {
			return fmt.Errorf("move identifiers: %w", err)
		}
		if err := tx.WithConn(ctx, func(conn *pgx.Conn) error { return s.moveReadings(ctx, conn, from, meters[into]) }); err != nil {
			return fmt.Errorf("move readings: %w", err)
		}
		for _, move := range s.movers {
			if err := move(ctx, tx, t, from, into); err != nil {
				return err
			}
		}
		if err := s.Delete(ctx, tx, t, from); err != nil {
			return fmt.Errorf("delete a merged meter: %w", err)
		}
		if err := Identified.Append(ctx, s.events, tx, t, into, NewIdentifiers{[]uuid.UUID{into}}); err != nil {
			return err
		}
		return Merged.Append(ctx, s.events, tx, t, into, Merger{from, into})
	})
}

// moveReadings works a series at a time. It cuts the days anew, as the zones may differ.
func (s *Service) moveReadings(ctx context.Context, conn *pgx.Conn, from uuid.UUID, into Meter) error {
	rows, _ := conn.Query(ctx, `
		SELECT f.id, coalesce(i.id, f.id), f.origin = 'counter' FROM meter_series f LEFT JOIN meter_series i
			ON (i.meter_id, i.origin, i.quantity, i.direction, i.resolution) = ($2, f.origin, f.quantity, f.direction, f.resolution)
		WHERE f.meter_id = $1`, from, into.ID)
	pairs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Source, Target int64
		Counts         bool
	}])
	if err != nil {
		return err
	}
	cal := localDays{into.Location()}
	for _, p := range pairs {
		var ranges dayRanges
		var batch pgx.Batch
		ranges.add(p.Source, allTime, cal)
		if p.Target == p.Source {
			batch.Queue("UPDATE meter_series SET meter_id = $1 WHERE id = $2", into.ID, p.Source)
		} else {
			ranges.add(p.Target, allTime, cal)
			batch.Queue("UPDATE meter_corrections SET series_id = $1 WHERE series_id = $2", p.Target, p.Source)
		}
		days, err := ranges.load(ctx, conn)
		if err != nil {
			return err
		}
		var c changes
		samples := unpack(days[p.Source])
		if p.Target != p.Source && len(days[p.Target]) > 0 {
			samples = c.overlay(samples, &delivery{series: p.Target, quiet: p.Counts, samples: unpack(days[p.Target])})
		}
		cutIntoDays(samples, cal, func(day int64, samples []sample) { c.written = append(c.written, encodeDay(p.Target, day, samples)) })
		queueDays(&batch, c.written, days[p.Target])
		queueCorrections(&batch, c.replaced, s.now())
		if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
	}
	return nil
}
