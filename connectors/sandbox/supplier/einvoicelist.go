package supplier

import (
	"bytes"
	_ "embed" // the UBL template
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"text/template"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

func (s *Supplier) eInvoiceList(mux *http.ServeMux) {
	mux.Handle("GET /api", orSpot(s.spotFiles, bearer(EInvoiceToken, s.files)))
	mux.Handle("GET /api/files/{id}", orSpot(s.spotFile, bearer(EInvoiceToken, s.download(http.StatusAccepted, "application/xml", s.ubl))))
}

func (s *Supplier) files(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	since, sinceOK := instant(query.Get("since"), time.DateOnly)
	offset, offsetOK := number(r, "offset", 0)
	if !sinceOK || !offsetOK {
		refuse(w, http.StatusBadRequest, "since is a date, and offset counts from 0")
		return
	}
	page, more := s.page(s.since(since, func(i Invoice) time.Time { return i.Updated }), offset)
	if more {
		query.Set("offset", strconv.Itoa(offset+len(page)))
		w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="first", <?%s>; rel="next"`, s.link(r, "/api"), query.Encode()))
	}
	items := []object{}
	for _, i := range page {
		items = append(items, object{"id": i.id(), "name": i.Number + ".xml", "url": "files/" + strconv.Itoa(i.id()), "modifiedAt": i.Updated.Format(time.RFC3339)})
	}
	web.JSON(w, http.StatusOK, object{"items": items})
}

//go:embed ubl.xml
var ublSource string

var ublTemplate = template.Must(template.New("ubl").Parse(ublSource))

// ubl returns the invoice as UBL 2.1, with its PDF inside.
func (s *Supplier) ubl(i Invoice) []byte {
	values := map[string]string{
		"Root": "Invoice", "Verb": "Invoiced", "Code": map[Kind]string{"": "380", CreditNote: "381", ProForma: "325"}[i.Kind],
		"Number": i.Number, "Point": i.DeliveryPoint, "Text": i.text(), "PDF": base64.StdEncoding.EncodeToString(i.PDF()),
		"Issued": i.Issued.Format(time.DateOnly), "Start": i.Month.Format(time.DateOnly), "End": i.lastDay().Format(time.DateOnly),
		"KWh": strconv.Itoa(i.KWh), "Price": money(s.centsPerKWh()), "Rate": strconv.Itoa(vatPercent),
		"Net": money(i.NetCents), "VAT": money(i.GrossCents() - i.NetCents), "Gross": money(i.GrossCents()),
	}
	if i.Kind == CreditNote {
		values["Root"], values["Verb"] = "CreditNote", "Credited"
	}
	var out bytes.Buffer
	_ = ublTemplate.Execute(&out, values) // a map of strings into a buffer cannot fail
	return out.Bytes()
}
