package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// RegionHealth is how a region in which the tenant has connections is doing.
type RegionHealth struct {
	RegionConnectorID string                `json:"regionConnectorId"`
	Status            string                `json:"status" enum:"UP,DOWN,UNKNOWN,OUT_OF_SERVICE" doc:"DOWN if any of its administrators is"`
	Administrators    []AdministratorHealth `json:"permissionAdministrators"`
}

// AdministratorHealth is how one permission administrator is doing.
type AdministratorHealth struct {
	ConnectorID  uuid.UUID `json:"externalConnectorId"`
	CompanyID    string    `json:"companyId"`
	Name         string    `json:"name"`
	Status       string    `json:"status" enum:"UP,DOWN,UNKNOWN,OUT_OF_SERVICE"`
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failingSince,omitzero" required:"false"`
	LastSuccess  time.Time `json:"lastSuccess,omitzero" required:"false"`
	Active       int       `json:"activePermissions"`
	Delayed      int       `json:"delayedPermissions"`
}

// Health registers the health of regions and permission administrators.
func (a *API) Health(permissions *permission.Service) {
	route(a.only(tenantKeys), "Permissions", "GET /health", "Get the health of regions", func(ctx context.Context, t tenant.ID, _ *struct{}) (List[RegionHealth], error) {
		regions, err := permissions.HealthByRegion(ctx, t)
		return List[RegionHealth]{Items: each(regions, func(r permission.RegionHealth) RegionHealth {
			return RegionHealth{r.ID, r.Status(), each(r.Administrators, func(h permission.Health) AdministratorHealth {
				return AdministratorHealth{h.ID, h.CompanyID, h.Name, h.Status(), h.Failure, h.FailingSince, h.LastSuccess, h.Active, h.Delayed}
			})}
		})}, err
	})
}
