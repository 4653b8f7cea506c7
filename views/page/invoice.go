package page

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/views/kit"
)

var backToInvoices = kit.Link{Label: "Invoices", Href: "/invoices"}

type toned struct {
	tone  kit.Tone
	label string
}

var invoiceStatuses = map[invoice.Status]toned{
	invoice.Matched: {kit.Good, "Matched"}, invoice.Unmatched: {kit.Warn, "No meter"}, invoice.Conflict: {kit.Bad, "Conflict"}, invoice.Draft: {kit.Info, "Draft"},
}

var invoiceKinds = map[invoice.Kind]string{invoice.Regular: "Invoice", invoice.Advance: "Advance", invoice.ProForma: "Pro forma"}

var invoiceChannels = map[invoice.Channel]string{
	invoice.ByHand: "Entered by hand", invoice.ByAPI: "Sent to the API", invoice.ByUpload: "Uploaded", invoice.ByMail: "A mailbox", invoice.BySupplier: "The supplier's API",
}

func invoiceKind(inv *invoice.Invoice) string {
	switch {
	case inv.CreditNote && inv.Kind == invoice.Regular:
		return "Credit note"
	case inv.CreditNote:
		return invoiceKinds[inv.Kind] + " credit note"
	}
	return invoiceKinds[inv.Kind]
}

// invoiceName is an invoice's number, or the name of a draft's file.
func invoiceName(inv *invoice.Invoice) string {
	if inv.Number == "" && len(inv.Files) > 0 {
		return inv.Files[0].Name
	}
	return cmp.Or(inv.Number, "Draft")
}

// figure is an amount with its unit, or nothing if it is not stated.
func figure(a invoice.Amount, unit string) string {
	if a == "" {
		return ""
	}
	return strings.TrimSpace(kit.Number(string(a)) + " " + unit)
}

func statedDay(d calendar.Date) string {
	if d == "" {
		return ""
	}
	return day(d)
}

// billedPeriod puts a period into words. Either end may be missing.
func billedPeriod(first, last calendar.Date) string {
	switch {
	case first != "" && last == "":
		return "from " + day(first)
	case first == "" && last != "":
		return "until " + day(last)
	}
	return days(first, last)
}

func fileSize(bytes int64) string {
	if bytes >= 1<<20 {
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%d KiB", (bytes+1023)>>10)
}

type labelledText struct{ label, text string }

// invoiceFacts returns what a document states, in the same order for each.
func invoiceFacts(inv *invoice.Invoice) (about, totals []labelledText) {
	about = []labelledText{
		{"Kind", invoiceKind(inv)}, {"Issued", statedDay(inv.IssuedOn)}, {"Due", statedDay(inv.DueOn)},
		{"Period", billedPeriod(inv.PeriodStart, inv.PeriodEnd)}, {"Delivery points", strings.Join(inv.DeliveryPoints, ", ")},
	}
	totals = []labelledText{
		{"Energy", figure(inv.Energy, "kWh")}, {"Charges less allowances", figure(inv.Adjustments, inv.Currency)},
		{"Net", figure(inv.Net, inv.Currency)}, {"VAT", figure(inv.VAT, inv.Currency)}, {"Gross", figure(inv.Gross, inv.Currency)},
		{"Advances", figure(inv.Advances, inv.Currency)}, {"Rounding", figure(inv.Rounding, inv.Currency)}, {"Payable", figure(inv.Payable, inv.Currency)},
	}
	return about, totals
}

func supplierOptions(all []invoice.Supplier) []kit.Option {
	return options(all, func(s invoice.Supplier) kit.Option { return kit.Option{Value: s.ID.String(), Label: s.Label()} })
}
