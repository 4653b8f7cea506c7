package api

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// TariffRequest is what a tariff charges, net of VAT.
type TariffRequest cost.Spec

// Tariff is a stored tariff.
type Tariff struct {
	ID uuid.UUID `json:"id"`
	TariffRequest
}

// TariffDays narrow the days on which a meter has a tariff. Without them it has it for as long as that is valid.
type TariffDays struct {
	From calendar.Date `json:"from,omitempty"`
	To   calendar.Date `json:"to,omitempty" doc:"Included"`
}

// MeterTariff is one of a meter's tariffs.
type MeterTariff struct {
	TariffID uuid.UUID `json:"tariffId"`
	TariffDays
}

// MeterTerms are a meter's own values and all its tariffs.
type MeterTerms struct {
	cost.Values
	Tariffs []MeterTariff `json:"tariffs"`
}

// TariffMeterFilter matches meters. An empty one matches all.
type TariffMeterFilter struct {
	Identifier string           `json:"identifier,omitempty"`
	Prefix     string           `json:"prefix,omitempty" doc:"The beginning of an identifier"`
	Search     string           `json:"q,omitempty" doc:"A part of an identifier or of the name"`
	EnergyType meter.EnergyType `json:"energyType,omitempty"`
}

// TariffAssignment names either one meter or a filter.
type TariffAssignment struct {
	MeterID string             `json:"meterId,omitempty"`
	Filter  *TariffMeterFilter `json:"filter,omitempty"`
	TariffDays
}

// TariffAssigned says how many meters were given a tariff.
type TariffAssigned struct {
	Meters int `json:"meters"`
}

const costTag = "Costs"

func toTariff(t cost.Tariff) Tariff { return Tariff{t.ID, TariffRequest(t.Spec)} }

// Tariffs registers the routes of tariffs and their assignment.
func (a *API) Tariffs(costs *cost.Service, meters *meter.Service) {
	a = a.only(tenantKeys)
	route(a, costTag, "GET /tariffs", "List tariffs", func(ctx context.Context, t tenant.ID, in *ByName) (List[Tariff], error) {
		all, err := costs.Tariffs(ctx, t)
		if err != nil {
			return List[Tariff]{}, err
		}
		all = named(all, in.Name, func(t cost.Tariff) string { return t.Spec.Name })
		return slice(all, in.Paging, func(t cost.Tariff) string { return t.ID.String() }, toTariff)
	})
	route(a, costTag, "POST /tariffs", "Create a tariff", func(ctx context.Context, t tenant.ID, in *struct{ Body TariffRequest }) (Tariff, error) {
		tariff, err := costs.SaveTariff(ctx, t, uuid.Nil, cost.Spec(in.Body))
		return toTariff(tariff), err
	})
	route(a, costTag, "GET /tariffs/{id}", "Get a tariff", func(ctx context.Context, t tenant.ID, in *ByID) (Tariff, error) {
		tariff, err := costs.Tariff(ctx, t, in.id())
		return toTariff(tariff), err
	})
	route(a, costTag, "PUT /tariffs/{id}", "Replace a tariff", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body TariffRequest
	}) (Tariff, error) {
		tariff, err := costs.SaveTariff(ctx, t, in.id(), cost.Spec(in.Body))
		return toTariff(tariff), err
	})
	route(a, costTag, "DELETE /tariffs/{id}", "Delete a tariff", func(ctx context.Context, t tenant.ID, in *ByID) (Tariff, error) {
		tariff, err := costs.Tariff(ctx, t, in.id())
		if err == nil {
			err = costs.DeleteTariff(ctx, t, tariff.ID)
		}
		return toTariff(tariff), err
	})
	route(a, costTag, "POST /tariffs/{id}/meters", "Assign a tariff", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body TariffAssignment
	}) (TariffAssigned, error) {
		one := cost.Assignment{TariffID: in.id(), MeterID: web.ID(in.Body.MeterID), FirstDay: in.Body.From, LastDay: in.Body.To}
		if (in.Body.Filter == nil) == (in.Body.MeterID == "") {
			return TariffAssigned{}, fault.New(fault.Invalid, "give either meterId or filter")
		}
		if in.Body.Filter == nil {
			return TariffAssigned{1}, costs.Apply(ctx, t, nil, []cost.Assignment{one})
		}
		n, err := costs.AssignAll(ctx, t, meter.Filter(*in.Body.Filter), one)
		return TariffAssigned{n}, err
	})
	upload(a, costTag, "POST /tariffs/assignments/import", "Assign tariffs from CSV or XLSX", func(ctx context.Context, t tenant.ID, in *struct{ Raw }) (cost.TermsImport, error) {
		return web.ImportTerms(ctx, in.context.Request(), costs, t)
	})
	a.meterTerms(costs, meters)
}

func (a *API) meterTerms(costs *cost.Service, meters *meter.Service) {
	get := func(ctx context.Context, t tenant.ID, in *ByID) (MeterTerms, error) {
		if _, err := meters.Get(ctx, t, in.id()); err != nil {
			return MeterTerms{}, err
		}
		values, held, err := costs.TermsOf(ctx, t, in.id())
		return MeterTerms{values, each(held, func(a cost.Assignment) MeterTariff { return MeterTariff{a.TariffID, TariffDays{a.FirstDay, a.LastDay}} })}, err
	}
	route(a, costTag, "GET /meters/{id}/tariffs", "Get the tariffs and values of a meter", get)
	route(a, costTag, "PUT /meters/{id}/tariffs", "Replace the tariffs and values of a meter", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body MeterTerms
	}) (MeterTerms, error) {
		in.Body.MeterID = in.id()
		err := costs.Replace(ctx, t, in.Body.Values, each(in.Body.Tariffs, func(held MeterTariff) cost.Assignment {
			return cost.Assignment{MeterID: in.id(), TariffID: held.TariffID, FirstDay: held.From, LastDay: held.To}
		}))
		if err != nil {
			return MeterTerms{}, err
		}
		return get(ctx, t, &in.ByID)
	})
}
