package admin

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/spelled"
	"github.com/busbar-energy/busbar/views/page"
)

// typedInvoice is a document whose dates and amounts are still as a person typed them.
type typedInvoice struct {
	invoice.Document
	// Rows that are too many for a form are not shown, and stay as they are.
	hideLines, hideParts bool
}

// typedField ties a form's field to a document's. Read, if set, turns what was typed into its plain form.
type typedField struct {
	name  string
	value *string
	read  func(string) (string, error)
}

func textField(name string, value *string) typedField { return typedField{name, value, nil} }

func dateField(name string, value *calendar.Date) typedField {
	return typedField{name, (*string)(value), func(typed string) (string, error) {
		date, err := spelled.Date(typed)
		return string(date), err
	}}
}

func amountField(name string, value *invoice.Amount) typedField {
	return typedField{name, (*string)(value), func(typed string) (string, error) {
		n, err := spelled.Number(typed)
		return n.String(), err
	}}
}

func (d *typedInvoice) fields() []typedField {
	fields := []typedField{
		textField("supplier", &d.Supplier.Name), textField("vatId", &d.Supplier.VATID), textField("registrationId", &d.Supplier.RegistrationID),
		textField("number", &d.Number), textField("kind", (*string)(&d.Kind)), textField("currency", &d.Currency), textField("text", &d.Text),
		dateField("issuedOn", &d.IssuedOn), dateField("dueOn", &d.DueOn), dateField("periodStart", &d.PeriodStart), dateField("periodEnd", &d.PeriodEnd),
		amountField("net", &d.Net), amountField("vat", &d.VAT), amountField("gross", &d.Gross), amountField("advances", &d.Advances),
		amountField("rounding", &d.Rounding), amountField("payable", &d.Payable), amountField("energy", &d.Energy), amountField("adjustments", &d.Adjustments),
	}
	for i := 0; i < len(d.Lines) && !d.hideLines; i++ {
		l, at := &d.Lines[i], fmt.Sprintf("lines[%d].", i)
		fields = append(fields,
			textField(at+"text", &l.Text), textField(at+"unit", &l.Unit), textField(at+"deliveryPoint", &l.DeliveryPoint),
			amountField(at+"quantity", &l.Quantity), amountField(at+"unitPrice", &l.UnitPrice), amountField(at+"net", &l.Net), amountField(at+"vatRate", &l.VATRate),
			dateField(at+"periodStart", &l.PeriodStart), dateField(at+"periodEnd", &l.PeriodEnd))
	}
	for i := 0; i < len(d.Parts) && !d.hideParts; i++ {
		p, at := &d.Parts[i], fmt.Sprintf("parts[%d].", i)
		fields = append(fields,
			textField(at+"deliveryPoint", &p.DeliveryPoint), dateField(at+"periodStart", &p.PeriodStart), dateField(at+"periodEnd", &p.PeriodEnd),
			amountField(at+"energy", &p.Energy), amountField(at+"net", &p.Net), amountField(at+"gross", &p.Gross))
	}
	return fields
}

// toType returns a stored document as the form first shows it.
func toType(stored invoice.Document) *typedInvoice {
	d := &typedInvoice{stored, len(stored.Lines) > page.MaxFormLines, len(stored.Parts) > page.MaxFormParts}
	d.Lines, d.Parts = slices.Clone(d.Lines), slices.Clone(d.Parts)
	for _, f := range d.fields() {
		// 1.234 could be read as a thousand and more, and 1.2340 cannot.
		if _, places, _ := strings.Cut(*f.value, "."); f.read != nil && len(places) == 3 {
			*f.value += "0"
		}
	}
	return d
}

// take replaces all that the form shows by what was sent.
func (d *typedInvoice) take(values url.Values) {
	rows := func(list string) (n int) {
		for values.Has(fmt.Sprintf("%s[%d].net", list, n)) {
			n++
		}
		return n
	}
	if !d.hideLines {
		d.Lines = make([]invoice.Line, rows("lines"))
	}
	if !d.hideParts {
		d.Parts = make([]invoice.Part, rows("parts"))
	}
	for _, f := range d.fields() {
		*f.value = strings.TrimSpace(strings.ReplaceAll(values.Get(f.name), "\r\n", "\n"))
	}
	d.CreditNote, d.DeliveryPoints = values.Get("creditNote") == "true", textLines(values.Get("deliveryPoints"))
}

func (d *typedInvoice) values() url.Values {
	values := url.Values{"creditNote": {strconv.FormatBool(d.CreditNote)}, "deliveryPoints": {strings.Join(d.DeliveryPoints, "\n")}}
	for _, f := range d.fields() {
		values.Set(f.name, *f.value)
	}
	return values
}

// editRows carries out a button such as "lines add" or "parts 2", which removes that row.
func (d *typedInvoice) editRows(command string) {
	switch list, row, _ := strings.Cut(command, " "); {
	case list == "lines" && !d.hideLines:
		d.Lines = editRow(d.Lines, row)
	case list == "parts" && !d.hideParts:
		d.Parts = editRow(d.Parts, row)
	}
}

func editRow[T any](rows []T, row string) []T {
	if i, err := strconv.Atoi(row); err == nil && i >= 0 && i < len(rows) {
		return slices.Delete(rows, i, i+1)
	}
	var blank T
	return append(rows, blank)
}

// document drops the blank rows and reads the rest. A fault names every field that is wrong.
func (d *typedInvoice) document() (invoice.Document, error) {
	d.Lines = slices.DeleteFunc(d.Lines, func(l invoice.Line) bool { return l == invoice.Line{} })
	d.Parts = slices.DeleteFunc(d.Parts, func(p invoice.Part) bool { return p == invoice.Part{} })
	read := *d
	read.Lines, read.Parts = slices.Clone(d.Lines), slices.Clone(d.Parts)
	var checks fault.Checks
	for _, f := range read.fields() {
		if f.read == nil || *f.value == "" {
			continue
		}
		plain, err := f.read(*f.value)
		if checks.Require(err == nil, f.name, "%v", err); err == nil {
			*f.value = plain
		}
	}
	_, err := read.Normalized()
	for _, f := range fault.FieldsOf(err) {
		checks.Require(false, f.Name, "%s", f.Message)
	}
	return read.Document, checks.Err()
}
