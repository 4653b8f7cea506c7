package einvoice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// list reads a CSV or XLSX list of invoices.
func (b *budget) list(data []byte) []invoice.Found {
	table, err := sheet.Read(data, columns)
	if err != nil {
		return failed(fault.New(fault.Unsupported, "the file is no invoice: it is not ISDOC, UBL, CII, PDF, ZIP or an e-mail, and as a list, %v", err))
	}
	for _, anyOf := range [][]string{{"supplier", "vatId", "registrationId"}, {"gross", "net", "payable"}} {
		if !slices.ContainsFunc(anyOf, table.Has) {
			return failed(fault.New(fault.Unsupported, "the list needs a column headed %s", strings.Join(anyOf, " or ")))
		}
	}
	// In our export each row is a whole invoice, even if another has its number.
	exported := table.Has("status") && table.Has("creditNote") && spelled.Fold(table.Heading("deliveryPoints")) == "deliverypoints"
	var invoices [][]invoice.Found
	style := sync.OnceValue(func() spelled.Style { return styleOf(table) })
	index := map[[2]string]int{}
	for row, err := range table.Rows() {
		if b.rows--; b.rows < 0 {
			return failed(fault.New(fault.TooLarge, "the list has more than the limit of %d rows", maxRows))
		}
		e := entry{row, table, style, err}
		if e.isTotal() {
			continue
		}
		d := e.document()
		key := [2]string{spelled.Fold(cmp.Or(d.Supplier.Name, d.Supplier.VATID, d.Supplier.RegistrationID)), strings.ToLower(d.Number)}
		i, seen := index[key]
		if !seen || exported || d.Number == "" {
			i, invoices = len(invoices), append(invoices, nil)
			index[key] = i
		}
		invoices[i] = append(invoices[i], invoice.Found{Place: fmt.Sprintf("row %d", row.Number), Document: d, Err: e.err})
	}
	var found []invoice.Found
	for _, rows := range invoices {
		found = append(found, combine(rows)...)
	}
	if len(found) == 0 {
		return failed(fault.New(fault.Invalid, "the list has a header, but no invoices under it"))
	}
	for _, warning := range table.Warnings { // rows that were not read must not pass for success
		found = append(found, failed(fault.New(fault.Invalid, "%s", warning))...)
	}
	return found
}

// combine makes one invoice of the rows that share a supplier and number. A row that contradicts them stays on its own.
func combine(rows []invoice.Found) []invoice.Found {
	if len(rows) == 1 {
		return rows
	}
	if bad := slices.IndexFunc(rows, func(f invoice.Found) bool { return f.Err != nil }); bad >= 0 {
		for i := range rows { // the rest would be stored with too small a total
			rows[i].Err = cmp.Or(rows[i].Err, fault.New(fault.Invalid, "%s of the same invoice cannot be read", rows[bad].Place))
		}
		return rows
	}
	whole := rows[0]
	var parts []invoice.Document
	var apart []invoice.Found
	seen := map[string]invoice.Totals{}
	for _, row := range rows {
		d, first := row.Document, &rows[0].Document
		key := fmt.Sprintln(meter.Key(strings.Join(d.DeliveryPoints, "|")), d.PeriodStart, d.PeriodEnd, d.Text)
		if len(d.DeliveryPoints) == 0 { // only its energy can tell one meter's row from another's
			key += string(d.Energy)
		}
		earlier, again := seen[key]
		switch {
		case again && earlier == d.Totals:
			whole.Document.Warnings = append(whole.Document.Warnings, "The list's "+row.Place+" repeats an earlier one, and is counted once.")
		case again || d.IssuedOn != first.IssuedOn || d.Currency != first.Currency || d.Kind != first.Kind || d.CreditNote != first.CreditNote:
			apart = append(apart, row)
		default:
			parts, seen[key] = append(parts, d), d.Totals
		}
	}
	if len(parts) > 1 {
		whole.Place += fmt.Sprintf(" and %d more", len(parts)-1)
		addUp(&whole.Document, parts)
	}
	return append([]invoice.Found{whole}, apart...)
}

// addUp turns the first of an invoice's rows into the whole.
func addUp(whole *invoice.Document, rows []invoice.Document) {
	first, others := rows[0], rows[1:]
	alike := !slices.ContainsFunc(others, func(d invoice.Document) bool { return d.Totals != first.Totals })
	// Lists also give the invoice's total on just one row, or on every row whatever its energy.
	repeated := alike && slices.ContainsFunc(others, func(d invoice.Document) bool { return d.Energy != first.Energy })
	itemised := !repeated && !slices.ContainsFunc(rows, func(d invoice.Document) bool { return d.Totals == invoice.Totals{} })
	if repeated {
		whole.Warnings = append(whole.Warnings, "The invoice's rows have the same amounts for different energy, so they are taken as its total and counted once.")
	} else if alike {
		whole.Warnings = append(whole.Warnings, "The invoice's rows have the same amounts, and are added up. Correct it if each repeats the total.")
	}
	whole.Totals, whole.Energy, whole.DeliveryPoints = invoice.Totals{}, "", nil
	var texts []string
	var netUnknown bool
	metered := map[string]bool{}
	for i, d := range rows {
		part := invoice.Part{PeriodStart: d.PeriodStart, PeriodEnd: d.PeriodEnd}
		// The same energy recurs on a delivery point's supply, grid and tax rows.
		if key := fmt.Sprint(d.DeliveryPoints, d.PeriodStart, d.PeriodEnd, d.Energy); !metered[key] {
			part.Energy, metered[key] = d.Energy, true
		}
		if complete, err := d.Normalized(); err == nil {
			d.Totals = complete.Totals
		}
		netUnknown = netUnknown || (d.Gross != "" && d.Net == "")
		if itemised {
			part.Net, part.Gross = d.Net, d.Gross
		}
		if t := &whole.Totals; i == 0 || !repeated {
			*t = invoice.Totals{
				Net: sum(t.Net, d.Net), VAT: sum(t.VAT, d.VAT), Gross: sum(t.Gross, d.Gross),
				Advances: sum(t.Advances, d.Advances), Rounding: sum(t.Rounding, d.Rounding), Payable: sum(t.Payable, d.Payable),
			}
		}
		if len(d.DeliveryPoints) == 1 {
			part.DeliveryPoint = d.DeliveryPoints[0]
			whole.Parts = append(whole.Parts, part)
		}
		whole.Energy, whole.DeliveryPoints, texts = sum(whole.Energy, part.Energy), append(whole.DeliveryPoints, d.DeliveryPoints...), append(texts, d.Text)
		whole.PeriodStart = min(cmp.Or(whole.PeriodStart, d.PeriodStart), cmp.Or(d.PeriodStart, whole.PeriodStart))
		whole.PeriodEnd = max(whole.PeriodEnd, d.PeriodEnd)
	}
	if netUnknown { // the sum of the other rows is not the invoice's
		whole.Net, whole.VAT = "", ""
	}
	whole.Text = strings.Join(texts, "\n")
}
