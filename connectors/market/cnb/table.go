package cnb

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	heading  = regexp.MustCompile(`^\d+ [A-Z]{3}$`)
)

// readTable reads the yearly file, which has a new header wherever the list of currencies changes.
func (f fixings) readTable(text []byte) error {
	table := csv.NewReader(strings.NewReader(lineEnds.Replace(string(text))))
	table.Comma, table.FieldsPerRecord, table.LazyQuotes = '|', -1, true
	var header []string
	for {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return reply.Invalid("the reply is broken: %v", err)
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case slices.Max(cells) == "": // a blank row
		case len(cells) > 1 && (strings.EqualFold(cells[0], "Date") || strings.EqualFold(cells[0], "Datum")):
			header = cells
			for _, cell := range header[1:] {
				if cell != "" && !heading.MatchString(cell) { // a line may end in a separator
					return reply.Invalid(`the heading %s is not an amount and a currency, such as "1 EUR"`, reply.Quote(cell))
				}
			}
		case header == nil:
			return errNoHeader
		default:
			if err := f.addRow(header, cells); err != nil {
				line, _ := table.FieldPos(0)
				return reply.At(err, "line %d", line)
			}
		}
	}
	if header == nil {
		return errNoHeader
	}
	return nil
}

var errNoHeader = reply.Invalid(`the reply is neither the Czech National Bank's JSON nor its yearly text file, which begins like "Date|1 AUD|1 BRL"`)

func (f fixings) addRow(header, cells []string) error {
	if len(cells) != len(header) {
		return reply.Invalid("it has %d columns, and its header %d", len(cells), len(header))
	}
	day, err := reply.Time("the day", cells[0], "2.1.2006")
	if err != nil {
		return err
	}
	for i := 1; i < len(cells); i++ {
		if cells[i] == "" {
			continue
		}
		amount, code, _ := strings.Cut(header[i], " ")
		if err := f.add(day, code, amount, strings.Replace(cells[i], ",", ".", 1)); err != nil {
			return err
		}
	}
	return nil
}
