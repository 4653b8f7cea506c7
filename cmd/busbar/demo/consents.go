package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Need returns a data need for the days between two periods from today.
func Need(name, purpose string, energy meter.EnergyType, start, end string) permission.NeedSpec {
	return permission.NeedSpec{
		Type: permission.HistoricalData, Name: name, Purpose: purpose, Description: "Sample data need",
		PolicyLink: "https://example.com/privacy", EnergyType: energy, MinGranularity: meter.PT15M, MaxGranularity: meter.P1D,
		Duration: &permission.Duration{Type: permission.Relative, Start: start, End: end},
	}
}

// Past needs end two days ago, as yesterday by UTC is not always over in America.
var (
	year    = Need("A year of electricity", "To find the tariff that suits how you really use electricity.", meter.Electricity, "-P367D", "-P2D")
	ongoing = Need("Ongoing monitoring", "To warn you when your consumption is unusual.", meter.Electricity, "-P1M", "P1Y")
	gas     = Need("Three months of gas", "To estimate what a heat pump would save you.", meter.NaturalGas, "-P3M", "-P2D")
)

var customers = []struct {
	name    string
	need    permission.NeedSpec
	utility utility.Client
	choice  *utility.Choice // nil for one who has not decided
}{
	{"customer-1001", ongoing, utility.Lakeside, &utility.Choice{Allow: true, Household: "shop", Account: "1001"}},
	{"customer-1002", year, utility.Mesa, &utility.Choice{Household: "house"}},
	{"customer-1003", gas, utility.Lakeside, &utility.Choice{Allow: true, Household: "dual", Account: "1003"}},
	{"customer-1004", year, utility.Lakeside, nil},
	{"customer-1005", ongoing, utility.Lakeside, &utility.Choice{Allow: true, Household: "gas", Account: "1005"}},
	{"customer-1006", year, utility.Mesa, &utility.Choice{Allow: true, Household: "solar", Account: "1006"}},
	{"customer-1007", ongoing, utility.Mesa, nil},
	{"customer-1008", year, utility.Lakeside, &utility.Choice{Allow: true, Household: "house", Account: "1008"}},
}

// fillConsents walks the customers through their consent links, waits for their data, and returns the need for a year.
func fillConsents(ctx context.Context, a *app.App, t tenant.ID) (uuid.UUID, error) {
	for _, c := range customers {
		made, err := a.Permissions.List(ctx, t, permission.Filter{Customer: c.name}, postgres.Paging{})
		if err != nil {
			return uuid.Nil, err
		}
		if slices.ContainsFunc(made.Items, func(p permission.Permission) bool { return c.choice == nil || p.Status != permission.Validated }) {
			continue
		}
		via, err := ensureConnection(ctx, a, t, utility.Provider, UtilityConnection(c.utility))
		if err != nil {
			return uuid.Nil, err
		}
		need, err := ensureNeed(ctx, a, t, c.need)
		if err != nil {
			return uuid.Nil, err
		}
		link, err := a.Permissions.CreateLink(ctx, t, c.name, need.String())
		if err != nil {
			return uuid.Nil, err
		}
		if err := (Customer{Origin: a.LocalURL}).Answer(ctx, link.URL, via, c.choice); err != nil {
			return uuid.Nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	if err := awaitIdle(ctx, a); err != nil {
		return uuid.Nil, err
	}
	return ensureNeed(ctx, a, t, year)
}

func ensureConnection(ctx context.Context, a *app.App, t tenant.ID, provider string, edit connection.Edit) (uuid.UUID, error) {
	all, err := a.Connections.List(ctx, t)
	if i := slices.IndexFunc(all, func(c connection.Connection) bool { return c.Name == *edit.Name }); i >= 0 {
		return all[i].ID, nil
	} else if err != nil {
		return uuid.Nil, err
	}
	c, err := a.Connections.Create(ctx, t, provider, edit)
	return c.ID, err
}

func ensureNeed(ctx context.Context, a *app.App, t tenant.ID, spec permission.NeedSpec) (uuid.UUID, error) {
	all, err := a.Permissions.Needs(ctx, t)
	if i := slices.IndexFunc(all, func(n permission.Need) bool { return n.Spec.Name == spec.Name }); i >= 0 {
		return all[i].ID, nil
	} else if err != nil {
		return uuid.Nil, err
	}
	need, err := a.Permissions.CreateNeed(ctx, t, spec, true)
	return need.ID, err
}

func awaitIdle(ctx context.Context, a *app.App) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return a.AwaitIdle(ctx)
}
