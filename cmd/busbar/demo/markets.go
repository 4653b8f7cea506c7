package demo

import (
	"context"
	"errors"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// fillMarkets connects the tenant to markets of its own, beside the shared Czech ones. One token is wrong, to show a failing connection.
func fillMarkets(ctx context.Context, a *app.App, t tenant.ID) error {
	connect := func(provider, name string, values connection.Values) error {
		_, err := ensureConnection(ctx, a, t, provider, connection.Edit{Name: &name, Values: values})
		return err
	}
	return errors.Join(
		connect(market.Entsoe, "German prices", connection.Values{"zone": "DE-LU", "history": "P3M", "apiKey": market.EntsoeToken}),
		connect(market.EnergyCharts, "French prices", connection.Values{"zone": "FR", "history": "P1M"}),
		connect(market.Entsoe, "Polish prices (token expired)", connection.Values{"zone": "PL", "apiKey": "expired-token"}),
	)
}
