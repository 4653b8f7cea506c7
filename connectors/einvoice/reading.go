package einvoice

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/spelled"
)

const maxWarnings = 20

var (
	xmlNumber = regexp.MustCompile(`^[-+]?(\d{1,30}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,2})?$`)
	xmlDate   = regexp.MustCompile(`^(\d{4})-?(\d\d)-?(\d\d)($|[TZ +-]|\d{4})`)
	// Invoiced objects are also offers and contracts. No country's delivery points look like this, and it still matches a meter as text.
	documentNumber = regexp.MustCompile(`^[A-Z]{2,3}\d{6,9}$`)
	tooGreat       = decimal.New(1, 15)
)

// reading is an XML invoice being read. A value that cannot be read is left out with a warning, unless it is essential.
type reading struct {
	invoice.Document
	at  string // such as "Line 3: "
	err error
}

func (r *reading) warn(format string, args ...any) {
	if len(r.Warnings) < maxWarnings {
		r.Warnings = append(r.Warnings, r.at+fmt.Sprintf(format, args...))
	}
}

func (r *reading) amount(n *node) invoice.Amount {
	text := n.text()
	if text == "" {
		return ""
	}
	read := spelled.Number
	if xmlNumber.MatchString(text) { // in XML a point never groups thousands
		read = decimal.NewFromString
	}
	value, err := read(text)
	if err != nil || !fits(value) {
		r.warn("%s %.40q is not a clear number and is left out.", n.name, text)
		return ""
	}
	return invoice.Amount(value.Round(12).String())
}

func fits(value decimal.Decimal) bool { return value.Abs().LessThan(tooGreat) }

// date takes the day as it is written, whatever time or zone follows.
func (r *reading) date(n *node) calendar.Date {
	text := n.text()
	if text == "" {
		return ""
	}
	var date calendar.Date
	if m := xmlDate.FindStringSubmatch(text); m != nil {
		date = calendar.Date(m[1] + "-" + m[2] + "-" + m[3])
	} else {
		date, _ = spelled.Date(text)
	}
	if !date.Valid() || date < "1900" {
		r.warn("%s %.40q is not a clear date and is left out.", n.name, text)
		return ""
	}
	return date
}

// essentials reads the two values that must not be guessed when they are stated but unreadable.
func (r *reading) essentials(issued, gross *node) {
	if r.IssuedOn = r.date(issued); r.IssuedOn == "" && issued != nil {
		r.err = fault.New(fault.Invalid, "the date of issue %.40q is not a date such as 2026-01-31", issued.text())
	}
	if r.Gross = r.amount(gross); r.Gross == "" && gross != nil {
		r.err = fault.New(fault.Invalid, "the gross total %.40q is not a number such as 1234.50", gross.text())
	}
}

// typeCode reads a document type of UNTDID 1001.
func (r *reading) typeCode(code string) {
	r.CreditNote = slices.Contains([]string{"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"}, code)
	r.Kind = map[string]invoice.Kind{"325": invoice.ProForma, "386": invoice.Advance, "500": invoice.Advance, "503": invoice.Advance}[code]
}

// vat picks the VAT total in the invoice's currency. Some issuers state one for each rate, and some the same one twice.
func (r *reading) vat(totals []*node) {
	var amounts []invoice.Amount
	for _, n := range totals {
		if len(totals) == 1 || strings.EqualFold(cmp.Or(n.attr("currencyID"), r.Currency), r.Currency) {
			amounts = append(amounts, r.amount(n))
		}
	}
	r.VAT = sum(amounts...)
	implied := r.Gross.Decimal().Sub(r.Net.Decimal())
	if i := slices.IndexFunc(amounts, func(a invoice.Amount) bool { return a != "" && a.Decimal().Equal(implied) }); i >= 0 {
		r.VAT = amounts[i]
	}
}

// sum is not stated if none of the amounts is.
func sum(amounts ...invoice.Amount) (total invoice.Amount) {
	for _, a := range amounts {
		if a != "" {
			total = invoice.Money(total.Decimal().Add(a.Decimal()))
		}
	}
	return total
}

// lines reads each line with read.
func (r *reading) lines(nodes []*node, read func(*node) invoice.Line) {
	if len(nodes) > invoice.MaxLines {
		r.err = fault.New(fault.TooLarge, "the invoice has more than the limit of %d lines", invoice.MaxLines)
		return
	}
	r.Lines = make([]invoice.Line, len(nodes))
	for i, n := range nodes {
		r.at = fmt.Sprintf("Line %d: ", i+1)
		r.Lines[i] = read(n)
	}
	r.at = ""
}

// unitPrice divides a price by the quantity that it is for.
func (r *reading) unitPrice(price, per *node) invoice.Amount {
	amount, base := r.amount(price), r.amount(per).Decimal()
	if amount == "" || base.IsZero() {
		return amount
	}
	if each := amount.Decimal().DivRound(base, 12); fits(each) {
		return invoice.Amount(each.String())
	}
	return ""
}

// points returns the delivery points among references: an invoiced object (type 130), and whatever has a delivery point's shape.
func points(references []*node, id, typeCode string, others []*node) (found []string) {
	for _, reference := range references {
		if object := reference.first(id); reference.get(typeCode) == "130" && object != nil {
			if !documentNumber.MatchString(object.text()) || cmp.Or(object.attr("schemeID"), reference.get("ReferenceTypeCode")) == "MG" { // a meter's number
				found = append(found, object.text())
			}
		} else if reference.get(typeCode) == "" {
			others = append(others, reference.first(id))
		}
	}
	for _, n := range others {
		// An order's number can have eleven digits by chance.
		if scheme, valid := meter.Scheme(n.text()); valid && scheme != "MaLo-ID" {
			found = append(found, n.text())
		}
	}
	return found
}

// linePoint picks a line's delivery point, preferring one of a known shape.
func linePoint(candidates []string) string {
	for _, c := range candidates {
		if scheme, _ := meter.Scheme(c); scheme != "" {
			return c
		}
	}
	return cmp.Or(candidates...)
}

// embedded attaches files that are in base64.
func (r *reading) embedded(objects []*node) {
	for i, n := range objects {
		name := cmp.Or(n.attr("filename"), fmt.Sprintf("attachment-%d", i+1))
		data, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(bytes.Join(bytes.Fields(n.content), nil), "="))
		if err != nil {
			r.warn("The attachment %.100q is damaged, and is left out.", name)
		} else if len(data) > 0 { // an empty one stands for a file of the PDF
			attach(&r.Document, file{Name: name, Data: data})
		}
	}
}

// joined returns the elements' different texts.
func joined(nodes []*node) string {
	var texts []string
	for _, n := range nodes[:min(len(nodes), 50)] {
		if text := n.text(); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " – ")
}

// adjustments returns the charges less the allowances on the whole invoice, whose totals UBL and CII name alike.
func (r *reading) adjustments(totals *node) invoice.Amount {
	sum := r.amount(totals.first("ChargeTotalAmount")).Decimal().Sub(r.amount(totals.first("AllowanceTotalAmount")).Decimal())
	if sum.IsZero() {
		return ""
	}
	return invoice.Money(sum)
}
