package fuzz_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/einvoice"
	"github.com/busbar-energy/busbar/internal/sheet"
)

func TestWideAndDeepInputIsRefused(t *testing.T) {
	t.Parallel()
	invoice := func(text string) error { return einvoice.Decode("a", []byte(text))[0].Err }
	table := func(data []byte) error {
		found, err := sheet.Read(data, []sheet.Column{{Name: "day", Required: true}})
		if err != nil {
			return err
		}
		for _, err := range found.Rows() {
			if err != nil {
				return err
			}
		}
		return nil
	}
	var sheets strings.Builder
	for i := range 100 {
		fmt.Fprintf(&sheets, `<sheet name="B%d" sheetId="1" r:id="a"/>`, i)
	}
	long := strings.Repeat("a", 2<<20)
	_, definition := providers(t).Parse("a:\n " + strings.Repeat("- ", 30_000) + "x")

	require.ErrorContains(t, definition, "within 200 columns")
	require.ErrorContains(t, table([]byte("day\n"+long)), "longer than 1 MiB")
	require.NoError(t, table([]byte("day\n"+strings.Repeat(long[:1<<20-1]+"\n", 2))))
	require.ErrorContains(t, table(workbook(t, strings.Replace(bookPart, "</sheets>", sheets.String()+"</sheets>", 1), stringsPart, headerRow)), "100 sheets")
	require.ErrorContains(t, invoice("<a b='"+long+"'>"), "XML tag is longer")
	require.ErrorContains(t, invoice("<a>"+long+"<![CDATA["+long+"]]></b>"), "does not close")
	require.ErrorContains(t, invoice("From: a\nTo: "+long), "header of the e-mail is longer")
	const parts = "From: a\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n"
	require.ErrorContains(t, invoice(parts+"\n--b\n"+strings.Repeat("A: "+long[:900]+"\n", 2000)), "header of the e-mail is longer")
	require.ErrorContains(t, invoice(parts+long+"\n--b--\n"), "no attachment")
}
