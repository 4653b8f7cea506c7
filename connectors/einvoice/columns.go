package einvoice

import (
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/sheet"
)

func column(name string, required bool, synonyms string) sheet.Column {
	return sheet.Column{Name: name, Required: required, Synonyms: strings.Split(synonyms, ",")}
}

// columns are those of our export, with their usual headings in English, German and Czech, the least ambiguous first.
var columns = []sheet.Column{
	column("supplier", false, "supplier name,vendor,vendor name,seller,issuer,utility,Lieferant,Versorger,Rechnungssteller,Kreditor,dodavatel,název dodavatele"),
	column("vatId", false, "supplier VAT ID,supplier VAT number,supplier VAT,VAT number,VAT no,tax ID,USt-IdNr,USt-ID,UID,DIČ dodavatele,DIČ"),
	column("registrationId", false, "registration number,company number,company ID,Handelsregisternummer,Registernummer,IČO dodavatele,IČO,IČ"),
	column("number", true, "invoice number,Rechnungsnummer,číslo faktury,invoice no,invoice nr,document number,document no,bill number,Rechnungsnr,Belegnummer,Belegnr,"+
		"číslo dokladu,č. faktury,invoice ID,invoice,Rechnung,faktura,doklad,Nummer,číslo"),
	column("kind", false, "document type,invoice type,Belegart,Rechnungsart,typ dokladu,druh dokladu"),
	column("creditNote", false, "is credit note,Gutschrift,dobropis"),
	column("issuedOn", true, "invoice date,Rechnungsdatum,datum vystavení,issue date,date of issue,issued,bill date,document date,Belegdatum,Ausstellungsdatum,vystaveno,date,Datum"),
	column("dueOn", false, "due date,payment due,due,fällig am,Fälligkeit,Fälligkeitsdatum,datum splatnosti,splatnost"),
	column("periodStart", false, "period from,billing period start,billing start,start date,Zeitraum von,Abrechnungszeitraum von,Leistungszeitraum von,období od,from,start,von,od"),
	column("periodEnd", false, "period to,billing period end,billing end,end date,Zeitraum bis,Abrechnungszeitraum bis,Leistungszeitraum bis,období do,to,end,bis,do"),
	column("currency", false, "currency code,Währung,měna"),
	column("net", false, "net amount,net total,amount net,total net,total excl VAT,amount excl VAT,total without tax,total without VAT,subtotal,Netto,Nettobetrag,Betrag netto,"+
		"základ daně,základ,celkem bez DPH,částka bez DPH,cena bez DPH,bez DPH"),
	column("vat", false, "VAT amount,VAT total,tax amount,tax,USt-Betrag,MwSt-Betrag,Steuerbetrag,USt,MwSt,Umsatzsteuer,Mehrwertsteuer,částka DPH,DPH,daň"),
	column("gross", false, "gross amount,gross total,amount gross,total gross,total incl VAT,amount incl VAT,total with tax,total with VAT,Brutto,Bruttobetrag,Betrag brutto,"+
		"celkem s DPH,částka s DPH,cena s DPH,celkem vč. DPH,s DPH,total amount,total,Rechnungsbetrag,Gesamtbetrag,celkem,amount,Betrag,částka"),
	column("advances", false, "advances paid,prepaid,prepayments,deposits,Abschläge,Anzahlungen,Vorauszahlungen,zálohy,zaplacené zálohy,uhrazené zálohy"),
	column("rounding", false, "rounding amount,Rundung,Rundungsbetrag,zaokrouhlení"),
	column("payable", false, "amount payable,amount due,balance due,to pay,Zahlbetrag,zu zahlen,k úhradě,celkem k úhradě,částka k úhradě,doplatek"),
	column("energy", false, "kWh,energy kWh,consumption kWh,Verbrauch kWh,spotřeba kWh,MWh,energy MWh,consumption MWh,Verbrauch MWh,spotřeba MWh,billed energy,consumption,usage,Verbrauch,spotřeba"),
	column("deliveryPoints", false, "delivery point,EAN,EIC,EAN/EIC,MaLo-ID,MaLo,Marktlokation,Zählpunkt,EAN OM,metering point,supply point,POD,MPAN,meter ID,meter identifier,"+
		"odběrné místo,číslo odběrného místa,Lieferstelle,meter,meter number,Zählernummer"),
	column("description", false, "item,text,note,Beschreibung,Bezeichnung,Position,popis,položka,poznámka"),
	{Name: "status"},
}

type documentType struct {
	kind   invoice.Kind
	credit bool
}

// The words that a list's cells may hold, folded.
var (
	documentTypes = meanings(map[documentType]string{
		{invoice.Regular, false}:  "invoice bill settlement debitnote rechnung abrechnung jahresabrechnung schlussrechnung faktura vyuctovani danovydoklad vrubopis",
		{invoice.Regular, true}:   "creditnote credit creditmemo gutschrift stornorechnung dobropis",
		{invoice.Advance, false}:  "advance advanceinvoice prepayment deposit abschlag abschlagsrechnung anzahlung anzahlungsrechnung zaloha zalohovafaktura",
		{invoice.ProForma, false}: "proforma proformainvoice proformarechnung proformafaktura",
	})
	answers       = meanings(map[bool]string{true: "true yes y x 1 wahr ja j ano a pravda", false: "false no n 0 falsch nein ne nepravda"})
	totalLabels   = meanings(map[bool]string{true: "total totals sum subtotal grandtotal summe gesamt gesamtsumme celkem soucet"})
	currencySigns = map[string]string{"€": "EUR", "EURO": "EUR", "KČ": "CZK", "KC": "CZK", "£": "GBP", "ZŁ": "PLN"}
)

func meanings[T comparable](words map[T]string) map[string]T {
	byWord := map[string]T{}
	for meaning, list := range words {
		for word := range strings.FieldsSeq(list) {
			byWord[word] = meaning
		}
	}
	return byWord
}
