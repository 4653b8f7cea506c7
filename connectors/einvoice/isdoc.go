package einvoice

import (
	"github.com/busbar-energy/busbar/domain/invoice"
)

// isdoc reads versions 5 and 6, in the local currency. The format has no field for a period or a delivery point.
func (r *reading) isdoc(root *node) {
	supplier, totals, kind := root.first("AccountingSupplierParty/Party"), root.first("LegalMonetaryTotal"), root.get("DocumentType")
	r.Number, r.Supplier = root.get("ID"), ublParty(supplier)
	r.Supplier.RegistrationID = supplier.get("PartyIdentification/ID")
	r.CreditNote = kind == "2" || kind == "6"
	r.Kind = map[string]invoice.Kind{"4": invoice.ProForma, "5": invoice.Advance, "6": invoice.Advance}[kind]
	r.essentials(root.first("IssueDate"), totals.first("TaxInclusiveAmount"))
	r.DueOn = r.date(root.first("PaymentMeans/Payment/Details/PaymentDueDate"))
	r.Currency = root.get("LocalCurrencyCode")
	r.Net = r.amount(totals.first("TaxExclusiveAmount"))
	untaxed := r.amount(totals.first("PaidDepositsAmount"))
	if untaxed.Decimal().IsNegative() && r.Gross.Decimal().IsPositive() {
		r.warn("The untaxed advance is stated as %s, and is taken as paid whatever its sign.", untaxed)
		untaxed = invoice.Money(untaxed.Decimal().Neg())
	}
	r.Advances = sum(r.amount(totals.first("AlreadyClaimedTaxInclusiveAmount")), untaxed)
	r.Rounding, r.Payable = r.amount(totals.first("PayableRoundingAmount")), r.amount(totals.first("PayableAmount"))
	r.vat(root.all("TaxTotal/TaxAmount"))
	if foreign := root.get("ForeignCurrencyCode"); foreign != "" && foreign != r.Currency {
		r.warn("The invoice is issued in %.10s. The amounts here are those that it states in %.10s.", foreign, r.Currency)
	}
	r.lines(root.all("InvoiceLines/InvoiceLine"), func(n *node) invoice.Line {
		quantity := n.first("InvoicedQuantity")
		return invoice.Line{
			Text:      joined(n.all("Item/Description", "Note")),
			Quantity:  r.amount(quantity),
			Unit:      quantity.attr("unitCode"),
			UnitPrice: r.amount(n.first("UnitPrice")),
			Net:       r.amount(n.first("LineExtensionAmount")),
			VATRate:   r.amount(n.first("ClassifiedTaxCategory/Percent")),
		}
	})
}
