package demo

import (
	"context"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/tennet"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// fillInvocations connects the tenant to both of TenneT's environments, fetches a week of settlement prices, and schedules the days to come.
func fillInvocations(ctx context.Context, a *app.App, t tenant.ID) error {
	for _, system := range [][2]string{{tennet.Production, tennet.ProductionKey}, {tennet.Acceptance, tennet.AcceptanceKey}} {
		p, err := a.Connections.Provider(ctx, system[0])
		if err == nil {
			_, err = ensureConnection(ctx, a, t, p.ID, connection.Edit{Name: &p.Name, Values: connection.Values{"apiKey": system[1]}})
		}
		if err != nil {
			return err
		}
	}
	daily := invocation.Schedule{
		Name: "Dutch settlement prices", Cron: "30 10 * * *", TimeZone: "Europe/Amsterdam", Range: "yesterday", Enabled: true,
		Request: invocation.Request{SystemID: tennet.Production, ResourcePath: "v1/settlement-prices", Tags: []string{"imbalance"}},
	}
	if _, err := a.Invocations.SaveSchedule(ctx, t, daily); err != nil && fault.KindOf(err) != fault.Conflict {
		return err
	}
	week, today := daily.Request, calendar.DateOf(a.Now().In(daily.Zone()))
	week.Params = map[string]string{"date_from": string(today.AddDays(-7)), "date_to": string(today)}
	_, err := a.Invocations.Start(ctx, t, week)
	return err
}
