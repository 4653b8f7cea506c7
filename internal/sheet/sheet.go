// Package sheet reads a table from a CSV or XLSX file as people save it. Its errors are faults.
package sheet

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// The limits of a file.
const (
	MaxUnpacked = 256 << 20 // bytes in a workbook
	MaxColumns  = 1000
	maxRowBytes = 1 << 20 // of text
	maxSheets   = 100
	maxCells    = 20_000_000 // of a sheet, with the empty ones left of a value
	maxElements = 3_000_000  // of a workbook outside its sheets; a text takes two
	headerDepth = 50         // the header is among so many first rows that are not empty
)

// Column is one that the caller looks for. Headings match whatever their letter case, accents, spaces and
// punctuation, and also with a remark in brackets. If several match, the one named first here wins.
type Column struct {
	Name     string // a heading, and the name by which a Row is asked
	Synonyms []string
	Required bool
}

// Table is the rows under a header. It needs no closing, and is for one goroutine.
type Table struct {
	Header   []string // as the file spells it
	Title    []Row    // the rows above it; only from Find
	Warnings []string

	source
	headerRow int
	columns   map[string]int
	styles    map[int]spelled.Style
}

// A source is one way to read a file: a sheet of a workbook, or text with one separator.
type source struct {
	records   iter.Seq2[Row, error]
	sheet     string // empty for text
	date1904  bool
	separator rune
}

const otherSheet = "only the sheet %q was read; save %q as a file of its own"

func sourcesOf(data []byte) ([]source, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return workbookSources(data)
	}
	return textSources(data)
}

// Read finds the table whose header has all required columns and the most of the others.
func Read(data []byte, columns []Column) (*Table, error) {
	sources, err := sourcesOf(data)
	if err != nil {
		return nil, err
	}
	var tables []*Table
	for _, s := range sources {
		if t := s.findHeader(columns); t != nil {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 {
		return nil, fault.New(fault.Invalid, "the file is empty")
	}
	best := slices.MaxFunc(tables, func(a, b *Table) int { return a.score(columns) - b.score(columns) })
	for _, t := range tables {
		if t.sheet != best.sheet && t.score(columns) > 0 {
			best.Warnings = append(best.Warnings, fmt.Sprintf(otherSheet, best.sheet, t.sheet))
		}
	}
	if err := best.checkHeader(columns); err != nil {
		return nil, err
	}
	return best, nil
}

var remark = regexp.MustCompile(`\s*[(\[].*[)\]]$`)

// findHeader returns the table under the best of the first rows, or nil if there are none.
func (s source) findHeader(columns []Column) (best *Table) {
	depth := 0
	for row, err := range s.records {
		if depth++; depth > headerDepth {
			break
		}
		if err != nil {
			continue
		}
		headings := map[string]int{}
		for _, without := range []bool{true, false} { // a whole heading goes before one less its remark
			for i, cell := range slices.Backward(row.Cells) {
				if without {
					cell = remark.ReplaceAllString(cell, "")
				}
				headings[spelled.Fold(cell)] = i
			}
		}
		t := &Table{Header: row.Cells, source: s, headerRow: row.Number, columns: map[string]int{}, styles: map[int]spelled.Style{}}
		for _, c := range columns {
			for _, name := range c.headings() {
				if i, found := headings[spelled.Fold(name)]; found {
					t.columns[c.Name] = i
					break
				}
			}
		}
		if best == nil || t.score(columns) > best.score(columns) {
			best = t
		}
	}
	return best
}

func (c Column) headings() []string { return append([]string{c.Name}, c.Synonyms...) }

// score counts the columns found. It is positive only if no required one is missing.
func (t *Table) score(columns []Column) int {
	n := len(t.columns)
	for _, c := range columns {
		if c.Required && !t.Has(c.Name) {
			n -= len(columns)
		}
	}
	return n
}

func (t *Table) checkHeader(columns []Column) error {
	var causes []string
	for _, c := range columns {
		i, found := t.columns[c.Name]
		switch {
		case !found && c.Required:
			names := c.headings()
			causes = append(causes, fmt.Sprintf("no header row has the column %q (headed %s)", c.Name, strings.Join(names[:min(len(names), 5)], " or ")))
		case found && slices.ContainsFunc(t.Header[i+1:], func(h string) bool { return strings.EqualFold(h, t.Header[i]) }):
			causes = append(causes, fmt.Sprintf("row %d has two columns headed %.40q; rename or remove one", t.headerRow, t.Header[i]))
		}
	}
	if len(causes) > 0 {
		return fault.New(fault.Invalid, "%s", strings.Join(causes, "; "))
	}
	return nil
}

// Has reports whether the file has a column.
func (t *Table) Has(column string) bool {
	_, found := t.columns[column]
	return found
}

// Heading returns a column's heading as the file spells it, which may name a unit, or "".
func (t *Table) Heading(column string) string { return Row{Cells: t.Header, table: t}.Text(column) }

// Rows yields the rows under the header, except empty ones and repeats of the header. An error concerns
// the row that comes with it, which has its Number, and the caller may go on. Rows can be called again.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range t.records {
			if row.Number <= t.headerRow || slices.Equal(row.Cells, t.Header) {
				continue
			}
			if t.sheet == "" && len(row.Cells) > len(t.Header) {
				err = fault.New(fault.Invalid, "the row has %d cells, but the header has %d; put quotes around a value that holds %q", len(row.Cells), len(t.Header), t.separator)
			}
			if row.table = t; !yield(row, err) {
				return
			}
		}
	}
}
