// Package cost owns tariffs, and works out what meters' energy costs under them. Nothing is stored of the result, so corrected
// readings and prices change it. A missing reading, tariff or price lowers its coverage, and is never counted as zero.
package cost

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// TermsChanged tells that tariffs, their assignments or meters' own values have changed.
var TermsChanged = event.Define[Change]("tariff.changed", "costs", "A tariff, its assignment or a meter's own values changed.")

// Change is the payload of TermsChanged. It names a tariff, and so all its meters, or some meters.
type Change struct {
	TariffID uuid.UUID   `json:"tariffId,omitzero"`
	MeterIDs []uuid.UUID `json:"meterIds"`
}

// Service is the way to tariffs and costs.
type Service struct {
	db     *postgres.DB
	meters *meter.Service
	prices *price.Service
	events *event.Log
	now    func() time.Time
}

// NewService returns a Service.
func NewService(db *postgres.DB, meters *meter.Service, prices *price.Service, events *event.Log, now func() time.Time) *Service {
	return &Service{db, meters, prices, events, now}
}

// Tariff returns one tariff. Another tenant's is NotFound.
func (s *Service) Tariff(ctx context.Context, t tenant.ID, id uuid.UUID) (tariff Tariff, err error) {
	err = s.db.NewSelect().Model(&tariff).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return tariff, postgres.Found(err, "tariff")
}

// Tariffs returns the tenant's tariffs by name.
func (s *Service) Tariffs(ctx context.Context, t tenant.ID) (all []Tariff, err error) {
	err = s.db.NewSelect().Model(&all).Where("tenant_id = ?", t).OrderExpr("lower(spec->>'name')").Scan(ctx)
	return all, err
}

// SaveTariff adds a tariff or, given an id, replaces one. A change that would make two of a meter's tariffs overlap is a Conflict.
func (s *Service) SaveTariff(ctx context.Context, t tenant.ID, id uuid.UUID, spec Spec) (Tariff, error) {
	series, err := s.prices.List(ctx, t)
	if err == nil {
		err = spec.normalize(series)
	}
	if err != nil {
		return Tariff{}, err
	}
	tariff := Tariff{ID: id, TenantID: t, Spec: spec, UpdatedAt: s.now()}
	if id == uuid.Nil {
		tariff.ID = postgres.NewID()
	}
	return tariff, s.change(ctx, t, Change{TariffID: tariff.ID}, func(tx *postgres.Tx) (err error) {
		if id == uuid.Nil {
			_, err = tx.NewInsert().Model(&tariff).Exec(ctx)
		} else {
			err = postgres.Touched(tx.NewUpdate().Model(&tariff).Where("tenant_id = ? AND id = ?", t, id).Exec(ctx))
		}
		if postgres.IsDuplicate(err) {
			return fault.OnField(fault.Conflict, "name", "a tariff of this name exists")
		}
		return postgres.Found(err, "tariff")
	})
}

// DeleteTariff removes a tariff. One that is assigned to a meter is a Conflict.
func (s *Service) DeleteTariff(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	err := postgres.Touched(s.db.ExecContext(ctx, "DELETE FROM tariffs WHERE tenant_id = ? AND id = ?", t, id))
	if postgres.IsReferenced(err) {
		return fault.New(fault.Conflict, "meters have this tariff; end its validity, or take it from them first")
	}
	return postgres.Found(err, "tariff")
}

// change runs fn under the tenant's one lock on tariffs, and commits unless the meters that it is about are then at odds with theirs.
func (s *Service) change(ctx context.Context, t tenant.ID, about Change, fn func(*postgres.Tx) error) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended('busbar.tariffs ' || ?, 0))", t); err != nil {
			return fmt.Errorf("lock tariffs: %w", err)
		}
		if err := fn(tx); err != nil {
			return err
		}
		if err := checkFit(ctx, tx, t, about); err != nil {
			return err
		}
		subject := about.TariffID
		if subject == uuid.Nil && len(about.MeterIDs) > 0 {
			subject = about.MeterIDs[0]
		}
		about.MeterIDs = append([]uuid.UUID{}, about.MeterIDs...) // a list, never null
		return TermsChanged.Append(ctx, s.events, tx, t, subject, about)
	})
}
