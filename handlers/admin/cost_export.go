package admin

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/handlers/web"
)

// costTexts is how many of a row's first cells are not numbers.
const costTexts = 2

// costRows returns a header, a row for each day, and the total.
func costRows(c cost.Cost) [][]string {
	rows := [][]string{{"date", "currency", "energy (kWh)", "exported (kWh)", "net", "vat", "total", "coverage"}}
	for _, d := range slices.Concat(c.Days, []cost.Day{{Date: "total", Sum: c.Sum}}) {
		rows = append(rows, []string{
			string(d.Date), web.Cell(c.Currency), d.Energy.Round(3).String(), d.Exported.Round(3).String(),
			cost.Cents(d.Net).StringFixed(2), cost.Cents(d.VAT).StringFixed(2), cost.Cents(d.Total()).StringFixed(2), d.Coverage().String(),
		})
	}
	return rows
}

func (p costPages) export(r *request) error {
	v, err := p.view(r)
	if err != nil {
		return err
	}
	c, err := p.calculate(r, v)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("costs-%s-%s", v.First, v.Last)
	if r.QueryParam("format") == "xlsx" {
		return web.Download(r, name+".xlsx", "", func(w io.Writer) error { return writeCostBook(w, costRows(c)) })
	}
	return web.Download(r, name+".csv", web.CSV, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(costRows(c)) })
}

func writeCostBook(w io.Writer, rows [][]string) error {
	const sheet = "Costs"
	book := excelize.NewFile()
	defer func() { _ = book.Close() }()
	err := errors.Join(book.SetSheetName("Sheet1", sheet), book.SetColWidth(sheet, "A", "H", 15))
	for y, row := range rows {
		for x, text := range row {
			set := book.SetCellDefault // writes a decimal as a number
			if y == 0 || x < costTexts {
				set = book.SetCellStr
			}
			err = errors.Join(err, set(sheet, fmt.Sprintf("%c%d", 'A'+x, y+1), text))
		}
	}
	if err != nil {
		return err
	}
	return book.Write(w)
}
