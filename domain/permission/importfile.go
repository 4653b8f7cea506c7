package permission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/sheet"
)

// The limits of a file of permissions.
const (
	MaxImportSize = 16 << 20
	MaxImportRows = 5000
)

var errTooManyRows = fault.OnField(fault.TooLarge, "file", "a file must hold at most %d permissions; split it", MaxImportRows)

// importRow is one permission in a file, by column. Its faults quote no cell, as a token may have slipped into any of them.
type importRow struct {
	number int
	cells  connection.Values
	checks fault.Checks
}

// importColumns lists the common columns, and those of all regions.
func (s *Service) importColumns() []sheet.Column {
	columns := []sheet.Column{
		{Name: "connectionId", Synonyms: []string{"customer"}, Required: true},
		{Name: "dataNeedId", Required: true},
		{Name: "connection", Synonyms: []string{"connectorId", "utility"}, Required: true},
		{Name: "start", Synonyms: []string{"permissionStart", "firstDay"}},
		{Name: "end", Synonyms: []string{"permissionEnd", "lastDay"}},
		{Name: "permissionId"},
		{Name: "meteringPoint", Synonyms: []string{"meteringPointId", "usagePointId", "PRM", "CUPS"}},
	}
	for _, region := range s.deps.Regions {
		for _, f := range importFields(region) {
			if name := columnOf(f); !slices.ContainsFunc(columns, func(c sheet.Column) bool { return c.Name == name }) {
				columns = append(columns, sheet.Column{Name: name})
			}
		}
	}
	return columns
}

// columnOf returns the column of a region's field. All regions' metering points share one.
func columnOf(f connection.Field) string {
	if f.Name == "meteringPointId" {
		return "meteringPoint"
	}
	return f.Name
}

func readImport(file []byte, columns []sheet.Column) ([]importRow, error) {
	if len(file) > MaxImportSize {
		return nil, fault.OnField(fault.TooLarge, "file", "a file of permissions must be at most %d MiB", MaxImportSize>>20)
	}
	if text := bytes.TrimSpace(bytes.TrimPrefix(file, []byte("\uFEFF"))); bytes.HasPrefix(text, []byte("[")) || bytes.HasPrefix(text, []byte("{")) {
		return readImportJSON(text, columns)
	}
	table, err := sheet.Read(file, columns)
	if err != nil {
		return nil, err
	}
	var rows []importRow
	for line, err := range table.Rows() {
		if len(rows) == MaxImportRows {
			return nil, errTooManyRows
		}
		row := importRow{number: line.Number, cells: connection.Values{}}
		row.checks.Require(err == nil, "row", "cannot be read; check its quotes and its number of cells")
		for _, c := range columns {
			if err == nil {
				row.takeCell(line, c.Name)
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (r *importRow) takeCell(line sheet.Row, column string) {
	text, err := line.Identifier(column)
	r.checks.Require(err == nil, column, "was rounded by a spreadsheet; format the column as text and enter it again")
	if r.cells[column] = text; column == "start" || column == "end" {
		if day, err := line.Date(column); err == nil && len(text) < len("2006-01-02T15:04Z") {
			r.cells[column] = string(day)
		}
	}
}

func readImportJSON(text []byte, columns []sheet.Column) ([]importRow, error) {
	errShape := fault.OnField(fault.Invalid, "file", "JSON must be a well-formed list with an object for each permission")
	list := json.NewDecoder(bytes.NewReader(text))
	if first, _ := list.Token(); first != json.Delim('[') || !json.Valid(text) {
		return nil, errShape
	}
	var rows []importRow
	for list.More() {
		if len(rows) == MaxImportRows {
			return nil, errTooManyRows
		}
		row := importRow{number: len(rows) + 1, cells: connection.Values{}}
		var members map[string]json.RawMessage
		row.checks.Require(list.Decode(&members) == nil, "row", "must be an object")
		for _, c := range columns {
			for _, name := range append([]string{c.Name}, c.Synonyms...) {
				var value string
				var digits json.Number
				raw, given := members[name]
				row.checks.Require(!given || json.Unmarshal(raw, &value) == nil || json.Unmarshal(raw, &digits) == nil, name, "must be text")
				row.cells[c.Name] = cmp.Or(row.cells[c.Name], strings.TrimSpace(value), digits.String())
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// day reads a date, or an instant as its day in the zone.
func (r *importRow) day(column string, zone *time.Location) calendar.Date {
	t, err := time.Parse(time.RFC3339, r.cells[column])
	if err != nil {
		t, err = time.ParseInLocation(time.DateOnly, r.cells[column], zone)
	}
	r.checks.Require(err == nil, column, "must be a date such as 2026-01-31")
	return calendar.DateOf(t.In(zone))
}
