package sheet

import (
	"fmt"
	"math"

	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/internal/spelled"
)

// Find is Read for a caller who cannot list the headings. The header is the first row that rate, given the row
// after it too, puts highest. If it puts none above zero, there is no table. Cells are asked for by position.
func Find(data []byte, rate func(t *Table, next Row) int) (best *Table, err error) {
	sources, err := sourcesOf(data)
	if err != nil {
		return nil, err
	}
	highest := 0
	var sheets []string
	for _, s := range sources {
		var rows []Row
		for row, err := range s.records {
			if err != nil {
				row.Cells = nil
			}
			if rows = append(rows, row); len(rows) > headerDepth {
				break
			}
		}
		rows = append(rows, Row{})
		found := false
		for i, row := range rows[:len(rows)-1] {
			t := &Table{Header: row.Cells, Title: rows[:i], source: s, headerRow: row.Number}
			rating := rate(t, rows[i+1])
			if found = found || rating > 0; rating > highest {
				best, highest = t, rating
			}
		}
		if found {
			sheets = append(sheets, s.sheet)
		}
	}
	for _, name := range sheets {
		if name != best.sheet {
			best.Warnings = append(best.Warnings, fmt.Sprintf(otherSheet, best.sheet, name))
		}
	}
	return best, nil
}

// Cell returns the cell at a position, from 0.
func (r Row) Cell(i int) string {
	if i < 0 || i >= len(r.Cells) {
		return ""
	}
	return r.Cells[i]
}

// Moment reads a cell's date, time of day or both. A workbook's midnight is a date alone.
func (t *Table) Moment(text string, moments *spelled.Moments) (spelled.Moment, error) {
	serial, is := t.raw(text)
	days, fraction := math.Modf(serial)
	clock := int64(math.Round(fraction * 86400))
	switch {
	case is && serial >= 0 && serial <= 1:
		return spelled.Moment{Clock: int64(days)*86400 + clock, HasClock: true}, nil
	case is && isSerialDate(serial):
		day, err := excelize.ExcelDateToTime(days, t.date1904)
		return spelled.Moment{Day: day.Unix(), Clock: clock, HasDay: true, HasClock: clock > 0}, err
	}
	return moments.Read(text)
}
