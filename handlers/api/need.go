package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// DataNeedRequest is a new data need.
type DataNeedRequest struct {
	permission.NeedSpec
	Enabled *bool `json:"enabled,omitempty" doc:"True if left out"`
}

// DataNeed is a stored data need.
type DataNeed struct {
	ID uuid.UUID `json:"id"`
	permission.NeedSpec
	Enabled   bool      `json:"enabled"`
	CreatedAt time.Time `json:"createdAt"`
}

// DataNeedChange is all that can change in a data need.
type DataNeedChange struct {
	Enabled bool `json:"enabled"`
}

// RegionPreview is what one region would deliver for a data need today.
type RegionPreview struct {
	RegionConnectorID string               `json:"regionConnectorId"`
	Utilities         []string             `json:"utilities" doc:"The names of your enabled connections there"`
	Unsupported       string               `json:"unsupported,omitempty" doc:"Why it would deliver nothing"`
	Granularities     []meter.Resolution   `json:"granularities,omitempty"`
	Permission        permission.Timeframe `json:"permissionTimeframe,omitzero" required:"false"`
	Energy            permission.Timeframe `json:"energyDataTimeframe,omitzero" required:"false"`
}

func toRegionPreview(p permission.Preview) RegionPreview {
	return RegionPreview{p.RegionID, each(p.Utilities, same), p.Unsupported, p.Granularities, p.Permission, p.Energy}
}

// ToDataNeed returns a need as the API and EDDIE's routes show it.
func ToDataNeed(n permission.Need) DataNeed { return DataNeed{n.ID, n.Spec, n.Enabled, n.CreatedAt} }

// DataNeeds registers the routes of data needs.
func (a *API) DataNeeds(permissions *permission.Service) {
	const tag = "Data needs"
	a = a.only(tenantKeys)
	route(a, tag, "GET /data-needs", "List data needs", func(ctx context.Context, t tenant.ID, in *ByName) (List[DataNeed], error) {
		needs, err := permissions.Needs(ctx, t)
		if err != nil {
			return List[DataNeed]{}, err
		}
		needs = named(needs, in.Name, func(n permission.Need) string { return n.Spec.Name })
		return slice(needs, in.Paging, func(n permission.Need) string { return n.ID.String() }, ToDataNeed)
	})

	route(a, tag, "POST /data-needs", "Create a data need", func(ctx context.Context, t tenant.ID, in *struct{ Body DataNeedRequest }) (DataNeed, error) {
		need, err := permissions.CreateNeed(ctx, t, in.Body.NeedSpec, in.Body.Enabled == nil || *in.Body.Enabled)
		return ToDataNeed(need), err
	})

	get := func(ctx context.Context, t tenant.ID, in *ByID) (DataNeed, error) {
		need, err := permissions.Need(ctx, t, in.id())
		return ToDataNeed(need), err
	}
	route(a, tag, "GET /data-needs/{id}", "Get a data need", get)

	preview := func(ctx context.Context, t tenant.ID, spec permission.NeedSpec) (List[RegionPreview], error) {
		all, err := permissions.Preview(ctx, t, spec)
		return List[RegionPreview]{Items: each(all, toRegionPreview)}, err
	}
	route(a, tag, "POST /data-needs/preview", "Preview a new data need", func(ctx context.Context, t tenant.ID, in *struct{ Body DataNeedRequest }) (List[RegionPreview], error) {
		return preview(ctx, t, in.Body.NeedSpec)
	})
	route(a, tag, "GET /data-needs/{id}/preview", "Preview a data need", func(ctx context.Context, t tenant.ID, in *ByID) (List[RegionPreview], error) {
		need, err := get(ctx, t, in)
		if err != nil {
			return List[RegionPreview]{}, err
		}
		return preview(ctx, t, need.NeedSpec)
	})

	route(a, tag, "POST /data-needs/import", "Import an EDDIE data-needs file", func(ctx context.Context, t tenant.ID, in *struct{ RawBody []byte }) (permission.ImportedNeeds, error) {
		return permissions.ImportNeeds(ctx, t, in.RawBody)
	})

	route(a, tag, "DELETE /data-needs/{id}", "Delete an unused data need", func(ctx context.Context, t tenant.ID, in *ByID) (DataNeed, error) {
		need, err := get(ctx, t, in)
		if err != nil {
			return need, err
		}
		return need, permissions.DeleteNeed(ctx, t, need.ID)
	})

	route(a, tag, "PATCH /data-needs/{id}", "Enable or disable a data need", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body DataNeedChange
	}) (DataNeed, error) {
		if err := permissions.EnableNeed(ctx, t, in.id(), in.Body.Enabled); err != nil {
			return DataNeed{}, err
		}
		return get(ctx, t, &in.ByID)
	})
}
