package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/connectors/market"
	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type importCommand struct {
	storeCommand
	As       string   `required:"" placeholder:"TYPE" help:"The payload type: ${types}."`
	Provider string   `placeholder:"ID" help:"For prices, the provider that the files came from. Default: the one named like the type, or api-tennet-eu."`
	Tenant   string   `required:"" placeholder:"NAME" help:"The tenant that gets the data."`
	Files    []string `arg:"" name:"file" help:"The files. A bad file, invoice or row of readings does not stop the others."`

	Mapping string     `placeholder:"NAME" group:"For a table of readings" help:"A saved mapping. Default: the one that fits the header, if any."`
	Table   tableFlags `embed:"" group:"For a table of readings"`
}

func (c *importCommand) Run(ctx context.Context) error {
	return c.withDB(ctx, func(db *postgres.DB) error {
		t, err := tenant.NewService(db, time.Now).ByName(ctx, c.Tenant)
		if err != nil {
			return err
		}
		events := event.NewLog(db, time.Now)
		meters := meter.NewService(db, events, time.Now)
		invoices := invoice.NewService(db, events, warningLog(), time.Now)
		providers, err := connection.NewCatalogue(db, []fs.FS{catalogue.Files}, slices.Sorted(maps.Keys(app.PriceDecoders)), nil)
		if err != nil {
			return err
		}
		prices := price.NewService(db, providers, market.New(nil, app.PriceDecoders, time.Now), events, warningLog(), time.Now)
		_, holdsPrices := app.PriceDecoders[strings.ToLower(c.As)]
		var errs []error
		for _, name := range c.Files {
			data, err := readFile(name)
			if err == nil && strings.EqualFold(c.As, app.InvoiceType) {
				err = importInvoices(ctx, invoices, t.ID, name, data)
			} else if err == nil && holdsPrices {
				err = c.importPrices(ctx, prices, t.ID, name, data)
			} else if err == nil {
				err = c.importReadings(ctx, &readingfile.Service{DB: db, Meters: meters}, t.ID, name, data)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
		if whole := len(c.Files) - len(errs); whole > 0 {
			entry := activity.Entry{Action: "Import files", Detail: fmt.Sprintf("%d of %d, as %s", whole, len(c.Files), c.As)}
			errs = append(errs, recordCommand(ctx, db, entry, t.ID))
		}
		return errors.Join(errs...)
	})
}

func (c *importCommand) importReadings(ctx context.Context, tables *readingfile.Service, t tenant.ID, name string, data []byte) error {
	answers, err := c.Table.answers()
	if err != nil {
		return err
	}
	var imported meter.Imported
	if strings.EqualFold(c.As, readingfile.Type) {
		imported, err = tables.Import(ctx, t, data, c.Mapping, answers)
		err = cmp.Or(withFlags(err), refusal(imported.Refused, imported.Problems))
	} else {
		imported, err = tables.Meters.Import(ctx, t, app.MeterDecoders, c.As, data)
	}
	for _, s := range imported.Series {
		fmt.Printf("%s: %s\n", name, app.DescribeStored(s))
	}
	for _, warning := range imported.Warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", name, warning)
	}
	return err
}

// usualProviders names the provider of the payload types that are not named like theirs.
var usualProviders = map[string]string{"tennet": "api-tennet-eu"}

func (c *importCommand) importPrices(ctx context.Context, prices *price.Service, t tenant.ID, name string, data []byte) error {
	payloadType := strings.ToLower(c.As)
	summary, err := prices.Ingest(ctx, t, cmp.Or(c.Provider, usualProviders[payloadType], payloadType), payloadType, data)
	if err == nil {
		fmt.Printf("%s: %s\n", name, summary)
	}
	return err
}
