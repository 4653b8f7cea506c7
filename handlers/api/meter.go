package api

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// MeterRequest is a new meter.
type MeterRequest struct {
	Identifier string           `json:"identifier"`
	Name       string           `json:"name,omitempty" doc:"The identifier if left out"`
	EnergyType meter.EnergyType `json:"energyType,omitempty" doc:"ELECTRICITY if left out; or NATURAL_GAS, HYDROGEN, HEAT, WATER"`
	TimeZone   string           `json:"timeZone,omitempty" doc:"An IANA name; UTC if left out"`
}

// MeterChange is all that can change in a meter.
type MeterChange struct {
	Name string `json:"name"`
}

// MeterIdentifier is a further identifier.
type MeterIdentifier struct {
	Identifier string `json:"identifier"`
}

// MeterMerge names the meter that is given up.
type MeterMerge struct {
	From string `json:"fromMeterId" doc:"The meter that is deleted once all that it has is moved"`
}

// Meter is a delivery point.
type Meter struct {
	ID          uuid.UUID        `json:"id"`
	Identifier  string           `json:"identifier"`
	Identifiers []string         `json:"identifiers" doc:"All by which it is found, identifier first"`
	Warnings    []string         `json:"warnings,omitempty" doc:"About identifiers whose check character is wrong"`
	Name        string           `json:"name"`
	EnergyType  meter.EnergyType `json:"energyType"`
	TimeZone    string           `json:"timeZone"`
	From        time.Time        `json:"from,omitzero" required:"false" doc:"Where its readings begin"`
	To          time.Time        `json:"to,omitzero" required:"false" doc:"Where its readings end"`
}

// MeterDetail adds what only the single meter has.
type MeterDetail struct {
	Meter
	Account *meter.AccountingPoint `json:"accountingPoint,omitempty" doc:"The newest accounting point data that a consent has brought"`
}

// Reading is the amount in one interval.
type Reading struct {
	Start     time.Time       `json:"start"`
	End       time.Time       `json:"end"`
	Value     string          `json:"value"`
	Unit      string          `json:"unit"`
	Direction meter.Direction `json:"direction"`
	Quality   meter.Quality   `json:"quality"`
}

// ImportForm is an uploaded file.
type ImportForm struct {
	File huma.FormFile `form:"file" required:"true"`
}

func toMeter(m meter.Meter) Meter {
	return Meter{m.ID, m.Identifier, m.Identifiers, m.Doubts(), m.Name, m.EnergyType, m.TimeZone, m.FirstStart, m.LastEnd}
}

func toReading(r meter.Reading) Reading {
	return Reading{r.Start, r.End, r.Value.String(), r.Quantity.Unit(), r.Direction, r.Quality}
}

// Meters registers the routes of meters and readings.
func (a *API) Meters(meters *meter.Service, permissions *permission.Service) {
	const tag = "Meters"
	a = a.only(tenantKeys)
	route(a, tag, "GET /meters", "List meters", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Identifier string `query:"identifier" doc:"Any of a meter's. Letter case and spaces do not matter"`
	}) (List[Meter], error) {
		page, err := meters.List(ctx, t, meter.Filter{Identifier: in.Identifier}, postgres.Paging(in.Paging))
		return list(page, toMeter), err
	})

	route(a, tag, "POST /meters", "Create a meter", func(ctx context.Context, t tenant.ID, in *struct{ Body MeterRequest }) (Meter, error) {
		identity := meter.Identity(in.Body)
		identity.EnergyType = cmp.Or(meter.EnergyType(strings.ToUpper(string(identity.EnergyType))), meter.Electricity)
		m, err := meters.Create(ctx, t, identity)
		return toMeter(m), err
	})

	get := func(ctx context.Context, t tenant.ID, in *ByID) (MeterDetail, error) {
		m, err := meters.Get(ctx, t, in.id())
		if err != nil {
			return MeterDetail{}, err
		}
		account, err := permissions.Account(ctx, m)
		return MeterDetail{toMeter(m), account}, err
	}
	route(a, tag, "GET /meters/{id}", "Get a meter", get)

	changed := func(ctx context.Context, t tenant.ID, in *ByID, err error) (MeterDetail, error) {
		if err != nil {
			return MeterDetail{}, err
		}
		return get(ctx, t, in)
	}

	route(a, tag, "PATCH /meters/{id}", "Rename a meter", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body MeterChange
	}) (MeterDetail, error) {
		return changed(ctx, t, &in.ByID, meters.Rename(ctx, t, in.id(), in.Body.Name))
	})

	route(a, tag, "POST /meters/{id}/identifiers", "Add an identifier to a meter", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body MeterIdentifier
	}) (MeterDetail, error) {
		return changed(ctx, t, &in.ByID, meters.AddIdentifier(ctx, t, in.id(), in.Body.Identifier))
	})

	route(a, tag, "DELETE /meters/{id}/identifiers", "Remove an identifier from a meter", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Identifier string `query:"identifier"`
	}) (MeterDetail, error) {
		return changed(ctx, t, &in.ByID, meters.RemoveIdentifier(ctx, t, in.id(), in.Identifier))
	})

	route(a, tag, "POST /meters/{id}/merge", "Merge another meter into this one", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body MeterMerge
	}) (MeterDetail, error) {
		return changed(ctx, t, &in.ByID, meters.Merge(ctx, t, web.ID(in.Body.From), in.id()))
	})

	route(a, tag, "POST /meters/list/import", "Add meters from CSV or XLSX", func(ctx context.Context, t tenant.ID, in *struct {
		EnergyType string `query:"energyType" doc:"For rows without one; ELECTRICITY if left out"`
		TimeZone   string `query:"timeZone" doc:"For rows without one; UTC if left out"`
		RawBody    huma.MultipartFormFiles[ImportForm]
	}) (meter.Listed, error) {
		data, err := web.ReadAll(in.RawBody.Data().File)
		if err != nil {
			return meter.Listed{}, err
		}
		return meters.ImportList(ctx, t, data, meter.EnergyType(strings.ToUpper(in.EnergyType)), in.TimeZone)
	})

	route(a, tag, "GET /meters/{id}/readings", "List readings", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		From       string           `query:"from" doc:"An instant, or a date in the meter's zone"`
		To         string           `query:"to"`
		Resolution meter.Resolution `query:"resolution" doc:"Sums per PT15M, PT30M, PT1H, P1D, P1M or P1Y in the meter's zone"`
		Direction  meter.Direction  `query:"direction"`
		Quantity   meter.Quantity   `query:"quantity"`
		LongPaging
	}) (out List[Reading], err error) {
		m, err := meters.Get(ctx, t, in.id())
		if err != nil {
			return out, err
		}
		span, err := web.Range(in.From, in.To, m.Location())
		if err != nil {
			return out, err
		}
		query := meter.Query{From: span.From, To: span.To, Resolution: in.Resolution, Direction: in.Direction, Quantity: in.Quantity}
		page, err := meters.Readings(ctx, t, m.ID, query, postgres.Paging(in.LongPaging))
		return list(page, toReading), err
	})
}
