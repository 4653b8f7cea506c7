package einvoice

import (
	"cmp"
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// zugferd1 gives today's names for those of ZUGFeRD 1.
var zugferd1 = map[string]string{
	"HeaderExchangedDocument":              "ExchangedDocument",
	"SpecifiedSupplyChainTradeTransaction": "SupplyChainTradeTransaction",
	"ApplicableSupplyChainTradeAgreement":  "ApplicableHeaderTradeAgreement",
	"ApplicableSupplyChainTradeDelivery":   "ApplicableHeaderTradeDelivery",
	"ApplicableSupplyChainTradeSettlement": "ApplicableHeaderTradeSettlement",
	"SpecifiedSupplyChainTradeAgreement":   "SpecifiedLineTradeAgreement",
	"SpecifiedSupplyChainTradeDelivery":    "SpecifiedLineTradeDelivery",
	"SpecifiedSupplyChainTradeSettlement":  "SpecifiedLineTradeSettlement",
	"ApplicablePercent":                    "RateApplicablePercent",
}

func (r *reading) cii(root *node) {
	root.walk(func(n *node) bool {
		n.name = cmp.Or(zugferd1[n.name], n.name)
		return true
	})
	head, trade := root.first("ExchangedDocument"), root.first("SupplyChainTradeTransaction")
	agreement, settlement := trade.first("ApplicableHeaderTradeAgreement"), trade.first("ApplicableHeaderTradeSettlement")
	totals := settlement.first("SpecifiedTradeSettlementHeaderMonetarySummation", "SpecifiedTradeSettlementMonetarySummation")

	r.Number, r.Supplier = head.get("ID"), ciiParty(agreement.first("SellerTradeParty"))
	r.typeCode(head.get("TypeCode"))
	r.essentials(ciiDate(head.first("IssueDateTime")), totals.first("GrandTotalAmount"))
	r.DueOn = r.date(ciiDate(settlement.first("SpecifiedTradePaymentTerms/DueDateDateTime")))
	r.PeriodStart, r.PeriodEnd = r.ciiPeriod(settlement)
	r.Currency = cmp.Or(settlement.get("InvoiceCurrencyCode"), totals.first("GrandTotalAmount").attr("currencyID"), totals.first("TaxTotalAmount").attr("currencyID"))
	r.Net, r.Advances = r.amount(totals.first("TaxBasisTotalAmount")), r.amount(totals.first("TotalPrepaidAmount"))
	r.Rounding, r.Payable = r.amount(totals.first("RoundingAmount")), r.amount(totals.first("DuePayableAmount"))
	r.Adjustments = r.adjustments(totals)
	r.vat(totals.all("TaxTotalAmount"))
	r.DeliveryPoints = points(agreement.all("AdditionalReferencedDocument"), "IssuerAssignedID", "TypeCode",
		trade.first("ApplicableHeaderTradeDelivery/ShipToTradeParty").all("ID", "GlobalID"))
	r.embedded(agreement.all("AdditionalReferencedDocument/AttachmentBinaryObject"))
	r.lines(trade.all("IncludedSupplyChainTradeLineItem"), r.ciiLine)
}

func (r *reading) ciiLine(n *node) invoice.Line {
	quantity, settlement := n.first("SpecifiedLineTradeDelivery/BilledQuantity"), n.first("SpecifiedLineTradeSettlement")
	price := n.first("SpecifiedLineTradeAgreement").first("NetPriceProductTradePrice", "GrossPriceProductTradePrice")
	line := invoice.Line{
		Text:      joined(n.all("SpecifiedTradeProduct/Name", "SpecifiedTradeProduct/Description", "AssociatedDocumentLineDocument/IncludedNote/Content")),
		Quantity:  r.amount(quantity),
		Unit:      quantity.attr("unitCode"),
		UnitPrice: r.unitPrice(price.first("ChargeAmount"), price.first("BasisQuantity")),
		Net:       r.amount(settlement.first("SpecifiedTradeSettlementLineMonetarySummation", "SpecifiedTradeSettlementMonetarySummation").first("LineTotalAmount")),
		VATRate:   r.amount(settlement.first("ApplicableTradeTax/RateApplicablePercent")),
		DeliveryPoint: linePoint(points(settlement.all("AdditionalReferencedDocument"), "IssuerAssignedID", "TypeCode", n.all(
			"SpecifiedLineTradeDelivery/ShipToTradeParty/ID", "SpecifiedLineTradeDelivery/ShipToTradeParty/GlobalID", "SpecifiedTradeProduct/ApplicableProductCharacteristic/Value"))),
	}
	line.PeriodStart, line.PeriodEnd = r.ciiPeriod(settlement)
	return line
}

func (r *reading) ciiPeriod(settlement *node) (start, end calendar.Date) {
	period := settlement.first("BillingSpecifiedPeriod")
	return r.date(ciiDate(period.first("StartDateTime"))), r.date(ciiDate(period.first("EndDateTime")))
}

// ciiDate returns the element that holds a date's text.
func ciiDate(n *node) *node { return cmp.Or(n.first("DateTimeString", "DateTime", "DateString"), n) }

func ciiParty(n *node) invoice.Party {
	party := invoice.Party{Name: n.get("Name", "SpecifiedLegalOrganization/TradingBusinessName"), RegistrationID: n.get("SpecifiedLegalOrganization/ID")}
	for _, id := range n.all("SpecifiedTaxRegistration/ID") {
		if scheme := strings.ToUpper(id.attr("schemeID")); scheme == "VA" || scheme == "VAT" {
			party.VATID = cmp.Or(party.VATID, id.text())
		}
	}
	return party
}
