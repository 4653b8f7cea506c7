package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/busbar-energy/busbar/internal/fault"
)

var errLongRow = fault.New(fault.Invalid, "the row is longer than %d MiB, or a quote in it is not closed, so the rest of the file was not read", maxRowBytes>>20)

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([[:punct:]\t])`)

// textSources returns a reading for each separator that the text may have.
func textSources(data []byte) (sources []source, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fault.New(fault.Invalid, `the file is neither UTF-8 text nor an XLSX workbook; save it as "CSV UTF-8" or as .xlsx without a password`)
	}
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	separators := ",;\t|"
	if stated := separatorLine.FindSubmatch(text); stated != nil && stated[1][0] != '"' {
		separators = string(stated[1])
	}
	for _, separator := range separators {
		sources = append(sources, source{records: textRecords(text, separator), separator: separator})
	}
	return sources, nil
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

func textRecords(text []byte, separator rune) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		rest := bytes.NewReader(text)
		window := &io.LimitedReader{R: rest} // a cell takes far more memory than its separator, so a row must end soon
		r := newReader(window, separator)
		for {
			start := r.InputOffset()
			window.N = start + maxRowBytes + 1 - (rest.Size() - int64(rest.Len()))
			cells, err := r.Read()
			if r.InputOffset()-start > maxRowBytes {
				yield(Row{Number: 1 + bytes.Count(text[:start], []byte("\n"))}, errLongRow)
				return
			} else if errors.Is(err, io.EOF) {
				return
			}
			var row Row
			if bad, is := errors.AsType[*csv.ParseError](err); !is {
				line, _ := r.FieldPos(0)
				row, err = newRow(line, cells)
			} else if record := text[start:r.InputOffset()]; bad.StartLine == bad.Line && (errors.Is(err, csv.ErrBareQuote) || bytes.Count(record, []byte(`"`))%2 == 0) {
				// A stray quote is text. Reading the whole file so would let an open one swallow rows unnoticed.
				lazy := newReader(bytes.NewReader(record), separator)
				lazy.LazyQuotes = true
				cells, _ = lazy.Read()
				row, err = newRow(bad.Line, cells)
			} else {
				row.Number, err = bad.StartLine, fault.New(fault.Invalid, "a quote is not closed, so nothing from here to row %d could be read", bad.Line)
			}
			if (err != nil || len(row.Cells) > 0) && !yield(row, err) {
				return
			}
		}
	}
}
