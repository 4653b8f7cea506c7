package sheet

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"
	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// Row is one row of a Table. The errors of its methods name the value, but neither the row nor the column.
type Row struct {
	Number int      // in the sheet, or the line of the text, from 1
	Cells  []string // trimmed, and without empty ones at the end

	table *Table
}

func newRow(number int, cells []string) (Row, error) {
	width := 0
	for i, cell := range cells {
		if cells[i] = clean(cell); cells[i] != "" {
			width = i + 1
		}
	}
	if width > MaxColumns {
		return Row{Number: number}, fault.New(fault.Invalid, "the row has more than %d columns", MaxColumns)
	}
	return Row{Number: number, Cells: cells[:width]}, nil
}

// clean removes padding, and the two guards by which exports keep a spreadsheet from computing a cell: '=text and ="text".
func clean(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && strings.ContainsAny(cell[1:2], "=+-@\t\r") {
		cell = cell[1:]
	} else if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.IndexByte(cell[2:], '"') == len(cell)-3 {
		cell = cell[2 : len(cell)-1]
	}
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
}

// Text returns a cell, or "" if the file lacks the column.
func (r Row) Text(column string) string {
	if i, found := r.table.columns[column]; found && i < len(r.Cells) {
		return r.Cells[i]
	}
	return ""
}

var rounded = regexp.MustCompile(`^\d(?:[.,]\d+[eE]\+?|[eE]\+)\d{2,3}$`)

// Identifier is Text, but refuses a long number that a spreadsheet has rounded.
func (r Row) Identifier(column string) (string, error) { return Identifier(r.Text(column)) }

// Identifier returns a cell's text, unless it is a long number that a spreadsheet has rounded.
func Identifier(text string) (string, error) {
	if rounded.MatchString(text) {
		return "", fault.New(fault.Invalid, "a spreadsheet has turned this identifier into %.40s and lost its last digits; format the column as text and enter it again", text)
	}
	return text, nil
}

var rawNumber = regexp.MustCompile(`^-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?$`)

// raw returns a cell that has the form in which a workbook holds numbers and dates.
func (t *Table) raw(text string) (float64, bool) {
	if t.sheet == "" || !rawNumber.MatchString(text) {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil
}

// Decimal reads a number; an empty cell is none. The column's other values settle what is ambiguous.
// If they do not, a point is a decimal point in a workbook and in a file that commas separate.
func (r Row) Decimal(column string) (decimal.Decimal, error) {
	return r.table.Number(r.Text(column), func() spelled.Style { return r.table.style(column) })
}

// Number is Decimal for a cell's text. It asks for the style only if the text is not plain.
func (t *Table) Number(text string, learnt func() spelled.Style) (decimal.Decimal, error) {
	n, err := spelled.Number(text)
	if value, is := t.raw(text); is && (err == nil || !learnt().DecimalComma) {
		return decimal.NewFromString(strconv.FormatFloat(value, 'g', 15, 64)) // further digits are binary noise
	}
	if err == nil {
		return n, nil
	}
	style := learnt()
	if t.separator == ',' && !style.DecimalComma && strings.Contains(text, ".") {
		style.DecimalPoint = true
	}
	return style.Number(text)
}

// Date reads a date; an empty cell is none. The column's other values settle what is ambiguous.
func (r Row) Date(column string) (calendar.Date, error) {
	if serial, is := r.table.raw(r.Text(column)); is && isSerialDate(serial) {
		t, err := excelize.ExcelDateToTime(serial, r.table.date1904)
		return calendar.DateOf(t), err
	}
	if d, err := spelled.Date(r.Text(column)); err == nil {
		return d, nil
	}
	return r.table.style(column).Date(r.Text(column))
}

// style returns what a column's values give away. The first call for a column reads all rows.
func (t *Table) style(column string) spelled.Style {
	i, found := t.columns[column]
	style, known := t.styles[i]
	if found && !known {
		for row, err := range t.Rows() {
			if err == nil {
				style.Learn(row.Text(column))
			}
		}
		t.styles[i] = style
	}
	return style
}

// isSerialDate accepts the years 1927 to 2201, and not a year's own number.
func isSerialDate(serial float64) bool { return serial >= 10_000 && serial < 110_000 }
