package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
)

type invoiceInspection struct {
	Invoices []inspectedInvoice `json:"invoices"`
	Errors   []string           `json:"errors,omitempty"`
}

type inspectedInvoice struct {
	invoice.Document
	Attachments []inspectedAttachment `json:"attachments"`
}

type inspectedAttachment struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Size      int64  `json:"size"`
}

// inspectInvoices fails only if the file holds no readable invoice.
func inspectInvoices(name string, data []byte) error {
	var out invoiceInspection
	for _, found := range app.InvoiceDecoder(name, data) {
		d, err := found.Document, found.Err
		if err == nil && d.NoData {
			err = errors.New(strings.Join(append([]string{"the file holds no structured invoice data, and must be entered by hand."}, d.Warnings...), " "))
		} else if err == nil {
			d, err = d.Normalized()
		}
		if err != nil {
			out.Errors = append(out.Errors, fmt.Sprintf("%s: %v", placeIn(name, found.Place), err))
			continue
		}
		attachments := []inspectedAttachment{}
		for _, a := range d.Attachments {
			f := file.Describe(a.Name, a.Data)
			attachments = append(attachments, inspectedAttachment{f.Name, f.MediaType, f.Size})
		}
		out.Invoices = append(out.Invoices, inspectedInvoice{d, attachments})
	}
	if len(out.Invoices) == 0 {
		return errors.New(strings.Join(out.Errors, "\n"))
	}
	for _, cause := range out.Errors {
		fmt.Fprintln(os.Stderr, cause)
	}
	return json.NewEncoder(os.Stdout).Encode(out)
}

func importInvoices(ctx context.Context, invoices *invoice.Service, t tenant.ID, name string, data []byte) error {
	var errs []error
	for _, i := range invoices.Import(ctx, t, invoice.Source{Channel: invoice.ByUpload}, app.InvoiceDecoder, name, data) {
		switch place := placeIn(name, i.Place); {
		case i.Err != nil && i.Place != "":
			errs = append(errs, fmt.Errorf("%s: %w", i.Place, i.Err))
		case i.Err != nil:
			errs = append(errs, i.Err)
		default:
			fmt.Printf("%s: %s\n", place, app.DescribeImported(i))
		}
	}
	return errors.Join(errs...)
}

func placeIn(name, place string) string { return strings.TrimSuffix(name+", "+place, ", ") }
