package einvoice

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/currency"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

var (
	currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)
	currencyWord = regexp.MustCompile(`[€£]|\pL+`)
	energyUnit   = regexp.MustCompile(`(?i)[kMG]Wh|m3|m³|GJ`)
)

// entry is a list's row being read. It keeps the first error.
type entry struct {
	sheet.Row
	table *sheet.Table
	style func() spelled.Style // of the whole list, for what its own column leaves ambiguous
	err   error
}

func (e *entry) check(column string, err error) {
	if err != nil && e.err == nil {
		e.err = fault.New(fault.Invalid, "column %.60q: %v", cmp.Or(e.table.Heading(column), column), err)
	}
}

func (e *entry) require(ok bool, column, format string, args ...any) {
	if !ok {
		e.check(column, fmt.Errorf(format, args...))
	}
}

func (e *entry) document() invoice.Document {
	d := invoice.Document{
		Supplier: invoice.Party{Name: e.Text("supplier"), VATID: e.identifier("vatId"), RegistrationID: e.identifier("registrationId")},
		Number:   e.identifier("number"),
		IssuedOn: e.date("issuedOn"), DueOn: e.date("dueOn"), PeriodStart: e.date("periodStart"), PeriodEnd: e.date("periodEnd"),
		Net: e.amount("net"), Gross: e.amount("gross"), Advances: e.amount("advances"), Rounding: e.amount("rounding"), Payable: e.amount("payable"),
		Currency: e.currency(), Energy: e.energy(), Text: e.Text("description"),
	}
	if !strings.Contains(e.table.Heading("vat")+e.Text("vat"), "%") {
		d.VAT = e.amount("vat")
	} else {
		e.require(d.Gross != "", "vat", "this is a rate; add a column with the VAT amount or the gross total")
	}
	for point := range strings.FieldsFuncSeq(e.identifier("deliveryPoints"), func(r rune) bool { return strings.ContainsRune("|;\n", r) }) {
		if point = strings.TrimSpace(point); point != "" {
			d.DeliveryPoints = append(d.DeliveryPoints, point)
		}
	}
	kind, known := documentTypes[cmp.Or(spelled.Fold(e.Text("kind")), "invoice")]
	e.require(known, "kind", "%.40q is not invoice, credit note, advance or pro forma", e.Text("kind"))
	credit, known := answers[cmp.Or(spelled.Fold(e.Text("creditNote")), "no")]
	e.require(known, "creditNote", "%.40q is neither yes nor no", e.Text("creditNote"))
	d.Kind, d.CreditNote = kind.kind, kind.credit || credit

	e.require(d.Number != "", "number", "must not be blank")
	e.require(d.Supplier != invoice.Party{}, "supplier", "must not be blank")
	e.require(d.IssuedOn != "", "issuedOn", "must not be blank")
	e.require(currencyCode.MatchString(d.Currency), "currency", "must be a code such as EUR, not %.40q", d.Currency)
	return d
}

func (e *entry) identifier(column string) string {
	text, err := e.Identifier(column)
	e.check(column, err)
	return text
}

// blank also takes a dash for no value.
func (e *entry) blank(column string) bool { return strings.Trim(e.Text(column), "-–—") == "" }

func (e *entry) date(column string) calendar.Date {
	if e.blank(column) {
		return ""
	}
	date, err := e.Date(column)
	if err != nil {
		date, err = e.style().Date(e.Text(column))
	}
	e.check(column, err)
	return date
}

func (e *entry) amount(column string) invoice.Amount {
	if e.blank(column) {
		return ""
	}
	value, err := e.Decimal(column)
	if err != nil {
		value, err = e.style().Number(e.Text(column))
	}
	e.check(column, err)
	e.require(fits(value), column, "%.40q is too large", e.Text(column))
	return invoice.Money(value.Round(12))
}

// energy is in kWh, unless the heading names another unit.
func (e *entry) energy() invoice.Amount {
	amount := e.amount("energy")
	places, known := map[string]int32{"": 0, "kwh": 0, "mwh": 3, "gwh": 6}[strings.ToLower(energyUnit.FindString(e.table.Heading("energy")))]
	if amount == "" || !known {
		return ""
	}
	return invoice.Amount(amount.Decimal().Shift(places).String())
}

// currency is in its own column, else beside an amount or in its heading.
func (e *entry) currency() string {
	if code := strings.ToUpper(strings.TrimSuffix(e.Text("currency"), ".")); code != "" {
		return cmp.Or(currencySigns[code], code)
	}
	for _, column := range []string{"gross", "net", "payable"} {
		_, remark, _ := strings.Cut(strings.ReplaceAll(e.table.Heading(column), "[", "("), "(")
		for _, word := range currencyWord.FindAllString(strings.ToUpper(e.Text(column)+" "+remark), 10) {
			if unit, err := currency.ParseISO(cmp.Or(currencySigns[word], word)); err == nil {
				return unit.String()
			}
		}
	}
	return ""
}

// isTotal reports whether the row sums up the others.
func (e *entry) isTotal() bool {
	for _, cell := range e.Cells {
		if cell != "" {
			return e.blank("issuedOn") && totalLabels[spelled.Fold(cell)]
		}
	}
	return false
}

func styleOf(table *sheet.Table) (style spelled.Style) {
	for row, err := range table.Rows() {
		if err != nil {
			continue
		}
		if row.Number > maxRows {
			break
		}
		for _, column := range []string{"issuedOn", "dueOn", "periodStart", "periodEnd", "net", "vat", "gross", "advances", "payable"} {
			style.Learn(row.Text(column))
		}
	}
	return style
}
