package einvoice_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/connectors/einvoice"
	"github.com/busbar-energy/busbar/domain/invoice"
)

func longList(rows int) string {
	var list strings.Builder
	list.WriteString("supplier,number,date,currency,net,gross,EAN\n")
	for i := range rows {
		fmt.Fprintf(&list, "Volt,%d,2026-01-31,EUR,100.00,121.00,%s\n", i, ean)
	}
	return list.String()
}

func TestRowsOfOneInvoiceBecomeParts(t *testing.T) {
	found := einvoice.Decode("list", []byte(fixture(t, "list.csv")))
	require.Len(t, found, 2)
	d := normalized(t, found[0])
	require.Equal(t, invoice.Totals{Net: "1200.50", VAT: "252.11", Gross: "1452.61", Payable: "1452.61"}, d.Totals)
	require.EqualValues(t, "4900", d.Energy)
	require.Equal(t, []invoice.Part{
		{DeliveryPoint: ean, PeriodStart: "2026-01-01", PeriodEnd: "2026-01-31", Energy: "4000", Net: "1000.50", Gross: "1210.61"},
		{DeliveryPoint: eic, PeriodStart: "2026-01-01", PeriodEnd: "2026-01-31", Energy: "900", Net: "200.00", Gross: "242.00"},
	}, d.Parts)
	require.Empty(t, d.Warnings)
	require.True(t, normalized(t, found[1]).CreditNote)
}

func TestATotalIsCountedOnce(t *testing.T) {
	const first = "supplier,number,date,currency,EAN,kWh,gross\nVolt,1,2026-01-31,EUR,A,10,50\nVolt,1,2026-01-31,EUR,"
	for _, second := range []string{"B,20,50", "B,20,", "A,10,50"} {
		d := one(t, first+second)
		require.EqualValues(t, "50.00", d.Gross, second)
		for _, p := range d.Parts {
			require.Empty(t, p.Gross)
		}
	}
	require.Len(t, einvoice.Decode("list", []byte(first+"A,10,60")), 2, "a repeat with other amounts stays a document, to be flagged")
}

func TestListsInOtherLanguagesAndWorkbooks(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]string{"Vendor", "Invoice no.", "Invoice date", "Currency", "Total", "kWh", "EAN"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A2", &[]any{"Volt", 17, time.Date(2026, 2, 3, 0, 0, 0, 0, time.UTC), "eur", 1210.5, 1500, ean}))
	workbook, err := book.WriteToBuffer()
	require.NoError(t, err)
	want := one(t, "supplier,number,issuedOn,currency,gross,energy,deliveryPoints\nVolt,17,2026-02-03,EUR,1210.50,1500,"+ean)
	for _, list := range []string{
		workbook.String(),
		"Rechnungen 2026\n\nLieferant;Rechnungsnr.;Rechnungsdatum;MwSt %;Brutto (€);Verbrauch (kWh);Zählpunkt\nVolt;17;03.02.2026;19;1.210,50;1500;" + ean + "\nSumme;;;;1.210,50",
		"Dodavatel;Číslo faktury;Datum vystavení;Celkem s DPH;Spotřeba [MWh];EAN\nVolt;17;3. 2. 2026;1 210,50 EUR;1,5;" + ean,
	} {
		require.Equal(t, want, one(t, list))
	}
}

func TestExportReadsBack(t *testing.T) {
	const row = `'=Volt,CZ00000019,00000019,'-7,advance,true,2026-02-03,2026-02-17,2026-01-01,2026-01-31,CZK,-100.00,-21.00,-121.00,-20.00,-101.00,1.125,`
	found := einvoice.Decode("invoices.csv", []byte("supplier,vatId,registrationId,number,kind,creditNote,issuedOn,dueOn,periodStart,periodEnd,currency,"+
		"net,vat,gross,advances,payable,energy,deliveryPoints,status\n"+row+ean+"|"+eic+",matched\n"+row+"other,unmatched\n"))
	require.Len(t, found, 2)
	require.Equal(t, invoice.Document{
		Supplier: invoice.Party{Name: "=Volt", VATID: "CZ00000019", RegistrationID: "00000019"}, Number: "-7", Kind: invoice.Advance, CreditNote: true,
		IssuedOn: "2026-02-03", DueOn: "2026-02-17", PeriodStart: "2026-01-01", PeriodEnd: "2026-01-31", Currency: "CZK", Energy: "1.125",
		Net: "-100.00", VAT: "-21.00", Gross: "-121.00", Advances: "-20.00", Payable: "-101.00", DeliveryPoints: []string{ean, eic},
	}, found[0].Document)
}

func TestABadRowFailsOnlyItsInvoice(t *testing.T) {
	found := einvoice.Decode("list", []byte(fixture(t, "list.csv", "242.00", "lots")))
	require.Len(t, found, 3)
	require.ErrorContains(t, found[0].Err, "row 4 of the same invoice")
	require.Equal(t, "row 4", found[1].Place)
	require.ErrorContains(t, found[1].Err, `column "Total": "lots" is not a number`)
	require.Equal(t, "L-2", normalized(t, found[2]).Number)
}

func TestOtherColumnsSettleWhatIsAmbiguous(t *testing.T) {
	const header = "supplier;number;date;due;currency;net;gross\n"
	d := one(t, header+"Volt;1;01/02/2026;15/02/2026;Kč;1.000;1.210,50")
	require.EqualValues(t, "2026-02-01", d.IssuedOn)
	require.EqualValues(t, "1000.00", d.Net)
	require.ErrorContains(t, einvoice.Decode("list", []byte(header+"Volt;1;01/02/2026;;EUR;1;1"))[0].Err, "could mean")
}

func TestARowWithoutNetLeavesTheTotalOpen(t *testing.T) {
	found := einvoice.Decode("list", []byte(fixture(t, "list.csv", "200.00,42.00", ",")))
	require.Equal(t, invoice.Totals{Gross: "1452.61", Payable: "1452.61"}, normalized(t, found[0]).Totals)
}
