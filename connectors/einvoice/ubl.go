package einvoice

import (
	"cmp"
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
)

func (r *reading) ubl(root *node) {
	totals := root.first("LegalMonetaryTotal")
	r.Number, r.Supplier = root.get("ID"), ublParty(root.first("AccountingSupplierParty/Party"))
	r.typeCode(root.get("InvoiceTypeCode", "CreditNoteTypeCode"))
	r.CreditNote = r.CreditNote || strings.HasSuffix(root.name, "CreditNote")
	r.essentials(root.first("IssueDate"), totals.first("TaxInclusiveAmount"))
	r.DueOn = r.date(root.first("DueDate", "PaymentMeans/PaymentDueDate", "PaymentTerms/PaymentDueDate"))
	r.PeriodStart, r.PeriodEnd = r.date(root.first("InvoicePeriod/StartDate")), r.date(root.first("InvoicePeriod/EndDate"))
	r.Currency = cmp.Or(root.get("DocumentCurrencyCode"), totals.first("PayableAmount", "TaxInclusiveAmount").attr("currencyID"))
	r.Net, r.Advances = r.amount(totals.first("TaxExclusiveAmount")), r.amount(totals.first("PrepaidAmount"))
	r.Rounding, r.Payable = r.amount(totals.first("PayableRoundingAmount")), r.amount(totals.first("PayableAmount"))
	r.Adjustments = r.adjustments(totals)
	r.vat(root.all("TaxTotal/TaxAmount"))
	r.DeliveryPoints = points(root.all("AdditionalDocumentReference"), "ID", "DocumentTypeCode", root.all("Delivery/DeliveryLocation/ID"))
	r.embedded(root.all("AdditionalDocumentReference/Attachment/EmbeddedDocumentBinaryObject"))
	r.lines(root.all("InvoiceLine", "CreditNoteLine"), func(n *node) invoice.Line {
		quantity := n.first("InvoicedQuantity", "CreditedQuantity")
		return invoice.Line{
			Text:        joined(n.all("Item/Name", "Item/Description", "Note")),
			Quantity:    r.amount(quantity),
			Unit:        quantity.attr("unitCode"),
			UnitPrice:   r.unitPrice(n.first("Price/PriceAmount"), n.first("Price/BaseQuantity")),
			Net:         r.amount(n.first("LineExtensionAmount")),
			VATRate:     r.amount(n.first("Item/ClassifiedTaxCategory/Percent", "TaxTotal/TaxSubtotal/TaxCategory/Percent")),
			PeriodStart: r.date(n.first("InvoicePeriod/StartDate")),
			PeriodEnd:   r.date(n.first("InvoicePeriod/EndDate")),
			DeliveryPoint: linePoint(points(n.all("DocumentReference"), "ID", "DocumentTypeCode",
				n.all("Delivery/DeliveryLocation/ID", "Item/AdditionalItemProperty/Value"))),
		}
	})
}

func ublParty(n *node) invoice.Party {
	party := invoice.Party{Name: n.get("PartyLegalEntity/RegistrationName", "PartyName/Name"), RegistrationID: n.get("PartyLegalEntity/CompanyID")}
	for _, scheme := range n.all("PartyTaxScheme") {
		if strings.EqualFold(cmp.Or(scheme.get("TaxScheme/ID", "TaxScheme"), "VAT"), "VAT") {
			party.VATID = cmp.Or(party.VATID, scheme.get("CompanyID"))
		}
	}
	return party
}
