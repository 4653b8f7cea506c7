package einvoice_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/busbar-energy/busbar/connectors/einvoice"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

const ean, eic = "859182400000000012", "27ZG100Z0000001K"

// fixture returns a file of testdata, with each pair of texts replaced.
func fixture(t testing.TB, name string, pairs ...string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, string(data), pairs[i])
	}
	return strings.NewReplacer(pairs...).Replace(string(data))
}

func normalized(t testing.TB, found invoice.Found) invoice.Document {
	t.Helper()
	require.NoError(t, found.Err)
	d, err := found.Document.Normalized()
	require.NoError(t, err)
	d.Original = nil
	return d
}

func one(t testing.TB, data string) invoice.Document {
	t.Helper()
	found := einvoice.Decode("file", []byte(data))
	require.Len(t, found, 1)
	return normalized(t, found[0])
}

func encoded(t testing.TB, e encoding.Encoding, text string) string {
	t.Helper()
	text, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return text
}

func TestSamples(t *testing.T) {
	var expected map[string]struct {
		Number, Currency, Error string
		Issued                  string          `json:"issue_date"`
		Net                     decimal.Decimal `json:"total_without_tax"`
		Gross                   decimal.Decimal `json:"total_with_tax"`
		Payable                 decimal.Decimal `json:"amount_payable"`
		Prepaid, Rounding       decimal.Decimal
		Lines                   int    `json:"line_count"`
		Attachments             int    `json:"attachment_count"`
		Credit                  bool   `json:"is_credit_note"`
		AddsUp                  bool   `json:"totals_add_up"`
		Point                   string `json:"delivery_point"`
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, "invoices/samples/expected.json"), &expected))
	require.Len(t, expected, 24)
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			data := reference.Read(t, "invoices/samples/"+name)
			found := einvoice.Decode("unnamed", data)
			require.Len(t, found, 1)
			require.NoError(t, found[0].Err)
			require.Equal(t, data, found[0].Document.Original.Data)
			require.Equal(t, want.Error != "", found[0].Document.NoData)
			if want.Error != "" {
				return
			}
			d := normalized(t, found[0])
			require.Equal(t, []string{want.Number, want.Issued, want.Currency}, []string{d.Number, string(d.IssuedOn), d.Currency})
			got := []invoice.Amount{d.Net, d.Gross, d.Advances, d.Rounding, d.Payable}
			for i, amount := range []decimal.Decimal{want.Net, want.Gross, want.Prepaid, want.Rounding, want.Payable} {
				require.Equal(t, amount.String(), got[i].Decimal().String(), "amount %d", i)
			}
			require.Len(t, d.Lines, want.Lines)
			require.Len(t, d.Attachments, want.Attachments)
			require.Equal(t, want.Credit, d.CreditNote)
			require.Equal(t, want.Point, strings.Join(d.DeliveryPoints, " "))
			warnings := strings.Join(d.Warnings, " ")
			require.Equal(t, !want.AddsUp, strings.Contains(warnings, "is stated as"), warnings)
			require.NotContains(t, warnings, "left out")
			require.NotEmpty(t, d.Supplier.Name)
		})
	}
}

func TestEveryField(t *testing.T) {
	want := invoice.Document{
		Supplier: invoice.Party{Name: "Grünstrom & Co", VATID: "DE000000001", RegistrationID: "HRB 1"}, Kind: invoice.Regular,
		IssuedOn: "2026-02-03", DueOn: "2026-02-17", PeriodStart: "2026-01-01", PeriodEnd: "2026-01-31", Currency: "EUR",
		Net: "100.00", VAT: "21.00", Gross: "121.00", Advances: "100.00", Payable: "21.00", DeliveryPoints: []string{ean},
		Lines: []invoice.Line{{
			Text: "Electricity", Quantity: "400", Unit: "KWH", UnitPrice: "0.25", Net: "100.00", VATRate: "21", PeriodStart: "2026-01-02", PeriodEnd: "2026-01-30", DeliveryPoint: ean,
		}},
		Attachments: []invoice.Attachment{{Name: "detail.txt", Data: []byte("hello")}},
	}
	for name, number := range map[string]string{"ubl.xml": "U-17", "cii.xml": "C-17"} {
		got := one(t, fixture(t, name))
		require.ElementsMatch(t, []string{"Tariff D02", "Detail", ean, "Meter: M-4711"}, strings.Split(got.Text, "\n"), name)
		want.Number, want.Text = number, got.Text
		require.Equal(t, want, got)
	}
	require.Equal(t, invoice.Document{
		Supplier: invoice.Party{Name: "Říční plyn", VATID: "CZ00000019", RegistrationID: "00000019"}, Number: "I-17", Kind: invoice.Regular,
		IssuedOn: "2026-02-03", DueOn: "2026-02-17", Currency: "CZK", DeliveryPoints: []string{eic}, Attachments: []invoice.Attachment{},
		Net: "1000.00", VAT: "210.00", Gross: "1210.00", Advances: "705.00", Payable: "505.00",
		Lines: []invoice.Line{{Text: "Plyn", Quantity: "1.25", Unit: "MWh", UnitPrice: "800", Net: "1000.00", VATRate: "21"}},
		Text:  "Období 1. 1. 2026 - 31. 1. 2026\nEIC: " + eic + "\nSazba: D02",
	}, one(t, fixture(t, "version5.isdoc")))
}

func TestKinds(t *testing.T) {
	for _, tc := range []struct {
		file, from, to string
		kind           invoice.Kind
		credit         bool
	}{
		{"ubl.xml", ">380<", ">386<", invoice.Advance, false},
		{"ubl.xml", ">380<", ">389<", invoice.Regular, false},
		{"cii.xml", ">380<", ">325<", invoice.ProForma, false},
		{"cii.xml", ">380<", ">261<", invoice.Regular, true},
		{"version5.isdoc", "Type>1<", "Type>4<", invoice.ProForma, false},
		{"version5.isdoc", "Type>1<", "Type>6<", invoice.Advance, true},
	} {
		d := one(t, fixture(t, tc.file, tc.from, tc.to))
		require.Equal(t, tc.kind, d.Kind, tc.to)
		require.Equal(t, tc.credit, d.CreditNote, tc.to)
	}
}

func TestUntidyXMLReadsTheSame(t *testing.T) {
	clean := fixture(t, "ubl.xml")
	_, body, _ := strings.Cut(clean, "\n")
	const tax = `<a:TaxTotal><b:TaxAmount currencyID="EUR">21.00</b:TaxAmount></a:TaxTotal>`
	for name, text := range map[string]string{
		"byte-order mark":   "\uFEFF\r\n" + clean,
		"UTF-16":            encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
		"declared encoding": encoded(t, charmap.Windows1250, fixture(t, "ubl.xml", "UTF-8", "windows-1250")),
		"stale declaration": fixture(t, "ubl.xml", "UTF-8", "utf-16"),
		"envelope":          "<!-- sent --><StandardBusinessDocument><StandardBusinessDocumentHeader><Type>Invoice</Type></StandardBusinessDocumentHeader>" + body + "</StandardBusinessDocument>",
		"padding":           regexp.MustCompile(`>([^<\n]+)<`).ReplaceAllString(clean, ">\n\t$1 \n<"),
		"decimal commas":    fixture(t, "ubl.xml", ".00<", ",00<"),
		"zones and times":   fixture(t, "ubl.xml", "02-03<", "02-03+01:00<", "02-17<", "02-17T23:30:00-05:00<", "2026-01-01", "1.1.2026"),
		"bare ampersand":    fixture(t, "ubl.xml", "&amp;", "&"),
		"tax currency":      fixture(t, "ubl.xml", tax, strings.NewReplacer("EUR", "SEK", "21", "230").Replace(tax)+tax),
		"tax twice":         fixture(t, "ubl.xml", tax, tax+tax),
		"tax by rate":       fixture(t, "ubl.xml", tax, strings.Replace(tax, "21", "20", 1)+strings.Replace(tax, "21", "1", 1)),
		"attachment":        fixture(t, "ubl.xml", "aGVsbG8=", "aGVs\r\n bG8", "detail.txt", `..\..\detail.txt`),
	} {
		require.Equal(t, one(t, clean), one(t, text), name)
	}
}

func TestOddValuesWarn(t *testing.T) {
	d := one(t, encoded(t, charmap.Windows1252, fixture(t, "ubl.xml", "aGVsbG8=", "???", ">400<", ">n/a<", "01-30", "02-30", ">121.00", ">122.00")))
	require.Equal(t, "Grünstrom & Co", d.Supplier.Name)
	require.EqualValues(t, "122.00", d.Gross)
	require.EqualValues(t, "100.00", d.Lines[0].Net)
	for _, warning := range []string{"Windows 1252", `"detail.txt" is damaged`, `Line 1: InvoicedQuantity "n/a"`, `EndDate "2026-02-30"`, "stated as 122.00"} {
		require.Contains(t, strings.Join(d.Warnings, " "), warning)
	}
}

func BenchmarkDecode(b *testing.B) {
	ubl := fixture(b, "ubl.xml")
	line := regexp.MustCompile(`(?s)<a:InvoiceLine>.*</a:InvoiceLine>`).FindString(ubl)
	for _, tc := range [][2]string{
		{"UBL", ubl},
		{"PDF", pdf(member{"factur-x.xml", fixture(b, "cii.xml")})},
		{"UBL of 1000 lines", fixture(b, "ubl.xml", line, strings.Repeat(line, 1000))},
		{"UBL of 10000 lines", fixture(b, "ubl.xml", line, strings.Repeat(line, 10_000))},
		{"CSV of 1000 rows", longList(1000)},
		{"CSV of 10000 rows", longList(10_000)},
	} {
		b.Run(tc[0], func(b *testing.B) {
			data := []byte(tc[1])
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, einvoice.Decode("file", data)[0].Err)
			}
		})
	}
}

func TestAdjustmentsAreChargesLessAllowances(t *testing.T) {
	t.Parallel()
	const totals = "<ChargeTotalAmount>2.5</ChargeTotalAmount><AllowanceTotalAmount>10</AllowanceTotalAmount>"
	for name, end := range map[string]string{"ubl.xml": "</a:LegalMonetaryTotal>", "cii.xml": "</SpecifiedTradeSettlementHeaderMonetarySummation>"} {
		require.Empty(t, one(t, fixture(t, name)).Adjustments, name)
		require.Equal(t, invoice.Amount("-7.5"), one(t, fixture(t, name, end, totals+end)).Adjustments, name)
	}
}
