package sheet_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/busbar-energy/busbar/internal/sheet"
)

var columns = []sheet.Column{{Name: "id", Synonyms: []string{"číslo místa"}, Required: true}, {Name: "day"}, {Name: "amount"}}

func read(data string) string {
	table, err := sheet.Read([]byte(data), columns)
	if err != nil {
		return err.Error()
	}
	var out string
	for row, err := range table.Rows() {
		id, idErr := row.Identifier("id")
		day, dayErr := row.Date("day")
		amount, amountErr := row.Decimal("amount")
		if err = cmp.Or(err, idErr, dayErr, amountErr); err != nil {
			out += fmt.Sprintf("[%d: %v]", row.Number, err)
		} else {
			out += fmt.Sprintf("[%s %s %s]", id, day, amount)
		}
	}
	return out
}

const want = "[=a 2026-02-01 1.234][b 2026-01-31 -0.3]"

func TestTextAsPeopleSaveIt(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tday\tamount\r\n=a\t1.2.2026\t1.234\r\nb\t31.1.2026\t-0.3")
	require.NoError(t, err)
	for _, text := range []string{
		wide,
		"id,day,amount\r'=a,2026-02-01,1.234\r=\"b\",2026-01-31,'-0.3\r",
		"\ufeffA \"title\", 2026\n\n;CISLO_MISTA;;Day;Amount (CZK);\n;=a;;01/02/2026;1,234;\n;;;;;\n; b ;;31/01/2026;-0,3;\n",
		"sep=:\nid:day:amount\n=a:2026-02-01:1.234\nid:day:amount\n\"b\":2026-01-31:-0.3",
		"amount | id | day\n1.234 | =a | 1 Feb 2026\n(0.30) | b | 31 Jan 2026\n",
	} {
		assert.Equal(t, want, read(text), text)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", UncompressedSize64: sheet.MaxUnpacked + 1})
	require.NoError(t, cmp.Or(err, archive.Close()))
	for text, cause := range map[string]string{
		" \n":                           "empty",
		"id\nM\xfcller":                 "CSV UTF-8",
		"day,amount\n":                  `the column "id"`,
		"id,ID\n":                       "two columns",
		"id\n\n8.59182E+17":             "3: a spreadsheet has turned",
		"id,day,amount\na,,1,5":         "2: the row has 4 cells",
		"id,day\n\"a,\nb,\n":            "2: a quote is not closed",
		"id;day\na;01/02/2026":          "could mean",
		"id;day;amount\na;1.1.26;1,234": "could mean",
		"PK\x03\x04 cut":                "damaged",
		bomb.String():                   "unzip size exceeds",
	} {
		assert.Contains(t, read(text), cause)
	}
}

func TestWorkbook(t *testing.T) {
	for _, date1904 := range []bool{false, true} {
		book := excelize.NewFile()
		_, err := book.NewSheet("Data")
		require.NoError(t, cmp.Or(err,
			book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}),
			book.SetCellStr("Sheet1", "A1", "Notes"),
			book.SetSheetRow("Data", "B3", &[]any{"ID", "Day", "Amount"}),
			book.SetSheetRow("Data", "B4", &[]any{"=a", time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC), 1.234}),
			book.SetSheetRow("Data", "B6", &[]any{"b", "31.1.2026", -0.30000000000000004}),
			book.SetSheetRow("Data", "B9", &[]any{"c", 2026})))
		data, err := book.WriteToBuffer()
		require.NoError(t, err)
		assert.Equal(t, want+`[9: "2026" is not a date such as 2026-01-31]`, read(data.String()))
	}
}

func TestAWorkbookOfMillionsOfTextsIsRefused(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	part, err := archive.Create("xl/sharedStrings.xml")
	require.NoError(t, err)
	_, err = part.Write(bytes.Repeat([]byte("<si/>"), 3_000_001))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.Contains(t, read(file.String()), "too many texts")
}
