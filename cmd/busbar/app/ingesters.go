package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

// ingesters returns what takes a stored file of each payload type.
func (a *App) ingesters() map[string]file.Ingester {
	all := map[string]file.Ingester{InvoiceType: {MaxBytes: invoice.MaxFileBytes, Ingest: a.ingestInvoices}}
	all[readingfile.Type] = file.Ingester{MaxBytes: web.MaxUpload, Ingest: a.ingestTable}
	for name := range MeterDecoders {
		all[name] = file.Ingester{MaxBytes: web.MaxUpload, Ingest: a.ingestReadings}
	}
	for name := range PriceDecoders {
		all[name] = file.Ingester{MaxBytes: web.MaxUpload, Ingest: func(ctx context.Context, r file.Record, data []byte) (string, error) {
			return a.Prices.Ingest(ctx, r.TenantID, r.Provider, r.PayloadType, data)
		}}
	}
	return all
}

var errNoTenant = fault.New(fault.Invalid, "readings and invoices belong to a tenant, and this file is the installation's")

func (a *App) ingestReadings(ctx context.Context, r file.Record, data []byte) (string, error) {
	if r.TenantID == tenant.Installation {
		return "", errNoTenant
	}
	payload, err := MeterDecoders.Decode(r.PayloadType, data)
	if err != nil {
		return "", err
	}
	lines := []string{"no data: the file holds no interval readings"}
	if len(payload.Series) > 0 {
		imported, err := a.Meters.ImportPayload(ctx, r.TenantID, payload)
		if err != nil {
			return "", err
		}
		lines = nil
		for _, s := range imported.Series {
			lines = append(lines, DescribeStored(s))
		}
	}
	return strings.Join(append(lines, payload.Warnings...), "\n"), nil
}

func (a *App) ingestTable(ctx context.Context, r file.Record, data []byte) (string, error) {
	if r.TenantID == tenant.Installation {
		return "", errNoTenant
	}
	imported, err := a.ReadingFiles.Import(ctx, r.TenantID, data, "", readingfile.Answers{})
	var lines []string
	if imported.Refused > 0 {
		lines = append(lines, readingfile.DescribeRefused(imported.Refused, imported.Problems[:min(len(imported.Problems), 10)]))
	}
	for _, s := range imported.Series {
		lines = append(lines, DescribeStored(s))
	}
	return strings.Join(append(lines, imported.Warnings...), "\n"), err
}

// DescribeStored says in a line what became of a series.
func DescribeStored(s meter.Stored) string {
	return fmt.Sprintf("meter %s, %s: %d added, %d corrected, %d unchanged", s.Identifier, s.Direction, s.Added, s.Corrected, s.Unchanged)
}

// DescribeImported says in a line what became of an invoice that did not fail.
func DescribeImported(i invoice.Imported) string {
	if i.Status == invoice.Draft {
		return "no data; it waits to be entered by hand"
	}
	return fmt.Sprintf("invoice %q: %s, %s", i.Number, i.Result, i.Status)
}

func (a *App) ingestInvoices(ctx context.Context, r file.Record, data []byte) (string, error) {
	if r.TenantID == tenant.Installation {
		return "", errNoTenant
	}
	var lines []string
	var errs []error
	for _, i := range a.Invoices.Import(ctx, r.TenantID, invoice.Source{Channel: invoice.BySupplier, ConnectionID: r.ConnectionID}, InvoiceDecoder, r.Name, data) {
		switch {
		case i.Err == nil:
			lines = append(lines, DescribeImported(i))
		case fault.KindOf(i.Err) == fault.Internal:
			return "", i.Err
		case i.Place != "":
			errs = append(errs, fmt.Errorf("%s: %w", i.Place, i.Err))
		default:
			errs = append(errs, i.Err)
		}
	}
	if len(errs) > 0 && len(lines) > 0 {
		errs = append([]error{fmt.Errorf("%d of %d invoices were stored", len(lines), len(lines)+len(errs))}, errs...)
	}
	return strings.Join(lines, "\n"), errors.Join(errs...)
}
