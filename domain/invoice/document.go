package invoice

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// The limits of one invoice.
const (
	MaxFileBytes   = 50 << 20 // also of all that an archive unpacks to
	MaxLines       = 50_000
	MaxPoints      = 5000
	MaxAttachments = 100
	maxText        = 64 << 10
)

// Kind says whether a document bills energy, or only asks for or confirms money in advance.
type Kind string

// The kinds. Only Regular counts as cost. A credit note can be of any kind.
const (
	Regular  Kind = "invoice"
	Advance  Kind = "advance"
	ProForma Kind = "proForma"
)

// Document is an invoice as its source states it, signs included. Every path makes one.
type Document struct {
	Supplier    Party         `json:"supplier" bun:",type:jsonb"`
	Number      string        `json:"number"`
	Kind        Kind          `json:"kind" enum:"invoice,advance,proForma" required:"false"`
	CreditNote  bool          `json:"creditNote" required:"false" doc:"Also follows from a negative gross total"`
	IssuedOn    calendar.Date `json:"issuedOn"`
	DueOn       calendar.Date `json:"dueOn,omitempty"`
	PeriodStart calendar.Date `json:"periodStart,omitempty"`
	PeriodEnd   calendar.Date `json:"periodEnd,omitempty" doc:"Included"`
	Currency    string        `json:"currency"`
	Totals
	Adjustments Amount `json:"adjustments,omitempty" doc:"Charges less allowances on the whole invoice, by which net differs from its lines"`
	Energy      Amount `json:"energy,omitempty" doc:"The billed kWh, where the source states one figure"`

	DeliveryPoints []string    `json:"deliveryPoints" bun:",array" required:"false"`
	MeterIDs       []uuid.UUID `json:"meterIds,omitempty" bun:"meter_ids,array" doc:"Meters chosen by a person, instead of matching the delivery points"`
	Parts          []Part      `json:"parts,omitempty" bun:",type:jsonb" doc:"What is billed for each delivery point, where the source says so"`
	Lines          []Line      `json:"lines" bun:",type:jsonb" required:"false"`

	Attachments []Attachment `json:"attachments" bun:"-" required:"false"`
	Text        string       `json:"text,omitempty" doc:"Notes and references, in which delivery points and the supplier's patterns are looked for"`
	Warnings    []string     `json:"warnings,omitempty" bun:",array"`

	// Original is the file that the document was read from. It is stored as one more attachment.
	Original *Attachment `json:"-" bun:"-"`
	// NoData marks a file that holds no data, such as a plain PDF. Only Original is set, and it becomes a draft.
	NoData bool `json:"-" bun:"-"`
}

// Totals are a document's sums: payable = gross - advances + rounding.
type Totals struct {
	Net      Amount `json:"net,omitempty"`
	VAT      Amount `json:"vat,omitempty" bun:"vat"`
	Gross    Amount `json:"gross,omitempty"`
	Advances Amount `json:"advances,omitempty"`
	Rounding Amount `json:"rounding,omitempty"`
	Payable  Amount `json:"payable,omitempty"`
}

func (t *Totals) each() map[string]*Amount {
	return map[string]*Amount{"net": &t.Net, "vat": &t.VAT, "gross": &t.Gross, "advances": &t.Advances, "rounding": &t.Rounding, "payable": &t.Payable}
}

// Party is a supplier as a document names it.
type Party struct {
	Name           string `json:"name,omitempty"`
	VATID          string `json:"vatId,omitempty"`
	RegistrationID string `json:"registrationId,omitempty"`
}

// Part is what a document bills for one of its delivery points.
type Part struct {
	DeliveryPoint string        `json:"deliveryPoint"`
	PeriodStart   calendar.Date `json:"periodStart,omitempty"`
	PeriodEnd     calendar.Date `json:"periodEnd,omitempty"`
	Energy        Amount        `json:"energy,omitempty" doc:"In kWh"`
	Net           Amount        `json:"net,omitempty"`
	Gross         Amount        `json:"gross,omitempty"`
}

// Line is one line of a document.
type Line struct {
	Text          string        `json:"text,omitempty"`
	Quantity      Amount        `json:"quantity,omitempty"`
	Unit          string        `json:"unit,omitempty"`
	UnitPrice     Amount        `json:"unitPrice,omitempty" doc:"Net, for one unit"`
	Net           Amount        `json:"net,omitempty"`
	VATRate       Amount        `json:"vatRate,omitempty" doc:"In percent"`
	PeriodStart   calendar.Date `json:"periodStart,omitempty"`
	PeriodEnd     calendar.Date `json:"periodEnd,omitempty"`
	DeliveryPoint string        `json:"deliveryPoint,omitempty"`
}

// Attachment is a file that comes with a document.
type Attachment struct {
	Name string `json:"name"`
	Data []byte `json:"data,omitempty" doc:"Base64"`
}

var currencyShape = regexp.MustCompile(`^[A-Z]{3}$`)

// Normalized returns the document tidied, with the totals and delivery points that follow from the rest, and a warning for each
// thing that does not add up. What is stated is kept. A document that cannot be an invoice is an Invalid fault that names the fields.
func (d Document) Normalized() (Document, error) {
	var checks fault.Checks
	if checks.Require(len(d.Lines) <= MaxLines, "lines", "must be at most %d", MaxLines); checks.Err() != nil {
		return d, checks.Err()
	}
	// The caller's slices stay as they are.
	d.Lines, d.Parts, d.Warnings = append([]Line{}, d.Lines...), slices.Clone(d.Parts), slices.Clone(d.Warnings)
	d.Attachments = append([]Attachment{}, d.Attachments...)
	d.Supplier = Party{tidy(d.Supplier.Name, 300), tidy(d.Supplier.VATID, 60), tidy(d.Supplier.RegistrationID, 60)}
	d.Number, d.Kind, d.Currency = strings.TrimSpace(d.Number), cmp.Or(d.Kind, Regular), strings.ToUpper(strings.TrimSpace(d.Currency))
	d.Text = tidy(d.Text, maxText)

	checks.Require(len(d.Supplier.keys()) > 0, "supplier", "must have a name, a VAT number or a registration number")
	checks.Text("number", d.Number, 200)
	checks.Require(d.Kind == Regular || d.Kind == Advance || d.Kind == ProForma, "kind", "must be invoice, advance or proForma")
	checks.Require(currencyShape.MatchString(d.Currency), "currency", "must be a code of three letters, such as EUR")
	checks.Require(d.IssuedOn != "", "issuedOn", "must not be blank")
	checkDates(&checks, "", map[string]calendar.Date{"issuedOn": d.IssuedOn, "dueOn": d.DueOn, "periodStart": d.PeriodStart, "periodEnd": d.PeriodEnd})
	checkAmounts(&checks, "", d.each(), map[string]*Amount{"energy": &d.Energy, "adjustments": &d.Adjustments})
	for i := range d.Parts {
		p, at := &d.Parts[i], fmt.Sprintf("parts[%d].", i)
		checks.Text(at+"deliveryPoint", p.DeliveryPoint, 256)
		checkDates(&checks, at, map[string]calendar.Date{"periodStart": p.PeriodStart, "periodEnd": p.PeriodEnd})
		checkAmounts(&checks, at, map[string]*Amount{"net": &p.Net, "gross": &p.Gross}, map[string]*Amount{"energy": &p.Energy})
	}
	for i := range d.Lines {
		l, at := &d.Lines[i], fmt.Sprintf("lines[%d].", i)
		l.Text, l.Unit, l.DeliveryPoint = tidy(l.Text, 4000), tidy(l.Unit, 40), tidy(l.DeliveryPoint, 256)
		checkDates(&checks, at, map[string]calendar.Date{"periodStart": l.PeriodStart, "periodEnd": l.PeriodEnd})
		checkAmounts(&checks, at, map[string]*Amount{"net": &l.Net}, map[string]*Amount{"quantity": &l.Quantity, "unitPrice": &l.UnitPrice, "vatRate": &l.VATRate})
	}
	checks.Require(d.Gross != "" || d.Net != "" || d.Payable != "", "gross", "must not be blank")
	checks.Require(len(d.Attachments) <= MaxAttachments, "attachments", "must be at most %d", MaxAttachments)
	for i, a := range d.Attachments {
		checks.Require(len(a.Data) <= MaxFileBytes, fmt.Sprintf("attachments[%d]", i), "must have at most %d MiB", MaxFileBytes>>20)
	}
	d.gatherPoints()
	checks.Require(len(d.DeliveryPoints)+len(d.MeterIDs) <= MaxPoints && len(d.Parts) <= MaxPoints, "deliveryPoints", "must be at most %d", MaxPoints)
	if err := checks.Err(); err != nil {
		return d, err
	}
	d.completeTotals()
	d.CreditNote = d.CreditNote || d.Gross.Decimal().IsNegative()
	if d.PeriodEnd != "" && d.PeriodEnd < d.PeriodStart {
		d.warn("The period ends before it starts.")
	}
	for i, warning := range d.Warnings {
		d.Warnings[i] = tidy(warning, 1000)
	}
	d.Warnings = d.Warnings[:min(len(d.Warnings), 50)]
	return d, nil
}

// tidy is for text that is better cut than refused.
func tidy(text string, longest int) string {
	if text = fault.Storable(strings.TrimSpace(text)); len(text) > longest {
		return fmt.Sprintf("%.*s", longest, text)
	}
	return text
}

func checkDates(checks *fault.Checks, prefix string, dates map[string]calendar.Date) {
	for name, date := range dates {
		if date != "" && (!date.Valid() || date < "1900") {
			checks.Require(false, prefix+name, "must be a date such as 2026-01-31, not %.40q", date)
		}
	}
}

// checkAmounts also writes each amount in its plain form.
func checkAmounts(checks *fault.Checks, prefix string, money, others map[string]*Amount) {
	for i, amounts := range []map[string]*Amount{money, others} {
		for name, a := range amounts {
			switch {
			case *a == "":
			case !amountShape.MatchString(string(*a)):
				checks.Require(false, prefix+name, "must be a decimal such as 1234.50, not %.40q", *a)
			case i == 0:
				*a = Money(a.Decimal())
			default:
				*a = Amount(a.Decimal().String())
			}
		}
	}
}

func (d *Document) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.Warnings, warning) {
		d.Warnings = append(d.Warnings, warning)
	}
}

func (d *Document) completeTotals() {
	switch {
	case d.Gross != "":
	case d.Net != "" && (d.VAT != "" || d.Payable == ""):
		if d.Gross = d.Net.plus(d.VAT); d.VAT == "" {
			d.warn("Neither VAT nor a gross total is stated, so the net total counts as gross.")
		}
	default:
		d.Gross = d.Payable.plus(d.Advances).plus(d.Rounding.negated())
	}
	if d.Net == "" && d.VAT != "" {
		d.Net = d.Gross.plus(d.VAT.negated())
	} else if d.VAT == "" && d.Net != "" {
		d.VAT = d.Gross.plus(d.Net.negated())
	}
	if sum := d.Net.plus(d.VAT); !sum.agrees(d.Gross) {
		d.warn("Net and VAT add up to %s, but the gross total is stated as %s.", sum, d.Gross)
	}
	due := d.Gross.plus(d.Advances.negated()).plus(d.Rounding)
	if d.Payable = cmp.Or(d.Payable, due); !due.agrees(d.Payable) {
		d.warn("The gross total less advances is %s, but the amount payable is stated as %s.", due, d.Payable)
	}
}

// allText returns the notes and the lines' texts.
func (d *Document) allText() string {
	var all strings.Builder
	all.WriteString(d.Text)
	for _, l := range d.Lines {
		all.WriteString("\n" + l.Text)
	}
	return all.String()
}

var maloLabel = regexp.MustCompile(`(?i)malo|marktlokation`)

// gatherPoints lists each delivery point once: those that are named anywhere, and those in the text whose check character is right.
func (d *Document) gatherPoints() {
	named := slices.Clone(d.DeliveryPoints)
	for _, p := range d.Parts {
		named = append(named, p.DeliveryPoint)
	}
	for _, l := range d.Lines {
		named = append(named, l.DeliveryPoint)
	}
	text := d.allText()
	if slices.ContainsFunc(named, isPoint) { // the notes may then name one that is not billed
		text = text[len(d.Text):]
	}
	german := maloLabel.MatchString(text) // one in ten of all numbers of its length would pass
	for _, key := range meter.Mentions(text) {
		name, valid := meter.Scheme(key)
		// A run of unrelated words can pass by chance too, so one with spaces needs its label.
		if valid && (name != "MaLo-ID" || german) && (german || strings.Contains(text, name) || strings.Contains(text, strings.ToUpper(key))) {
			named = append(named, strings.ToUpper(key))
		}
	}
	d.DeliveryPoints = []string{}
	seen := map[string]bool{"": true}
	for _, point := range named {
		if point = tidy(point, 256); !seen[meter.Key(point)] {
			d.DeliveryPoints, seen[meter.Key(point)] = append(d.DeliveryPoints, point), true
			if doubt := meter.Doubt(point); doubt != "" && len(d.Warnings) < 20 {
				d.warn("%s.", doubt)
			}
		}
	}
}

// isPoint reports whether an identifier has the shape of a delivery point's. Documents also name contracts and orders in the same places.
func isPoint(identifier string) bool {
	name, _ := meter.Scheme(identifier)
	return name != ""
}

// signed returns one of the document's amounts as it counts: a credit note's with the sign that makes its gross total negative.
func (d *Document) signed(a Amount) Amount {
	if d.CreditNote && d.Gross.Decimal().GreaterThan(decimal.Zero) {
		return a.negated()
	}
	return a
}
