// Package fuzz_test fuzzes the decoders that need nothing of their own package's tests. They share one instrumented build.
package fuzz_test

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzSpelled(f *testing.F) {
	for _, seed := range []string{"(1 234,50 Kč)", "1,23,456.7-", "1.5e-3", "31/01/2026 2:30 PM +01:00", "Mon, 1st of Feb 26", "20260131T24:00Z", "1767225600000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var style spelled.Style
		style.Learn(text)
		if n, err := style.Number(text); !fuzzcheck.Refused(t, err) && len(n.String()) <= 100 {
			again, err := spelled.Style{DecimalPoint: true}.Number(n.String())
			require.NoError(t, err)
			require.True(t, n.Equal(again))
		}
		if day, err := style.Date(text); !fuzzcheck.Refused(t, err) {
			again, err := spelled.Date(string(day))
			require.NoError(t, err)
			require.Equal(t, day, again)
		}
		if m, err := new(spelled.Moments).Read(text); !fuzzcheck.Refused(t, err) {
			require.True(t, (m.HasDay || m.HasClock) && m.Day%86400 == 0 && m.Clock >= 0 && m.Clock <= 86400, "%+v", m)
			require.LessOrEqual(t, (time.Duration(m.Offset) * time.Second).Abs(), 14*time.Hour)
		}
	})
}

func checkTable(t *testing.T, data []byte) {
	table, err := sheet.Read(data, []sheet.Column{{Name: "day", Required: true}, {Name: "amount"}})
	if fuzzcheck.Refused(t, err) {
		return
	}
	last := 0
	for row, err := range table.Rows() {
		require.Greater(t, row.Number, last)
		if last = row.Number; fuzzcheck.Refused(t, err) {
			continue
		}
		require.NotEmpty(t, row.Cells[len(row.Cells)-1])
		fuzzcheck.Text(t, row.Cells...)
		_, err = row.Decimal("amount")
		fuzzcheck.Refused(t, err)
		_, err = row.Date("day")
		fuzzcheck.Refused(t, err)
	}
}

func FuzzCSV(f *testing.F) {
	fuzzcheck.Seed(f, "sep=;\r\nTitle\r\nDay;Amount (EUR)\r\n1.2.2026;\"1.234,5\"\r\n=\"x\";a\"b\r\n", "day\tamount\r01/02/26\t'-1\r\"open", "\xff\xfed\x00a\x00y\x00\n\x001\x00")
	f.Fuzz(checkTable)
}

const (
	bookPart      = `<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><workbookPr date1904="1"/><sheets><sheet name="A" sheetId="1" r:id="a"/></sheets></workbook>`
	relationships = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	stringsPart   = `<sst><si><t>day</t></si><si><r><t>am_x006F_unt</t></r></si></sst>`
	headerRow     = `<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c></row>`
)

// workbook packs the parts of an XLSX file, as a changed archive seldom passes its checksums.
func workbook(t testing.TB, book, shared, rows string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"_rels/.rels":                relationships + `<Relationship Id="a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/_rels/workbook.xml.rels": relationships + `<Relationship Id="a" Target="worksheets/sheet1.xml"/></Relationships>`,
		"xl/workbook.xml":            strings.Replace(book, "<workbook ", `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" `, 1),
		"xl/sharedStrings.xml":       strings.Replace(shared, "<sst>", `<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">`, 1),
		"xl/worksheets/sheet1.xml":   "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
	} {
		part, err := w.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = part.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func FuzzWorkbook(f *testing.F) {
	_, err := sheet.Read(workbook(f, bookPart, stringsPart, headerRow), []sheet.Column{{Name: "amount", Required: true}})
	require.NoError(f, err)
	f.Add(bookPart, stringsPart, headerRow+`<row r="3"><c s="1"><v>46023.5</v></c><c t="inlineStr"><is><t>1,5</t></is></c><c t="b"><f>A1</f><v>1</v></c></row>`)
	f.Add(bookPart, stringsPart, headerRow+`<row><c t="s"><v>-1</v></c></row>`)
	f.Add(bookPart, stringsPart, headerRow+`<row><c t="inlineStr"><is><t>a_x0000_</t></is></c></row>`)
	f.Fuzz(func(t *testing.T, book, shared, rows string) { checkTable(t, workbook(t, book, shared, rows)) })
}

// FuzzReadingsFile takes two bits of choices for the answer to each topic.
func FuzzReadingsFile(f *testing.F) {
	f.Add([]byte("Start,End,Meter,kWh,Quality\n2026-01-01T00:00Z,2026-01-01T00:15Z,m1,1.5,estimated\n2026-01-01T00:15Z,2026-01-01T00:30Z,m1,2,\n"), uint32(0))
	f.Add([]byte("Datum;Zeit;Bezug [kW];Einspeisung [kW]\n26.10.2025;02:45;1,5;0\n26.10.2025;02:00;2;\n26.10.2025;02:15;2;1\nSumme;;5,5;1\n"), uint32(1<<8))
	f.Add([]byte("Date,Meter reading (m3)\n2026-01-01,100\n2026-02-01,130.5\n2026-03-01,7\n"), uint32(2<<18))
	f.Add([]byte("Date,00:30,01:00,01:30,02:00\n29/03/2026,1,2,3,4\n30/03/2026,1,,3,4\n"), uint32(1<<6|2<<8))
	f.Fuzz(func(t *testing.T, data []byte, choices uint32) {
		file, err := readingfile.Open(data)
		if fuzzcheck.Refused(t, err) {
			return
		}
		answers := readingfile.Answers{Meter: "m", TimeZone: "Europe/Prague"}
		for i, topic := range readingfile.Topics {
			if choice := int(choices >> (2 * i) & 3); choice > 0 && choice <= len(topic.Options) {
				*topic.In(&answers) = topic.Options[choice-1].Value
			}
		}
		result, err := file.Read(answers)
		if fuzzcheck.Refused(t, err) {
			return
		}
		require.True(t, len(result.Questions) == 0 || len(result.Series) == 0)
		fuzzcheck.Readings(t, meter.Payload{Series: result.Series, Warnings: result.Warnings})
		for _, problem := range result.Problems {
			fuzzcheck.Text(t, problem.Message)
		}
	})
}
