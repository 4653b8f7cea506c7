package demo

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

var auditedCustomer = sampleCustomer{
	name: "customer-1011", choice: allow("", supplier.SpotPoint),
	need: Need("Bill audit", "To check your invoices against what you used.", meter.Electricity, "-P15M", "P1Y"),
}

// spotTariffs are the contract with the sandbox's spot supplier, and an offer to compare it with.
var spotTariffs = []cost.Spec{
	{Name: "Spotlicht day-ahead", Kind: cost.Supply, BilledBy: supplier.SpotName, Unit: "MWh", Series: "cz-electricity", Price: "18"},
	{Name: "Foo-Bar grid use", Kind: cost.Grid, BilledBy: supplier.SpotName, Price: "0.084", PerDay: "0.45"},
	{Name: "Electricity tax", Kind: cost.Tax, BilledBy: supplier.SpotName, Price: "0.0205"},
	{Name: "Day and night offer", Kind: cost.Supply, Price: "0.135", Windows: []cost.Window{{From: "22:00", To: "06:00", Price: "0.095"}}},
}

// fillAudit gives one customer's meter its readings and tariffs, and connects the supplier that bills it with a few mistakes.
func fillAudit(ctx context.Context, a *app.App, t tenant.ID) error {
	if err := auditedCustomer.consent(ctx, a, t); err != nil {
		return err
	}
	if err := awaitIdle(ctx, a); err != nil {
		return err
	}
	meters, err := a.Meters.List(ctx, t, meter.Filter{Identifier: supplier.SpotPoint}, postgres.Paging{})
	if err != nil {
		return err
	}
	if len(meters.Items) == 0 {
		return fault.New(fault.NotFound, "no readings came for the metering point %s", supplier.SpotPoint)
	}
	for _, spec := range spotTariffs {
		id, err := ensureTariff(ctx, a, t, spec)
		if err == nil && spec.BilledBy != "" {
			err = a.Costs.Apply(ctx, t, nil, []cost.Assignment{{MeterID: meters.Items[0].ID, TariffID: id}})
		}
		if err != nil {
			return err
		}
	}
	_, err = ensureConnection(ctx, a, t, supplier.EInvoiceList, connection.Edit{
		Name: new("Spotlicht e-invoices"), Values: connection.Values{"listUrl": "https://spotlicht.example/invoices", "token": supplier.SpotToken},
	})
	if err != nil {
		return err
	}
	return awaitIdle(ctx, a)
}

func ensureTariff(ctx context.Context, a *app.App, t tenant.ID, spec cost.Spec) (uuid.UUID, error) {
	all, err := a.Costs.Tariffs(ctx, t)
	if i := slices.IndexFunc(all, func(t cost.Tariff) bool { return t.Spec.Name == spec.Name }); i >= 0 {
		return all[i].ID, nil
	} else if err != nil {
		return uuid.Nil, err
	}
	spec.Currency, spec.VATRate, spec.ValidFrom = "EUR", "19", "2024-01-01"
	tariff, err := a.Costs.SaveTariff(ctx, t, uuid.Nil, spec)
	return tariff.ID, err
}
