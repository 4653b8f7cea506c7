package web

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// InvoiceQuery are the parameters that narrow a list of invoices, its sums and its export.
type InvoiceQuery struct {
	Status       string `query:"status" doc:"matched, unmatched, conflict, draft, or inbox for the last three. Without it, the first two"`
	SupplierID   string `query:"supplierId"`
	MeterID      string `query:"meterId"`
	ConnectionID string `query:"connectionId" doc:"The connection that brought it"`
	Number       string `query:"number" doc:"The whole number"`
	Search       string `query:"q" doc:"A part of the number, the supplier's name or a delivery point"`
	From         string `query:"from" doc:"The first day of issue"`
	To           string `query:"to" doc:"The day after the last"`
}

// Filter checks the parameters.
func (q InvoiceQuery) Filter() (invoice.Filter, error) {
	f := invoice.Filter{
		Status: invoice.Status(q.Status), SupplierID: ID(q.SupplierID), MeterID: ID(q.MeterID), ConnectionID: ID(q.ConnectionID), Number: q.Number, Search: q.Search,
	}
	if q.Status == "inbox" {
		f.Status, f.Inbox = "", true
	}
	if !slices.Contains([]invoice.Status{"", invoice.Matched, invoice.Unmatched, invoice.Conflict, invoice.Draft}, f.Status) {
		return f, fault.OnField(fault.Invalid, "status", "status must be matched, unmatched, conflict, draft or inbox")
	}
	span, err := Range(q.From, q.To, calendar.ZoneOrUTC(""))
	if !span.From.IsZero() {
		f.From = calendar.DateOf(span.From)
	}
	if !span.To.IsZero() {
		f.To = calendar.DateOf(span.To)
	}
	return f, err
}

// ExportInvoices sends invoices as a CSV file that can be imported again.
func ExportInvoices(c echo.Context, invoices *invoice.Service, t tenant.ID, f invoice.Filter) error {
	return Download(c, "invoices.csv", CSV, func(w io.Writer) error {
		out := csv.NewWriter(w)
		_ = out.Write([]string{ // only buffered, and Error reports it
			"supplier", "vatId", "registrationId", "number", "kind", "creditNote", "issuedOn", "dueOn", "periodStart", "periodEnd",
			"currency", "net", "vat", "gross", "advances", "rounding", "payable", "energy", "deliveryPoints", "status",
		})
		err := invoices.Each(c.Request().Context(), t, f, func(inv *invoice.Invoice) error {
			return out.Write([]string{
				Cell(inv.Supplier.Name), Cell(inv.Supplier.VATID), Cell(inv.Supplier.RegistrationID), Cell(inv.Number), string(inv.Kind), strconv.FormatBool(inv.CreditNote),
				string(inv.IssuedOn), string(inv.DueOn), string(inv.PeriodStart), string(inv.PeriodEnd),
				inv.Currency, string(inv.Net), string(inv.VAT), string(inv.Gross), string(inv.Advances), string(inv.Rounding), string(inv.Payable), string(inv.Energy),
				Cell(strings.Join(inv.DeliveryPoints, "|")), string(inv.Status),
			})
		})
		if err != nil {
			return err
		}
		out.Flush()
		return out.Error()
	})
}

// SendAttachment sends one of an invoice's files.
func SendAttachment(c echo.Context, invoices *invoice.Service, f file.File) error {
	return Download(c, f.Name, f.MediaType, func(w io.Writer) error { return invoices.CopyFile(c.Request().Context(), w, f) })
}

// Attachments reads the uploaded files.
func Attachments(c echo.Context) (files []invoice.Attachment, err error) {
	err = EachFile(c.Request(), invoice.MaxFileBytes, func(name string, data []byte) error {
		files = append(files, invoice.Attachment{Name: name, Data: data})
		return nil
	})
	return files, err
}

// ImportInvoices stores what the uploaded files hold. If the upload breaks off after some files, that is one more failed result.
func ImportInvoices(c echo.Context, invoices *invoice.Service, t tenant.ID, via invoice.Channel, decode invoice.Decoder) (results []invoice.Imported, err error) {
	ctx := c.Request().Context()
	err = EachFile(c.Request(), invoice.MaxFileBytes, func(name string, data []byte) error {
		results = append(results, invoices.Import(ctx, t, invoice.Source{Channel: via}, decode, fault.Storable(name), data)...)
		return ctx.Err()
	})
	if err != nil && results != nil {
		return append(results, invoice.Imported{Place: "the rest of the upload", Result: invoice.Failed, Err: err}), nil
	}
	return results, err
}
