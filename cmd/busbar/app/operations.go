package app

import (
	"context"

	"github.com/busbar-energy/busbar/handlers/admin"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/metrics"
)

func (a *App) jobRoutes(site *admin.Site, v1 *api.API) {
	site.Jobs(a.Operations, func(ctx context.Context, id int64) error { return a.Jobs.Interrupt(ctx, id) }) // a.Jobs is made later
	v1.Jobs(a.Operations)
}

// measure counts requests and calls, if anyone can read the counts.
func (a *App) measure() {
	if a.MetricsListener == nil {
		return
	}
	a.metrics = metrics.New(a.Operations, a.Log)
	a.Router.Pre(a.metrics.Requests)
	a.Invoker.OnCall = a.metrics.Call
}
