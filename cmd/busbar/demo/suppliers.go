package demo

import (
	"context"
	"errors"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// SupplierValues returns what connects to one of the sandbox's suppliers.
func SupplierValues(provider string) connection.Values {
	return map[string]connection.Values{
		supplier.UtilityAPI: {"meters": supplier.UtilityAPIMeter, "token": supplier.UtilityAPIToken},
		supplier.Fakturoid: {
			"account": supplier.FakturoidAccount, "contact": "admin@example.com", "clientId": supplier.FakturoidClientID, "clientSecret": supplier.FakturoidSecret,
		},
		supplier.EInvoiceList: {"listUrl": "https://supplier.example/invoices", "token": supplier.EInvoiceToken},
		supplier.Example:      {"account": supplier.ExampleAccount, "key": supplier.ExampleKey},
	}[provider]
}

// fillSuppliers connects the tenant to three suppliers. Fakturoid's second delivery point gets no meter, to show the follow-up inbox.
func fillSuppliers(ctx context.Context, a *app.App, t tenant.ID) error {
	connect := func(provider, name, point, place, zone string) error {
		_, err := a.Meters.Create(ctx, t, meter.Identity{Identifier: point, Name: place, EnergyType: meter.Electricity, TimeZone: zone})
		if err == nil || fault.KindOf(err) == fault.Conflict {
			_, err = ensureConnection(ctx, a, t, provider, connection.Edit{Name: &name, Values: SupplierValues(provider)})
		}
		return err
	}
	return errors.Join(
		connect(supplier.UtilityAPI, "Mesa Valley bills", supplier.UtilityAPIPoint, "Fresno warehouse", "America/Los_Angeles"),
		connect(supplier.Fakturoid, "Vzorová energie invoices", supplier.FakturoidPoint, "Brno workshop", "Europe/Prague"),
		connect(supplier.EInvoiceList, "Musterstrom e-invoices", supplier.EInvoicePoint, "Dresden office", "Europe/Berlin"),
	)
}
