package supplier

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"
)

var pdfEscapes = strings.NewReplacer(`\`, `\\`, "(", `\(`, ")", `\)`)

// PDF returns the invoice as one printed page.
func (i Invoice) PDF() []byte {
	content := "BT /F1 12 Tf 20 TL 72 780 Td"
	for _, line := range []string{
		strings.ToUpper(string(cmp.Or(i.Kind, "invoice"))) + " " + i.Number, "Issued on " + i.Issued.Format(time.DateOnly), "Delivery point " + i.DeliveryPoint,
		fmt.Sprintf("%s: %d kWh", i.text(), i.KWh), "Net " + money(i.NetCents), "Total " + money(i.GrossCents()), "Made up by the Busbar sandbox.",
	} {
		content += " (" + pdfEscapes.Replace(line) + ") '"
	}
	content += " ET"
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(content), content),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
	}
	out, table := bytes.NewBufferString("%PDF-1.4\n"), "0000000000 65535 f \n"
	for n, body := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", out.Len())
		fmt.Fprintf(out, "%d 0 obj\n%s\nendobj\n", n+1, body)
	}
	fmt.Fprintf(out, "xref\n0 %d\n%strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, table, out.Len())
	return out.Bytes()
}
