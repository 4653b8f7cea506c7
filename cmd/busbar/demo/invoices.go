package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	bakeryEAN = "859182400100000004"
	sellerVAT = "CZ00000019"
)

// sampleISDOC takes the day of issue and the period. The format has no field for the latter, so it is in the note.
const sampleISDOC = `<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="http://isdoc.cz/namespace/2013" version="6.0.2">
  <DocumentType>1</DocumentType>
  <ID>FV-10417</ID>
  <IssueDate>%s</IssueDate>
  <Note>Zúčtovací období %s - %s, EAN ` + bakeryEAN + `</Note>
  <LocalCurrencyCode>CZK</LocalCurrencyCode>
  <AccountingSupplierParty><Party>
    <PartyName><Name>Ukázková energie a.s.</Name></PartyName>
    <PartyTaxScheme><CompanyID>` + sellerVAT + `</CompanyID><TaxScheme>VAT</TaxScheme></PartyTaxScheme>
  </Party></AccountingSupplierParty>
  <InvoiceLines><InvoiceLine>
    <InvoicedQuantity unitCode="MWh">4.2</InvoicedQuantity>
    <LineExtensionAmount>12600.00</LineExtensionAmount>
    <UnitPrice>3000.00</UnitPrice>
    <ClassifiedTaxCategory><Percent>21</Percent></ClassifiedTaxCategory>
    <Item><Description>Silová elektřina</Description></Item>
  </InvoiceLine></InvoiceLines>
  <TaxTotal><TaxAmount>2646.00</TaxAmount></TaxTotal>
  <LegalMonetaryTotal>
    <TaxExclusiveAmount>12600.00</TaxExclusiveAmount>
    <TaxInclusiveAmount>15246.00</TaxInclusiveAmount>
    <PayableAmount>15246.00</PayableAmount>
  </LegalMonetaryTotal>
</Invoice>
`

// samplePDF is a page of text with no invoice data in it.
func samplePDF() []byte {
	const text = "BT /F1 14 Tf 72 760 Td (Sample Water, invoice W-77: 1 980.00 CZK) Tj ET"
	pdf, offsets := "%PDF-1.4\n", ""
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
		fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(text), text), "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
	} {
		offsets += fmt.Sprintf("%010d 00000 n \n", len(pdf))
		pdf += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(nil, "%sxref\n0 6\n0000000000 65535 f \n%strailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", pdf, offsets, len(pdf))
}

// fillInvoices uploads an ISDOC file and a plain PDF, enters an invoice by hand, and repeats that with other amounts.
func fillInvoices(ctx context.Context, a *app.App, t tenant.ID) error {
	_, err := a.Meters.Create(ctx, t, meter.Identity{Identifier: bakeryEAN, Name: "Bakery", EnergyType: meter.Electricity, TimeZone: "Europe/Prague"})
	if err != nil && fault.KindOf(err) != fault.Conflict {
		return err
	}
	now := a.Now()
	issued := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	first, last := issued.AddDate(0, -1, 0), issued.AddDate(0, 0, -1)
	upload := func(name string, data []byte) error {
		return a.Invoices.Import(ctx, t, invoice.Source{Channel: invoice.ByUpload}, app.InvoiceDecoder, name, data)[0].Err
	}
	gridFee := func(channel invoice.Channel, net, vat invoice.Amount) error {
		return a.Invoices.Ingest(ctx, t, invoice.Source{Channel: channel}, invoice.Document{
			Supplier: invoice.Party{Name: "Sample Grid"}, Number: "D-2051", IssuedOn: calendar.DateOf(issued), Currency: "CZK",
			PeriodStart: calendar.DateOf(first), PeriodEnd: calendar.DateOf(last), DeliveryPoints: []string{bakeryEAN},
			Net: net, VAT: vat, Lines: []invoice.Line{{Text: "Reserved capacity", Net: net, VATRate: "21"}},
		})[0].Err
	}
	err = errors.Join(
		upload("FV-10417.isdoc", fmt.Appendf(nil, sampleISDOC, calendar.DateOf(issued), first.Format("2.1.2006"), last.Format("2.1.2006"))),
		upload("water.pdf", samplePDF()),
		gridFee(invoice.ByHand, "3400", "714"),
		gridFee(invoice.ByAPI, "4300", "903"),
	)
	if err != nil {
		return err
	}
	suppliers, err := a.Invoices.Suppliers(ctx, t)
	if i := slices.IndexFunc(suppliers, func(s invoice.Supplier) bool { return s.VATID == sellerVAT }); i >= 0 {
		suppliers[i].Patterns = []string{"Zúčtovací období {start} - {end}"}
		_, err = a.Invoices.EditSupplier(ctx, t, suppliers[i])
	}
	return err
}
