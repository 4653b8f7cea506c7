package einvoice

import (
	"fmt"
	"slices"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

// syntaxOf returns the reader of an element that is an invoice, or nil.
func syntaxOf(n *node) func(*reading, *node) {
	switch n.name {
	case "CrossIndustryInvoice", "CrossIndustryDocument":
		return (*reading).cii
	case "Invoice", "CreditNote", "SelfBilledInvoice", "SelfBilledCreditNote":
		if n.first("LocalCurrencyCode", "InvoiceLines/InvoiceLine") != nil {
			return (*reading).isdoc
		}
		if n.first("AccountingSupplierParty", "LegalMonetaryTotal") != nil {
			return (*reading).ubl
		}
	}
	return nil
}

// xml reads the invoices in an XML file, whatever envelope is around them.
func (b *budget) xml(data []byte) (found []invoice.Found) {
	text, warnings := toUTF8(data)
	top, err := b.parse(text)
	if len(top.children) > 0 && slices.Contains([]string{"html", "HTML"}, top.children[0].name) {
		return failed(fault.New(fault.Unsupported, "the file is a web page, not an invoice"))
	}
	if err != nil {
		return failed(err)
	}
	if len(top.children) == 0 {
		return failed(errCutShort)
	}
	top.walk(func(n *node) bool {
		read := syntaxOf(n)
		if read != nil {
			r := reading{Warnings: slices.Clone(warnings)}
			read(&r, n)
			r.Text = notes(n)
			found = append(found, invoice.Found{Place: fmt.Sprintf("invoice %d", len(found)+1), Document: r.Document, Err: r.err})
		}
		return read == nil
	})
	if len(found) == 0 {
		return failed(fault.New(fault.Unsupported, "the XML is no ISDOC, UBL or CII invoice: its root element is <%.60s>", top.children[0].name))
	}
	if len(found) == 1 {
		found[0].Place = ""
	}
	return found
}
