package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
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
	account = permission.NeedSpec{
		Type: permission.AccountData, Name: "Contract details", Purpose: "To prepare your switch of supplier.",
		Description: "Sample data need", PolicyLink: "https://example.com/privacy",
	}
	trial = Need("Three-week trial", "To show you what our monitoring finds.", meter.Electricity, "-P7D", "P14D")
)

func allow(household, account string) *utility.Choice {
	return &utility.Choice{Allow: true, Household: household, Account: account}
}

type sampleCustomer struct {
	name    string
	need    permission.NeedSpec
	utility utility.Client  // zero for foo-bar, where the choice's account is the metering point
	choice  *utility.Choice // nil for one who has not decided
	then    permission.CommandKind
}

var customers = []sampleCustomer{
	{"customer-1001", ongoing, utility.Lakeside, allow("shop", "1001"), permission.Retransmission},
	{"customer-1001", account, utility.Lakeside, allow("shop", "1001"), ""},
	{"customer-1002", year, utility.Mesa, &utility.Choice{Household: "house"}, ""},
	{"customer-1003", gas, utility.Lakeside, allow("dual", "1003"), ""},
	{"customer-1004", year, utility.Lakeside, nil, ""},
	{"customer-1005", ongoing, utility.Lakeside, allow("gas", "1005"), ""},
	{"customer-1006", year, utility.Mesa, allow("solar", "1006"), ""},
	{"customer-1007", ongoing, utility.Mesa, nil, ""},
	{"customer-1008", year, utility.Lakeside, allow("house", "1008"), ""},
	{"customer-1009", trial, utility.Client{}, allow("", "10000009"), ""},
	{"customer-1009", account, utility.Client{}, allow("", "10000009"), ""},
	{"customer-1010", ongoing, utility.Client{}, allow("", "10000010"), permission.Termination},
}

// fillConsents walks the customers through their consent links, waits for their data, and returns the need for a year.
func fillConsents(ctx context.Context, a *app.App, t tenant.ID) (uuid.UUID, error) {
	for _, step := range []func(sampleCustomer, context.Context, *app.App, tenant.ID) error{sampleCustomer.consent, sampleCustomer.command} {
		for _, c := range customers {
			if err := step(c, ctx, a, t); err != nil {
				return uuid.Nil, fmt.Errorf("%s: %w", c.name, err)
			}
		}
		if err := awaitIdle(ctx, a); err != nil {
			return uuid.Nil, err
		}
	}
	return ensureNeed(ctx, a, t, year)
}

// permissions returns the customer's need, and their permissions for it.
func (c sampleCustomer) permissions(ctx context.Context, a *app.App, t tenant.ID) (uuid.UUID, []permission.Permission, error) {
	need, err := ensureNeed(ctx, a, t, c.need)
	if err != nil {
		return need, nil, err
	}
	made, err := a.Permissions.List(ctx, t, permission.Filter{Customer: c.name, NeedID: need}, postgres.Paging{})
	return need, made.Items, err
}

func (c sampleCustomer) consent(ctx context.Context, a *app.App, t tenant.ID) error {
	need, made, err := c.permissions(ctx, a, t)
	if err != nil || slices.ContainsFunc(made, func(p permission.Permission) bool {
		return c.choice == nil || !p.Status.Waiting() || p.Progress.Answered
	}) {
		return err
	}
	customer, provider, settings := Customer{Origin: a.LocalURL}, utility.Provider, UtilityConnection(c.utility)
	if c.utility.ID == "" {
		customer.MeteringPoint, provider, settings = c.choice.Account, foobar.Provider, FooBarConnection()
	}
	via, err := ensureConnection(ctx, a, t, provider, settings)
	if err != nil {
		return err
	}
	link, err := a.Permissions.CreateLink(ctx, t, c.name, need.String())
	if err != nil {
		return err
	}
	return customer.Answer(ctx, link.URL, via, c.choice)
}

func (c sampleCustomer) command(ctx context.Context, a *app.App, t tenant.ID) error {
	_, made, err := c.permissions(ctx, a, t)
	if err == nil && c.then != "" && made[0].Status == permission.Accepted {
		_, err = a.Permissions.Submit(ctx, t, permission.Order{Kind: c.then, PermissionID: made[0].ID.String()})
	}
	return err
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
