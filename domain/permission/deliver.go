package permission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const maxWarnings = 5

// The values of ReadingsMessage.Resent.
const (
	fromSource = "source"
	fromStore  = "store"
)

func hasPoints(s meter.Series) bool { return len(s.Points) > 0 }

// splitRaw cuts a reply in halves by time until each part makes a small enough message. It runs outside any transaction.
func (d Delivery) splitRaw() ([][]byte, error) {
	var span calendar.Span
	for _, s := range d.Series {
		if hasPoints(s) {
			span = calendar.Span{From: calendar.Earliest(cmp.Or(span.From, s.Points[0].Start), s.Points[0].Start), To: calendar.Latest(span.To, s.Points[len(s.Points)-1].Start)}
		}
	}
	if span.From.IsZero() {
		return nil, nil
	}
	if RawSize(d.Raw) <= MaxRawSize || span.Empty() {
		return [][]byte{d.Raw}, nil
	}
	middle := span.From.Add(span.To.Sub(span.From) / 2)
	var parts [][]byte
	for _, early := range []bool{true, false} {
		payload, raw, err := d.Clip(d.Raw, func(_ *meter.Series, p meter.Point) bool { return p.Start.After(middle) != early })
		if err != nil {
			return nil, err
		}
		half, err := Delivery{Payload: payload, Raw: raw, Clip: d.Clip}.splitRaw()
		if err != nil {
			return nil, err
		}
		parts = append(parts, half...)
	}
	return parts, nil
}

// deliver stores a delivery and emits it, in the transaction that notes the progress.
func (s *Service) deliver(ctx context.Context, c *change, need NeedSpec, delivery Delivery, raw [][]byte, resent string) error {
	if err := s.remember(ctx, c, delivery.Values); err != nil {
		return err
	}
	for _, warning := range delivery.Warnings {
		if len(c.Progress.Warnings) < maxWarnings && !slices.Contains(c.Progress.Warnings, warning) {
			c.Progress.Warnings = append(c.Progress.Warnings, fault.Storable(warning))
		}
	}
	for i := range delivery.Series {
		series := &delivery.Series[i]
		c.Progress.Unfit = c.Progress.Unfit || !need.fits(series)
		series.Meter.TimeZone = cmp.Or(series.Meter.TimeZone, c.Zone)
		if hasPoints(*series) {
			c.Progress.cover(series)
		}
	}
	stored, err := s.deps.Meters.Store(ctx, c.tx, c.TenantID, meter.FromConsent, delivery.Series)
	if err != nil {
		return err
	}
	for _, series := range stored {
		if err := postgres.Later(ctx, c.tx, "INSERT INTO permission_meters VALUES ($1, $2) ON CONFLICT DO NOTHING", c.ID, series.MeterID); err != nil {
			return fmt.Errorf("link a meter: %w", err)
		}
	}
	for _, part := range raw {
		if err := s.emitRaw(ctx, c, part); err != nil {
			return err
		}
	}
	return s.emitReadings(ctx, c, delivery.Series, resent)
}

func (s *Service) emitRaw(ctx context.Context, c *change, raw []byte) error {
	text := unsafe.String(unsafe.SliceData(raw), len(raw)) //nolint:gosec // spares a large copy; Append keeps nothing of it
	return RawDataReceived.Append(ctx, s.deps.Events, c.tx, c.TenantID, c.ID, RawMessage{c.header(c.now), text})
}

// emitReadings gives each series messages of its own, of at most MaxMessageReadings.
func (s *Service) emitReadings(ctx context.Context, c *change, all []meter.Series, resent string) error {
	for _, series := range all {
		for points := range slices.Chunk(series.Points, MaxMessageReadings) {
			message := ReadingsMessage{Header: c.header(c.now), PartyID: c.PartyID, Resent: resent, Series: []DeliveredSeries{delivered(series, points)}}
			if err := ReadingsReceived.Append(ctx, s.deps.Events, c.tx, c.TenantID, c.ID, message); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetchAccount is the step of an accepted permission for accounting point data: one successful fetch fulfils it.
func (s *Service) fetchAccount(ctx context.Context, region AccountReader, access Access) (result, error) {
	points, raw, err := region.FetchAccount(ctx, access)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, c *change) error {
		if len(points) == 0 {
			if waited := c.now.Sub(c.AcceptedAt); waited < gapWait {
				c.DueAt, c.Failures, c.Problem = c.now.Add(min(max(soonestRecheck, waited), 24*time.Hour)), 0, ""
				return nil
			}
			return c.move(Unfulfillable, "The utility has no accounting point data.")
		}
		for _, point := range points {
			identity := meter.Identity{Identifier: point.Identifier, EnergyType: point.EnergyType, TimeZone: c.Zone}
			m, err := s.deps.Meters.Ensure(ctx, c.tx, c.TenantID, identity)
			if err != nil {
				return err
			}
			_, err = c.tx.ExecContext(ctx, `
				INSERT INTO permission_meters VALUES (?, ?, ?) ON CONFLICT (permission_id, meter_id) DO UPDATE SET account = excluded.account`, c.ID, m.ID, point)
			if err != nil {
				return fmt.Errorf("link a meter: %w", err)
			}
		}
		for _, part := range raw {
			if err := s.emitRaw(ctx, c, part); err != nil {
				return err
			}
		}
		for some := range slices.Chunk(points, maxMessagePoints) {
			if err := AccountReceived.Append(ctx, s.deps.Events, c.tx, c.TenantID, c.ID, AccountMessage{c.header(c.now), c.PartyID, some}); err != nil {
				return err
			}
		}
		return c.move(Fulfilled, "")
	}, nil
}

// Account returns the newest accounting point data of one of the tenant's meters, or nil.
func (s *Service) Account(ctx context.Context, m meter.Meter) (*meter.AccountingPoint, error) {
	var rows []struct {
		Account *meter.AccountingPoint `bun:",type:jsonb"`
	}
	err := s.deps.DB.NewRaw("SELECT account FROM permission_meters WHERE meter_id = ? AND account IS NOT NULL ORDER BY permission_id DESC LIMIT 1", m.ID).Scan(ctx, &rows)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0].Account, err
}
