package cost

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Assignment gives a meter a tariff: for as long as that is valid, or for some of those days.
type Assignment struct {
	bun.BaseModel `bun:"table:meter_tariffs" json:"-"`

	ID       uuid.UUID     `bun:",pk" json:"id"`
	TenantID tenant.ID     `json:"-"`
	MeterID  uuid.UUID     `json:"meterId"`
	TariffID uuid.UUID     `json:"tariffId"`
	FirstDay calendar.Date `json:"from,omitempty"`
	LastDay  calendar.Date `json:"to,omitempty" doc:"Included"`
}

// Values are a meter's own. Those that are empty are not known.
type Values struct {
	bun.BaseModel `bun:"table:meter_values" json:"-"`

	MeterID  uuid.UUID `bun:",pk" json:"-"`
	TenantID tenant.ID `json:"-"`
	KW       Amount    `bun:"kw" json:"kw,omitempty"`
	KVA      Amount    `bun:"kva" json:"kva,omitempty"`
	Amperes  Amount    `json:"amperes,omitempty"`
	KWhPerM3 Amount    `bun:"kwh_per_m3" json:"kwhPerM3,omitempty"`
	GasDay   bool      `json:"gasDay,omitempty" doc:"Its days begin at 06:00"`
	SubMeter bool      `json:"subMeter,omitempty" doc:"Another meter measures its energy too, so the tenant's cost leaves it out"`
}

func (v *Values) capacity(unit string) Amount {
	return map[string]Amount{"kW": v.KW, "kVA": v.KVA, "A": v.Amperes}[unit]
}

var errUnknown = fault.New(fault.NotFound, "meter or tariff not found")

// Apply stores meters' values, and then assignments, to which it gives ids: all or none. Repeating it changes nothing. Two tariffs of
// one kind that overlap are a Conflict, and so is a tariff that needs a value which its meter lacks.
func (s *Service) Apply(ctx context.Context, t tenant.ID, values []Values, assignments []Assignment) error {
	return s.apply(ctx, t, values, assignments, uuid.Nil)
}

// Replace is Apply for one meter, which loses its other assignments.
func (s *Service) Replace(ctx context.Context, t tenant.ID, v Values, assignments []Assignment) error {
	return s.apply(ctx, t, []Values{v}, assignments, v.MeterID)
}

func (s *Service) apply(ctx context.Context, t tenant.ID, values []Values, assignments []Assignment, cleared uuid.UUID) error {
	var checks fault.Checks
	var about Change
	for i := range values {
		v := &values[i]
		v.TenantID, about.MeterIDs = t, append(about.MeterIDs, v.MeterID)
		for name, a := range map[string]Amount{"kw": v.KW, "kva": v.KVA, "amperes": v.Amperes, "kwhPerM3": v.KWhPerM3} {
			checks.Require(a == "" || a.Decimal().IsPositive(), name, "must be a decimal above zero, not %.40q", a)
		}
	}
	for i := range assignments {
		a := &assignments[i]
		a.ID, a.TenantID, about.MeterIDs = postgres.NewID(), t, append(about.MeterIDs, a.MeterID)
		checkDays(&checks, "from", "to", a.FirstDay, a.LastDay)
	}
	if err := checks.Err(); err != nil || len(about.MeterIDs) == 0 {
		return err
	}
	return s.change(ctx, t, about, func(tx *postgres.Tx) (err error) {
		if cleared != uuid.Nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM meter_tariffs WHERE tenant_id = ? AND meter_id = ?", t, cleared)
		}
		if len(values) > 0 && err == nil {
			_, err = tx.NewInsert().Model(&values).On("CONFLICT (meter_id) DO UPDATE").Returning("NULL").Exec(ctx)
		}
		if len(assignments) > 0 && err == nil {
			_, err = tx.NewInsert().Model(&assignments).On("CONFLICT DO NOTHING").Returning("NULL").Exec(ctx)
		}
		if postgres.IsReferenced(err) {
			return errUnknown
		}
		return err
	})
}

// Unassign removes an assignment or, given a day, ends it with that.
func (s *Service) Unassign(ctx context.Context, t tenant.ID, id uuid.UUID, lastDay calendar.Date) error {
	var a Assignment
	if err := s.db.NewSelect().Model(&a).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx); err != nil {
		return postgres.Found(err, "assignment")
	}
	var checks fault.Checks
	if checkDays(&checks, "from", "to", a.FirstDay, lastDay); checks.Err() != nil {
		return checks.Err()
	}
	return s.change(ctx, t, Change{MeterIDs: []uuid.UUID{a.MeterID}}, func(tx *postgres.Tx) (err error) {
		if a.LastDay = lastDay; lastDay == "" {
			_, err = tx.NewDelete().Model(&a).WherePK().Exec(ctx)
		} else {
			_, err = tx.NewUpdate().Model(&a).WherePK().Exec(ctx)
		}
		return err
	})
}

// TermsOf returns a meter's own values and its assignments, the earliest first.
func (s *Service) TermsOf(ctx context.Context, t tenant.ID, meterID uuid.UUID) (v Values, assignments []Assignment, err error) {
	if err = s.db.NewSelect().Model(&v).Where("tenant_id = ? AND meter_id = ?", t, meterID).Scan(ctx); err == nil || errors.Is(err, sql.ErrNoRows) {
		err = s.db.NewSelect().Model(&assignments).Where("tenant_id = ? AND meter_id = ?", t, meterID).OrderExpr("first_day NULLS FIRST, id").Scan(ctx)
	}
	v.MeterID = meterID
	return v, assignments, err
}

// MoveMeter gives the meter that stays in a merge the other's values if it has none, and its tariffs of each kind of which it has none.
func (*Service) MoveMeter(ctx context.Context, tx *postgres.Tx, _ tenant.ID, from, into uuid.UUID) error {
	_, err := tx.ExecContext(ctx, `
		WITH kept AS (SELECT spec->>'kind' FROM meter_tariffs JOIN tariffs t ON t.id = tariff_id WHERE meter_id = ?1),
		own AS (UPDATE meter_values SET meter_id = ?1 WHERE meter_id = ?0 AND NOT EXISTS (SELECT FROM meter_values WHERE meter_id = ?1))
		UPDATE meter_tariffs SET meter_id = ?1 FROM tariffs t WHERE meter_id = ?0 AND t.id = tariff_id AND spec->>'kind' NOT IN (SELECT * FROM kept)`, from, into)
	return err
}

// misfitError is a Conflict between a meter and one of its assignments, or between that and the one before it.
type misfitError struct {
	MeterID, ID, IDBefore uuid.UUID
	Cause                 string
}

func (e misfitError) Error() string { return e.Cause }

func (e misfitError) Unwrap() error { return fault.New(fault.Conflict, "%s", e.Cause) }

// checkFit returns a misfitError that names the first thing in which some meters and their tariffs do not fit.
func checkFit(ctx context.Context, tx *postgres.Tx, t tenant.ID, about Change) error {
	var causes []misfitError
	err := tx.NewRaw(`
		WITH held AS (
			SELECT a.id, a.meter_id, spec, greatest(a.first_day, (spec->>'validFrom')::date) AS first, coalesce(least(a.last_day, (spec->>'validTo')::date), 'infinity') AS last
			FROM meter_tariffs a JOIN tariffs t ON t.id = a.tariff_id
			WHERE a.tenant_id = ?2 AND a.meter_id IN (SELECT meter_id FROM meter_tariffs WHERE tenant_id = ?2 AND tariff_id = ?0 UNION SELECT unnest(?1::uuid[]))),
		ordered AS (SELECT *, lag(id) OVER w AS id_before, lag(last) OVER w AS last_before, lag(spec->>'name') OVER w AS name_before FROM held WHERE first <= last
			WINDOW w AS (PARTITION BY meter_id, spec->>'kind' ORDER BY first, id))
		SELECT meter_id, ordered.id, CASE WHEN first <= last_before THEN id_before ELSE ordered.id END AS id_before, format('the meter "%s" %s', m.name, cause) AS cause
		FROM ordered JOIN meters m ON m.id = meter_id LEFT JOIN meter_values v USING (meter_id), LATERAL (SELECT CASE
			WHEN first <= last_before THEN format('would have two %s tariffs on %s: "%s" and "%s"', spec->>'kind', first, name_before, spec->>'name')
			WHEN m.energy_type = 'WATER' THEN 'measures water, whose m3 cannot be converted to kWh'
			WHEN spec->'capacityFee' IS NOT NULL AND CASE spec->>'capacityUnit' WHEN 'kW' THEN kw WHEN 'kVA' THEN kva ELSE amperes END IS NULL
				THEN format('needs its capacity in %s for the tariff "%s"', spec->>'capacityUnit', spec->>'name')
			WHEN kwh_per_m3 IS NULL AND (SELECT bool_or(quantity = 'volume') AND NOT bool_or(quantity = 'active_energy') FROM meter_series WHERE meter_id = m.id)
				THEN 'measures m3, which cannot be converted to kWh without its kWh per m3'
			END AS cause) AS c
		WHERE cause IS NOT NULL LIMIT 1`, about.TariffID, pgdialect.Array(about.MeterIDs), t).Scan(ctx, &causes)
	switch {
	case err != nil:
		return fmt.Errorf("check meters' tariffs: %w", err)
	case len(causes) > 0:
		return causes[0]
	}
	return nil
}
