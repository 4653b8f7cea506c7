package cost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// held is a tariff with the days on which a meter has it.
type held struct {
	*Tariff
	first, last calendar.Date
}

func hold(t *Tariff, a Assignment) held {
	const open = "9999-12-31"
	return held{t, max(t.Spec.ValidFrom, a.FirstDay), min(cmp.Or(t.Spec.ValidTo, open), cmp.Or(a.LastDay, open))}
}

// group is meters whose energy is priced alike, so that their readings can be added up before they are priced.
type group struct {
	days     price.Days
	span     calendar.Span
	tariffs  []held
	kWhPerM3 Amount    // empty if the flows are in kWh
	needs    kindSet   // the kinds that its meters have at any time
	members  []*member // they lack the same capacities
	flows    []meter.Flow
}

type member struct {
	Values
	Name, TimeZone string
	assignments    []Assignment
}

func (m *member) lacksCapacity(t *Tariff) bool {
	return t.Spec.CapacityFee != "" && m.capacity(t.Spec.CapacityUnit) == ""
}

// members returns the meter that a query names, or else all that can have a tariff and are no sub-meters.
func (s *Service) members(ctx context.Context, t tenant.ID, q Query) (members []member, err error) {
	which := s.db.NewRaw("m.id = ?", q.MeterID)
	if q.MeterID == uuid.Nil {
		which = s.db.NewRaw("sub_meter IS NOT TRUE AND energy_type IS DISTINCT FROM 'WATER'")
	}
	err = s.db.NewRaw(`
		SELECT m.id AS meter_id, name, time_zone, kw, kva, amperes, kwh_per_m3, coalesce(gas_day, false) AS gas_day
		FROM meters m LEFT JOIN meter_values ON meter_id = m.id WHERE m.tenant_id = ? AND ? ORDER BY m.id`, t, which).Scan(ctx, &members)
	if err == nil && len(members) == 0 && q.MeterID != uuid.Nil {
		return nil, fault.New(fault.NotFound, "meter not found")
	}
	var assignments []Assignment
	if err == nil {
		all := s.db.NewSelect().Model(&assignments).Where("tenant_id = ?", t).Order("tariff_id", "first_day")
		postgres.WhereSet(all, "meter_id = ?", q.MeterID)
		err = all.Scan(ctx)
	}
	for _, a := range assignments {
		if i, found := slices.BinarySearchFunc(members, a.MeterID, func(m member, id uuid.UUID) int { return slices.Compare(m.MeterID[:], id[:]) }); found {
			members[i].assignments = append(members[i].assignments, a)
		}
	}
	return members, err
}

func (s *Service) groups(ctx context.Context, t tenant.ID, q Query) ([]*group, error) {
	members, err := s.members(ctx, t, q)
	if err != nil {
		return nil, err
	}
	ids := make([]uuid.UUID, len(members))
	for i, m := range members {
		ids[i] = m.MeterID
	}
	flows, flowsErr := s.meters.Flows(ctx, t, ids)
	all, err := s.Tariffs(ctx, t)
	if err = cmp.Or(err, flowsErr); err != nil {
		return nil, err
	}
	tariffs := map[uuid.UUID]*Tariff{}
	for i := range all {
		tariffs[all[i].ID] = &all[i]
	}
	other := tariffs[q.Instead]
	if other == nil && q.Instead != uuid.Nil {
		return nil, fault.OnField(fault.NotFound, "tariffId", "tariff not found")
	}
	var groups []*group
	byKey := map[string]*group{}
	for i := range members {
		m := &members[i]
		g := &group{days: price.Days{Zone: calendar.ZoneOrUTC(m.TimeZone), Start: map[bool]string{true: "06:00"}[m.GasDay]}}
		own := pickFlows(flows[m.MeterID], m.KWhPerM3 != "")
		if len(own) > 0 && own[0].Quantity == meter.Volume {
			g.kWhPerM3 = m.KWhPerM3
		}
		for _, a := range m.assignments {
			if tariff := tariffs[a.TariffID]; tariff != nil && !q.EnergyOnly && (other == nil || tariff.Spec.Kind != other.Spec.Kind) {
				g.tariffs = append(g.tariffs, hold(tariff, a))
			}
		}
		// A meter without tariffs stays out of both of a tenant's totals, so that they can be compared.
		if other != nil && (q.MeterID != uuid.Nil || len(m.assignments) > 0) {
			g.tariffs = append(g.tariffs, held{other, "0000-01-01", "9999-12-31"})
		}
		key := fmt.Sprint(m.TimeZone, m.GasDay, g.kWhPerM3)
		for _, h := range g.tariffs {
			g.needs |= setOf(h.Spec.Kind)
			key += " " + string(h.ID[:]) + string(h.first) + string(h.last) + strconv.FormatBool(m.lacksCapacity(h.Tariff))
		}
		if byKey[key] == nil || len(byKey[key].flows)+len(own) > meter.MaxProfileFlows {
			g.span, byKey[key], groups = q.span(g.days), g, append(groups, g)
		}
		byKey[key].members, byKey[key].flows = append(byKey[key].members, m), append(byKey[key].flows, own...)
	}
	return groups, nil
}

// pickFlows returns a meter's flows that cost money: its energy or else its volume, and net readings only where there is no consumption.
func pickFlows(all []meter.Flow, volume bool) (picked []meter.Flow) {
	find := func(q meter.Quantity, d meter.Direction) bool {
		i := slices.IndexFunc(all, func(f meter.Flow) bool { return f.Quantity == q && f.Direction == d })
		if i >= 0 {
			picked = append(picked, all[i])
		}
		return i >= 0
	}
	for _, q := range []meter.Quantity{meter.ActiveEnergy, meter.Volume} {
		if len(picked) == 0 && (q != meter.Volume || volume) && (find(q, meter.Consumption) || !find(q, meter.Net)) {
			find(q, meter.Production)
		}
	}
	if len(picked) > 0 {
		picked[0].Covers = true
	}
	return picked
}
