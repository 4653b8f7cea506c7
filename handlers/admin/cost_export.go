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
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/views/page"
)

// costTexts is how many of a row's first cells are not numbers.
const costTexts = 2

func daysAndTotal(c cost.Cost) []cost.Day {
	return slices.Concat(c.Days, []cost.Day{{Date: "total", Sum: c.Sum}})
}

func costCells(s cost.Sum) []string {
	return []string{cost.Cents(s.Net).StringFixed(2), cost.Cents(s.VAT).StringFixed(2), cost.Cents(s.Total()).StringFixed(2), s.Coverage().String()}
}

// costRows returns a header, a row for each day, and the total.
func costRows(v page.CostView) [][]string {
	figures := []string{"net", "vat", "total", "coverage"}
	rows := [][]string{append([]string{"date", "currency", "energy (kWh)", "exported (kWh)"}, figures...)}
	others := map[calendar.Date]cost.Sum{}
	compared := v.Query.Has("tariffId")
	if compared {
		for _, figure := range figures {
			rows[0] = append(rows[0], figure+" with "+v.Compared.Spec.Name)
		}
		rows[0] = append(rows[0], "difference")
		for _, d := range daysAndTotal(v.Other) {
			others[d.Date] = d.Sum
		}
	}
	for _, d := range daysAndTotal(v.Cost) {
		row := append([]string{string(d.Date), web.Cell(v.Cost.Currency), d.Energy.Round(3).String(), d.Exported.Round(3).String()}, costCells(d.Sum)...)
		if other, difference := others[d.Date], ""; compared {
			if other.Covered == d.Covered {
				difference = cost.Cents(other.Total().Sub(d.Total())).StringFixed(2)
			}
			row = append(append(row, costCells(other)...), difference)
		}
		rows = append(rows, row)
	}
	return rows
}

func (p costPages) export(r *request) error {
	v, err := p.view(r)
	if err != nil {
		return err
	}
	if err := p.fill(r, &v); err != nil {
		return err
	}
	name := fmt.Sprintf("costs-%s-%s", v.First, v.Last)
	if r.QueryParam("format") == "xlsx" {
		return web.Download(r, name+".xlsx", "", func(w io.Writer) error { return writeCostBook(w, costRows(v)) })
	}
	return web.Download(r, name+".csv", web.CSV, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(costRows(v)) })
}

func writeCostBook(w io.Writer, rows [][]string) error {
	const sheet = "Costs"
	book := excelize.NewFile()
	defer func() { _ = book.Close() }()
	err := errors.Join(book.SetSheetName("Sheet1", sheet), book.SetColWidth(sheet, "A", "H", 15), book.SetColWidth(sheet, "I", "M", 28))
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
