package einvoice_test

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pdfcpu/pdfcpu/pkg/api"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/einvoice"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

type member struct{ name, data string }

func zipped(t testing.TB, members ...member) string {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, m := range members {
		w, err := archive.Create(m.name)
		require.NoError(t, err)
		_, err = w.Write([]byte(m.data))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.String()
}

// pdf returns a blank page that embeds the files.
func pdf(files ...member) string {
	objects := []string{"", "<</Type/Pages/Count 1/Kids[3 0 R]>>", "<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Resources<<>>>>"}
	names := ""
	for _, f := range files {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		_, _ = w.Write([]byte(f.data))
		_ = w.Close()
		objects = append(objects, fmt.Sprintf("<</Type/EmbeddedFile/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", packed.Len(), &packed))
		names += fmt.Sprintf("(%s)<</Type/Filespec/F(%[1]s)/EF<</F %d 0 R>>>>", f.name, len(objects))
	}
	if names != "" {
		names = "/Names<</EmbeddedFiles<</Kids[<</Names[" + names + "]>>]>>>>"
	}
	objects[0] = "<</Type/Catalog/Pages 2 0 R" + names + ">>"
	body, table := "%PDF-1.7\n", "0000000000 65535 f \n"
	for i, o := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, o)
	}
	return fmt.Sprintf("%sxref\n0 %d\n%strailer\n<</Size %[2]d/Root 1 0 R>>\nstartxref\n%[4]d\n%%%%EOF\n", body, len(objects)+1, table, len(body))
}

func part(mediaType, name, data string) string {
	return fmt.Sprintf("Content-Type: %s\r\nContent-Disposition: attachment; filename=\"%s\"\r\nContent-Transfer-Encoding: base64\r\n\r\n%s",
		mediaType, name, base64.StdEncoding.EncodeToString([]byte(data)))
}

func mail(parts ...string) string {
	boundary := fmt.Sprint("b", len(strings.Join(parts, "")), "e")
	return "From: billing@example.com\r\nContent-Type: multipart/mixed; boundary=" + boundary + "\r\n\r\n--" + boundary + "\r\n" +
		strings.Join(append([]string{"Content-Type: text/html\r\n\r\n<p>Your invoice"}, parts...), "\r\n--"+boundary+"\r\n") + "\r\n--" + boundary + "--\r\n"
}

// outline returns a line for each thing found: its place, and its number, original and attachments or its error.
func outline(name, data string) (lines []string) {
	for _, f := range einvoice.Decode(name, []byte(data)) {
		line := f.Place + ": "
		if d := f.Document; f.Err != nil {
			line += f.Err.Error()
		} else {
			line += map[bool]string{true: "no data", false: d.Number}[d.NoData] + " in " + d.Original.Name
			for _, a := range d.Attachments {
				line += " +" + a.Name
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestContainers(t *testing.T) {
	ubl, cii, isdoc, plain := fixture(t, "ubl.xml"), fixture(t, "cii.xml"), fixture(t, "version5.isdoc"), pdf()
	const png = "\x89PNG\r\n\x1a\n"
	var locked bytes.Buffer
	lock := model.NewStatelessConfiguration()
	lock.UserPW, lock.OwnerPW = "user", "owner"
	require.NoError(t, api.Encrypt(t.Context(), strings.NewReader(plain), &locked, lock))
	for _, tc := range []struct {
		name, data string
		want       []string
	}{
		{"hybrid", pdf(member{"meta.xml", "<meta/>"}, member{"any.xml", cii}), []string{": C-17 in hybrid +detail.txt +meta.xml"}},
		{"plain", plain, []string{": no data in plain"}},
		{"locked", locked.String(), []string{": no data in locked"}},
		{"scan", png, []string{": no data in scan"}},
		{"isdocx", zipped(t, member{"old.isdoc", "x"}, member{"a.isdoc", isdoc}, member{"manifest.xml", `<manifest><maindocument filename="a.isdoc"/></manifest>`}),
			[]string{": I-17 in isdocx +old.isdoc"}},
		{"bare", zipped(t, member{"a.isdoc", isdoc}, member{"b.pdf", plain}, member{"c.pdf", plain}), []string{": I-17 in bare +b.pdf +c.pdf"}},
		{"pile.zip", zipped(t, member{"../a.isdoc", isdoc}, member{"../A.pdf", plain}, member{"x/b.pdf", plain}, member{"__MACOSX/._b.pdf", "x"}, member{"c.xml", "<a>"}, member{"d.zip", zipped(t, member{"u.xml", ubl})}),
			[]string{"../a.isdoc: I-17 in a.isdoc +A.pdf", "x/b.pdf: no data in b.pdf", "c.xml: the XML is cut short: it ends before its elements are closed", "d.zip, u.xml: U-17 in u.xml +detail.txt"}},
		{"pair", mail(part("application/pdf", "=?windows-1250?Q?=FA=E8et.pdf?=", plain), part("text/xml; charset=us-ascii", "u.xml", ubl),
			part("image/png", "logo.png", png), part("application/pkcs7-signature", "smime.p7s", "x")), []string{"u.xml: U-17 in u.xml +detail.txt +účet.pdf"}},
		{"two", mail(part("text/xml", "u.xml", ubl), part("text/xml", "c.xml", cii), part("application/pdf", "p.pdf", plain)),
			[]string{"u.xml: U-17 in u.xml +detail.txt", "c.xml: C-17 in c.xml +detail.txt", "p.pdf: no data in p.pdf"}},
		{"forward", mail("Content-Type: message/rfc822\r\n\r\n" + mail(part("application/octet-stream", "p.pdf", plain))), []string{"forwarded message, p.pdf: no data in p.pdf"}},
	} {
		require.Equal(t, tc.want, outline(tc.name, tc.data), tc.name)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	ubl, half := fixture(t, "ubl.xml"), strings.Repeat("0", invoice.MaxFileBytes/2+1)
	halved := func(data string) string { return data[:len(data)/2] }
	nested, forwarded := ubl, mail()
	for range 6 {
		nested, forwarded = zipped(t, member{"a", nested}), mail("Content-Type: message/rfc822\r\n\r\n"+forwarded)
	}
	crowd := make([]member, 5001)
	for i := range crowd {
		crowd[i].name = "a"
	}
	packedHalf := zipped(t, member{"a.png", "\x89PNG\r\n" + half})
	for _, tc := range []struct {
		data  string
		kind  fault.Kind
		cause string
	}{
		{" \n", fault.Invalid, "empty"},
		{"Dear customer", fault.Unsupported, "no invoice"},
		{"\x00\x01\x02\xff", fault.Unsupported, "no invoice"},
		{"<!doctype html><html><br></html>", fault.Unsupported, "web page"},
		{"<CommonDocument><ID>1</ID></CommonDocument>", fault.Unsupported, "<CommonDocument>"},
		{zipped(t, member{"[Content_Types].xml", "<Types/>"}), fault.Unsupported, "office document"},
		{mail(), fault.Unsupported, "no attachment"},
		{fixture(t, "ubl.xml", "</b:Note>", ""), fault.Invalid, "does not close <Note>"},
		{fixture(t, "ubl.xml", ">121.00", ">much"), fault.Invalid, `gross total "much"`},
		{halved(ubl), fault.Invalid, "XML is cut short"},
		{halved(pdf(member{"a.xml", ubl})), fault.Invalid, "PDF is cut short"},
		{pdf(member{"a.xml", halved(ubl)}), fault.Invalid, "XML is cut short"},
		{halved(zipped(t, member{"a.xml", ubl})), fault.Invalid, "archive is cut short"},
		{halved(mail(part("text/xml", "a.xml", ubl))), fault.Invalid, "cut short"},
		{half + half, fault.TooLarge, "larger than"},
		{zipped(t, member{"a", packedHalf}, member{"b", packedHalf}), fault.TooLarge, "unpacks to more"},
		{pdf(member{"a", half + half}), fault.TooLarge, "unpacks to more"},
		{zipped(t, crowd...), fault.TooLarge, "5000 files"},
		{nested, fault.TooLarge, "nested deeper"},
		{forwarded, fault.TooLarge, "nested deeper"},
		{strings.Repeat("<a>", 200), fault.TooLarge, "nested deeper"},
	} {
		found := einvoice.Decode("file", []byte(tc.data))
		err := found[len(found)-1].Err
		require.ErrorContains(t, err, tc.cause)
		require.Equal(t, tc.kind, fault.KindOf(err), tc.cause)
	}
}

func TestDamagedFilesGiveADocumentOrAFault(t *testing.T) {
	random, ubl := rand.New(rand.NewPCG(1, 2)), member{"u.xml", fixture(t, "ubl.xml")}
	for _, whole := range []string{ubl.data, fixture(t, "cii.xml"), fixture(t, "list.csv"), pdf(ubl), zipped(t, ubl), mail(part("text/xml", ubl.name, ubl.data))} {
		for range 100 {
			data := []byte(whole)
			data[random.IntN(len(data))] = byte(random.UintN(128) & 0x7f)
			found := einvoice.Decode("file", data[:min(len(data), random.IntN(4*len(data)))])
			require.NotEmpty(t, found)
			for _, f := range found {
				if f.Err != nil {
					require.NotEqual(t, fault.Internal, fault.KindOf(f.Err))
					require.NotContains(t, f.Err.Error(), "runtime error")
				}
			}
		}
	}
}

// packedPDF has object streams of one object each, padded to a size.
func packedPDF(streams, size int) []byte {
	body := "%PDF-1.7\n"
	table := []byte{0, 0, 0, 0, 0, 0}
	list := func(kind byte, at int) {
		table = append(binary.BigEndian.AppendUint32(append(table, kind), uint32(at)), 0) //nolint:gosec // a small file
	}
	for i := range streams {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		_, _ = fmt.Fprintf(w, "%-8d0 <</Type/Catalog>>%s", 2*i+1, strings.Repeat(" ", size))
		_ = w.Close()
		list(2, 2*i+2)
		list(1, len(body))
		body += fmt.Sprintf("%d 0 obj\n<</Type/ObjStm/N 1/First 10/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream\nendobj\n", 2*i+2, packed.Len(), &packed)
	}
	list(1, len(body))
	return fmt.Appendf(nil, "%s%d 0 obj\n<</Type/XRef/Size %d/W[1 4 1]/Root 1 0 R/Length %d>>\nstream\n%s\nendstream\nendobj\nstartxref\n%d\n%%%%EOF\n",
		body, 2*streams+1, 2*streams+2, len(table), table, len(body))
}

func TestPackedObjectsCountAsUnpacked(t *testing.T) {
	small := einvoice.Decode("a.pdf", packedPDF(3, 100))[0]
	require.True(t, small.Document.NoData)
	require.Empty(t, small.Document.Warnings)
	require.ErrorContains(t, einvoice.Decode("a.pdf", packedPDF(3, invoice.MaxFileBytes/3+1))[0].Err, "unpacks to more")
}

func TestManyObjectStreamsShareTheBudget(t *testing.T) {
	require.True(t, einvoice.Decode("a.pdf", packedPDF(50, 100))[0].Document.NoData)
	// The catalogue's stream is unpacked as the PDF is opened. Alone it would fit.
	crowded := append(packedPDF(1, 3<<20), "%"+strings.Repeat("/Fir#73t", 100)+"\n"...)
	require.ErrorContains(t, einvoice.Decode("a.pdf", crowded)[0].Err, "unpacks to more")
}
