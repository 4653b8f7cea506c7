// Package readingfile reads readings from CSV and XLSX files as people save them, and imports them in pieces.
// What a file does not settle is a question, never a guess. A saved mapping holds the answers for later files.
package readingfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// Type is the payload type.
const Type = "readings"

const (
	// MaxValues bounds the cells in a file's columns of values, empty ones included.
	MaxValues = 5_000_000

	longestText = 256
	maxRemarks  = 1000
	sampleRows  = 30
	day         = 86400 // seconds
)

// File is a table of readings.
type File struct{ table *sheet.Table }

// Open finds the table in a file.
func Open(data []byte) (File, error) {
	table, err := sheet.Find(data, rateHeader)
	if err == nil && table == nil {
		err = fault.New(fault.Invalid, "no table of readings was found; it needs a header row, such as Start, End, Meter, kWh, above rows with dates")
	}
	return File{table}, err
}

func dayFirst() spelled.Style { return spelled.Style{DayFirst: true} }

func isDate(t *sheet.Table, text string) bool {
	text, _, _ = strings.Cut(text, " - ")
	m, err := t.Moment(text, &spelled.Moments{Style: dayFirst})
	return err == nil && m.HasDay
}

func rateHeader(t *sheet.Table, next sheet.Row) (rating int) {
	if len(t.Header) < 2 {
		return 0
	}
	hasTime := false
	for i, heading := range t.Header {
		if date, _ := spelled.SplitClock(heading); strings.ContainsAny(date, "-./ ") && isDate(&sheet.Table{}, date) {
			return 0
		}
		if c := readHeading(i, heading); c.role != "" {
			rating, hasTime = rating+1, hasTime || c.isTime()
		}
	}
	dated := len(next.Cells) > 1 && slices.ContainsFunc(next.Cells, func(text string) bool { return isDate(t, text) })
	switch {
	case hasTime && dated:
		return rating + 15
	case hasTime:
		return rating + 10
	case dated && !isDate(t, t.Header[0]):
		return rating + 1
	}
	return 0
}

// Header returns the headings as the file spells them.
func (f File) Header() []string { return f.table.Header }

// Column is how one column was read.
type Column struct {
	Heading string `json:"heading"`
	Role    string `json:"role"`
	Example string `json:"example"`
}

// Findings are all that reading a file brings, but for the readings.
type Findings struct {
	Columns   []Column       `json:"columns"`
	Questions []Question     `json:"questions"`
	Warnings  []string       `json:"warnings"`
	Refused   int            `json:"refused"` // rows
	Problems  []meter.Remark `json:"problems"`
}

// Result is what a file holds. While there are questions it has no series. A meter's energy type may be empty.
type Result struct {
	Findings
	Series []meter.Series
}

// decoder holds one reading of a file.
type decoder struct {
	layout
	Result
	table   *sheet.Table
	answers Answers
	zone    *time.Location // the answer's

	moments, anyOrder spelled.Moments
	numberStyle       func() spelled.Style
	meters            map[string]*meter.Identity // by key, and as spelled
	directions        map[string]meter.Direction
	qualities         map[string]meter.Quality
	tracks            map[trackKey]*track
	order             []*track
	refused           map[int]bool
	rows, cells       int
	totals            int
	hasClock          bool
}

// Read decodes the file. Bad rows are reported and the others kept, unless most are bad.
func (f File) Read(answers Answers) (Result, error) {
	answers, err := answers.checked()
	if err != nil {
		return Result{}, err
	}
	d := &decoder{
		table: f.table, answers: answers, anyOrder: spelled.Moments{Style: dayFirst},
		meters: map[string]*meter.Identity{}, directions: map[string]meter.Direction{}, qualities: map[string]meter.Quality{},
		tracks: map[trackKey]*track{}, refused: map[int]bool{},
	}
	if answers.TimeZone != "" {
		d.zone = calendar.ZoneOrUTC(answers.TimeZone)
	}
	d.Warnings = slices.Clone(f.table.Warnings)
	d.moments.Style, d.numberStyle = sync.OnceValue(d.learnDates), sync.OnceValue(d.learnNumbers)
	d.describe()
	if len(d.times) > 0 && len(d.values) > 0 {
		if err := d.readRows(); err != nil {
			return Result{}, err
		}
	}
	for _, t := range d.order {
		d.addSeries(t)
		t.entries = nil
	}
	return d.finish()
}

func (d *decoder) describe() {
	var sample []sheet.Row
	for row, err := range d.table.Rows() {
		if err == nil {
			sample = append(sample, row)
		}
		if len(sample) == sampleRows {
			break
		}
	}
	d.findLayout(sample)
	for _, c := range d.columns {
		shown := Column{Heading: fmt.Sprintf("%.*s", longestText, c.heading), Role: c.shownRole()}
		if i := slices.IndexFunc(sample, func(r sheet.Row) bool { return r.Number != d.unitRow && r.Cell(c.index) != "" }); i >= 0 {
			shown.Example = fmt.Sprintf("%.40s", sample[i].Cell(c.index))
		}
		d.Columns = append(d.Columns, shown)
	}
}

func (d *decoder) finish() (Result, error) {
	d.Refused = len(d.refused)
	slices.SortFunc(d.Series, func(a, b meter.Series) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortStableFunc(d.Problems, func(a, b meter.Remark) int { return cmp.Compare(a.Row, b.Row) })
	if d.totals > 0 {
		d.warn("rows of totals were left out: %d", d.totals)
	}
	switch {
	case len(d.Questions) > 0:
		d.Series, d.Problems, d.Refused = nil, nil, 0
	case d.Refused > 0 && (2*d.Refused > d.rows || len(d.Series) == 0):
		err := fault.New(fault.Invalid, "%d of %d rows cannot be read, so none is taken; %s", d.Refused, d.rows, describe(d.Problems[0]))
		d.Series = nil
		return d.Result, err
	case len(d.Series) == 0:
		return d.Result, fault.New(fault.Invalid, "the file holds no readings")
	}
	return d.Result, nil
}

func describe(r meter.Remark) string { return fmt.Sprintf("row %d: %s", r.Row, r.Message) }

// DescribeRefused lists refused rows, a line each.
func DescribeRefused(refused int, problems []meter.Remark) string {
	lines := []string{fmt.Sprintf("rows refused: %d", refused)}
	for _, p := range problems {
		lines = append(lines, describe(p))
	}
	return strings.Join(lines, "\n")
}

// ask notes the first question of a name.
func (d *decoder) ask(name, format string, args ...any) {
	if !slices.ContainsFunc(d.Questions, func(q Question) bool { return q.Name == name }) {
		d.Questions = append(d.Questions, Question{name, fmt.Sprintf(format, args...)})
	}
}

func (d *decoder) warn(format string, args ...any) {
	if len(d.Warnings) < maxRemarks {
		d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
	}
}

// refuse notes the first problem of a row.
func (d *decoder) refuse(row int, format string, args ...any) {
	if !d.refused[row] && len(d.Problems) < maxRemarks {
		d.Problems = append(d.Problems, meter.Remark{Row: row, Message: fmt.Sprintf(format, args...)})
	}
	d.refused[row] = true
}

func (d *decoder) learnDates() spelled.Style {
	style := d.learn(d.times, func(text string) string {
		date, _ := spelled.SplitClock(text)
		return date
	})
	if style.DayFirst == style.MonthFirst {
		style.DayFirst, style.MonthFirst = d.answers.DateOrder == "day-first", d.answers.DateOrder == "month-first"
	}
	return style
}

func (d *decoder) learnNumbers() spelled.Style {
	style := d.learn(d.values, func(text string) string {
		number, _ := cutUnit(text)
		return number
	})
	if style.DecimalPoint == style.DecimalComma && d.answers.DecimalMark != "" {
		style.DecimalPoint, style.DecimalComma = d.answers.DecimalMark == "point", d.answers.DecimalMark == "comma"
	}
	return style
}

// learn returns what some columns give away together, in one pass.
func (d *decoder) learn(columns []*column, part func(string) string) (style spelled.Style) {
	last, cells := "", 0
	for row, err := range d.table.Rows() {
		if cells += len(columns); cells > 4*MaxValues {
			break
		}
		for _, c := range columns {
			if text := part(row.Cell(c.index)); err == nil && text != last && text != "" {
				style.Learn(text)
				last = text
			}
		}
	}
	return style
}
