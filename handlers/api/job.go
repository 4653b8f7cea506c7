package api

import (
	"context"

	"github.com/busbar-energy/busbar/domain/operations"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// Jobs registers the operator's view of the background work.
func (a *API) Jobs(installation *operations.Service) {
	route(a.only(operatorKeys), "Installation", "GET /jobs", "Show the background work", func(ctx context.Context, _ tenant.ID, _ *struct{}) (operations.Workload, error) {
		return installation.Workload(ctx)
	})
}
