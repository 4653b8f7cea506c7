package demo

import (
	"context"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/energinet"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// fillEnerginet has a Danish home with solar panels hand over its token.
func fillEnerginet(ctx context.Context, a *app.App, t tenant.ID) error {
	c := sampleCustomer{name: "customer-4501", need: Need("Solar check", "To show how much of your own power you use.", meter.Electricity, "-P7D", "P6M")}
	id, made, err := c.permissions(ctx, a, t)
	if err != nil || len(made) > 0 {
		return err
	}
	if _, err := ensureConnection(ctx, a, t, energinet.Provider, connection.Edit{Name: new("Energinet")}); err != nil {
		return err
	}
	need, err := a.Permissions.Need(ctx, t, id)
	if err != nil {
		return err
	}
	_, err = a.Permissions.Apply(ctx, permission.Application{
		RegionID: energinet.Provider, Customer: c.name, Needs: []permission.Need{need},
		Values: connection.Values{"meteringPoint": energinet.SamplePoint, "refreshToken": energinet.Token(energinet.SamplePoint, a.Now().AddDate(1, 0, 0))},
	})
	if err != nil {
		return err
	}
	return awaitIdle(ctx, a)
}
