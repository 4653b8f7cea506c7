package einvoice_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/einvoice"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

// checkFound requires that a file gives faults, or documents that can be stored and that tidying again leaves as they are.
func checkFound(t *testing.T, name, data string) {
	found := einvoice.Decode(name, []byte(data))
	require.NotEmpty(t, found)
	for _, f := range found {
		if fuzzcheck.Text(t, f.Place); fuzzcheck.Refused(t, f.Err) || f.Document.NoData {
			continue
		}
		d, err := f.Document.Normalized()
		if fuzzcheck.Refused(t, err) {
			continue
		}
		fuzzcheck.Text(t, d.Number, d.Text, d.Supplier.Name, strings.Join(d.DeliveryPoints, " "), strings.Join(d.Warnings, " "))
		for _, amount := range []invoice.Amount{d.Net, d.Gross, d.Payable, d.Energy} {
			require.True(t, amount.Valid(), amount)
		}
		again, err := d.Normalized()
		require.NoError(t, err)
		require.Equal(t, d.Totals, again.Totals)
		require.Equal(t, d.Lines, again.Lines)
	}
}

func fuzzFiles(f *testing.F, name string, seeds ...string) {
	fuzzcheck.Seed(f, seeds...)
	f.Fuzz(func(t *testing.T, data []byte) { checkFound(t, name, string(data)) })
}

func FuzzUBL(f *testing.F)   { fuzzFiles(f, "a.xml", fixture(f, "ubl.xml")) }
func FuzzCII(f *testing.F)   { fuzzFiles(f, "a.xml", fixture(f, "cii.xml")) }
func FuzzISDOC(f *testing.F) { fuzzFiles(f, "a.isdoc", fixture(f, "version5.isdoc")) }
func FuzzList(f *testing.F)  { fuzzFiles(f, "a.csv", fixture(f, "list.csv")) }

func FuzzPDF(f *testing.F) {
	fuzzFiles(f, "a.pdf", pdf(member{"a.isdoc", fixture(f, "version5.isdoc")}), pdf(member{"a.txt", "a"}), string(packedPDF(2, 1)))
}

func FuzzMail(f *testing.F) {
	forwarded := "Content-Type: message/rfc822\r\n\r\n" + mail(part("text/csv", "=?iso-8859-2?Q?=E8.csv?=", fixture(f, "list.csv")))
	fuzzFiles(f, "a.eml", mail(forwarded, "Content-Type: application/pdf; name*=utf-8''a%20b.pdf\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n%PDF-=\r\n%%EOF"))
}

// FuzzArchive also packs its input, as a changed archive seldom passes its checksums.
func FuzzArchive(f *testing.F) {
	isdoc := fixture(f, "version5.isdoc")
	f.Add("manifest.xml", []byte(`<manifest><maindocument filename="a.isdoc"/></manifest>`))
	f.Add("in/b.zip", []byte(zipped(f, member{"a.csv", fixture(f, "list.csv")}, member{"b.pdf", "%PDF-%%EOF"})))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if !strings.HasSuffix(name, "/") && len(name) < 1000 {
			checkFound(t, "a.isdocx", zipped(t, member{"a.isdoc", isdoc}, member{name, string(data)}))
		}
		checkFound(t, name, string(data))
	})
}
