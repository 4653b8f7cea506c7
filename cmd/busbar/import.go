package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type importCommand struct {
	storeCommand
	As     string   `required:"" placeholder:"TYPE" help:"The payload type: invoice or green-button."`
	Tenant string   `required:"" placeholder:"NAME" help:"The tenant that gets the data."`
	Files  []string `arg:"" name:"file" help:"The files. Each, or each invoice in it, is stored whole or not at all, and a bad one does not stop the others."`
}

func (c *importCommand) Run(ctx context.Context) error {
	if _, prices := app.PriceDecoders[strings.ToLower(c.As)]; prices {
		return fmt.Errorf("%s holds prices, which come only through a connection to their market; busbar inspect shows the file", c.As)
	}
	return c.withDB(ctx, func(db *postgres.DB) error {
		t, err := tenant.NewService(db, time.Now).ByName(ctx, c.Tenant)
		if err != nil {
			return err
		}
		events := event.NewLog(db, time.Now)
		meters := meter.NewService(db, events, time.Now)
		invoices := invoice.NewService(db, events, warningLog(), time.Now)
		var errs []error
		for _, name := range c.Files {
			data, err := readFile(name)
			if err == nil && strings.EqualFold(c.As, app.InvoiceType) {
				err = importInvoices(ctx, invoices, t.ID, name, data)
			} else if err == nil {
				err = c.importReadings(ctx, meters, t.ID, name, data)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
		return errors.Join(errs...)
	})
}

func (c *importCommand) importReadings(ctx context.Context, meters *meter.Service, t tenant.ID, name string, data []byte) error {
	imported, err := meters.Import(ctx, t, app.MeterDecoders, c.As, data)
	for _, s := range imported.Series {
		fmt.Printf("%s: %s\n", name, app.DescribeStored(s))
	}
	for _, warning := range imported.Warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", name, warning)
	}
	return err
}
