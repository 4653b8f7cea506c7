package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"iter"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/internal/fault"
)

func unreadable(err error) error {
	return fault.New(fault.Invalid, "the workbook is damaged, no XLSX, or unpacks to more than %d MiB: %.200v", MaxUnpacked>>20, err)
}

// elements counts the XML elements that are written to it.
type elements int

func (n *elements) Write(p []byte) (int, error) {
	*n += elements(bytes.Count(p, []byte("<")) - bytes.Count(p, []byte("</")))
	return len(p), nil
}

// checkElements bounds the shared texts and styles. Unlike a sheet they are held whole, at hundreds of bytes for the emptiest.
func checkElements(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return unreadable(err)
	}
	var count elements
	room := int64(MaxUnpacked)
	for _, file := range archive.File {
		if name := strings.ToLower(file.Name); strings.HasPrefix(name, "xl/worksheets/") || strings.HasPrefix(name, "xl/media/") || name == "xl/calcchain.xml" {
			continue
		}
		part, err := file.Open()
		if err != nil {
			return unreadable(err)
		}
		n, _ := io.Copy(&count, io.LimitReader(part, room)) // opening the workbook reports damage
		if room -= n; count > maxElements {
			return fault.New(fault.TooLarge, "the workbook has too many texts or styles; save the table as CSV")
		}
	}
	return nil
}

// workbookSources returns the sheets that are not hidden.
func workbookSources(data []byte) (sources []source, err error) {
	if err := checkElements(data); err != nil {
		return nil, err
	}
	// With equal limits nothing is unpacked to disk, so there is nothing to close.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: MaxUnpacked, UnzipXMLSizeLimit: MaxUnpacked})
	if err != nil {
		return nil, unreadable(err)
	}
	props, err := book.GetWorkbookProps()
	if err != nil {
		return nil, unreadable(err)
	}
	names := book.GetSheetList()
	if len(names) > maxSheets {
		return nil, fault.New(fault.TooLarge, "the workbook has more than %d sheets; save the table as a file of its own", maxSheets)
	}
	for _, name := range names {
		if visible, _ := book.GetSheetVisible(name); visible {
			sources = append(sources, source{records: sheetRecords(book, name), sheet: name, date1904: props.Date1904 != nil && *props.Date1904})
		}
	}
	if len(sources) == 0 {
		return nil, fault.New(fault.Invalid, "the file is an archive without an XLSX sheet; save it as .xlsx or CSV")
	}
	return sources, nil
}

// sheetRecords ends at the first error.
func sheetRecords(book *excelize.File, name string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		number, room := 1, maxCells
		rows, err := book.Rows(name)
		for ; err == nil && rows.Next(); number++ {
			var cells []string
			if cells, err = rows.Columns(excelize.Options{RawCellValue: true}); err != nil {
				break
			}
			for i, cell := range cells { // a workbook can escape any character
				cells[i] = fault.Storable(cell)
			}
			row, err := newRow(number, cells)
			if room -= len(cells); room < 0 {
				err = fault.New(fault.Invalid, "the sheet has more than %d cells", maxCells)
			}
			if err != nil {
				yield(row, fault.New(fault.Invalid, "%v, so the rest of the sheet was not read", err))
				return
			}
			if len(row.Cells) > 0 && !yield(row, nil) {
				return
			}
		}
		if rows != nil {
			err = cmp.Or(err, rows.Error())
		}
		if err != nil {
			yield(Row{Number: number}, unreadable(err))
		}
	}
}
