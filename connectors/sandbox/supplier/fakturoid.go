package supplier

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

var userAgent = regexp.MustCompile(`^\S.* \(\S+@\S+\)$`)

func (s *Supplier) fakturoid(mux *http.ServeMux) {
	named := func(serve http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !userAgent.MatchString(r.UserAgent()) {
				refuse(w, http.StatusBadRequest, "User-Agent must be: AppName (contact e-mail)")
				return
			}
			serve(w, r)
		}
	}
	authorized := func(serve http.HandlerFunc) http.HandlerFunc {
		return named(func(w http.ResponseWriter, r *http.Request) {
			if !s.inSession(r.Header.Get("Authorization"), "Bearer ") {
				refuse(w, http.StatusUnauthorized, "invalid_token")
				return
			}
			serve(w, r)
		})
	}
	mux.Handle("POST /token", named(s.fakturoidToken))
	mux.Handle("GET "+fakturoidInvoices+".json", authorized(s.fakturoidList))
	mux.Handle("GET "+fakturoidInvoices+"/{id}/download.pdf", authorized(s.download(http.StatusNoContent, "application/pdf", Invoice.PDF)))
}

const (
	fakturoidInvoices = "/api/accounts/" + FakturoidAccount + "/invoices"
	fakturoidSubject  = 3
)

func (s *Supplier) fakturoidToken(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, web.MaxBody)
	switch id, secret, _ := r.BasicAuth(); {
	case id != FakturoidClientID || secret != FakturoidSecret:
		refuse(w, http.StatusUnauthorized, "invalid_client")
	case r.PostFormValue("grant_type") != "client_credentials":
		refuse(w, http.StatusBadRequest, "unsupported_grant_type")
	default:
		web.JSON(w, http.StatusOK, object{"access_token": s.startSession(2 * time.Hour), "token_type": "Bearer", "expires_in": 7200})
	}
}

func (s *Supplier) fakturoidList(w http.ResponseWriter, r *http.Request) {
	since, sinceOK := instant(r.URL.Query().Get("updated_since"), time.RFC3339)
	n, pageOK := number(r, "page", 1)
	if !sinceOK || !pageOK {
		refuse(w, http.StatusBadRequest, "updated_since is a time with an offset, and page counts from 1")
		return
	}
	all := s.since(since, func(i Invoice) time.Time { return i.Updated })
	if subject := r.URL.Query().Get("subject_id"); subject != "" && subject != strconv.Itoa(fakturoidSubject) {
		all = nil
	}
	slices.Reverse(all)
	page, _ := s.page(all, min(n-1, len(all))*s.size())
	invoices := []object{}
	for _, i := range page {
		net, gross, zone := money(i.signed(i.NetCents)), money(i.signed(i.GrossCents())), time.FixedZone("", 3600)
		invoices = append(invoices, object{
			"id": i.id(), "custom_id": nil, "number": i.Number, "subject_id": fakturoidSubject, "status": "sent", "note": "EAN " + i.DeliveryPoint,
			"document_type": map[Kind]string{"": "invoice", CreditNote: "correction", ProForma: "proforma"}[i.Kind],
			"your_name":     "Vzorová energie, a.s.", "your_registration_no": "12345679", "your_vat_no": "CZ12345679",
			"issued_on": i.Issued.Format(time.DateOnly), "due_on": i.Issued.AddDate(0, 0, 14).Format(time.DateOnly), "taxable_fulfillment_due": i.lastDay().Format(time.DateOnly),
			"currency": "CZK", "subtotal": net, "total": gross, "remaining_amount": gross, "paid_advances": []object{}, "attachments": nil,
			"lines": []object{{
				"name": i.text(), "quantity": strconv.Itoa(i.signed(i.KWh)) + ".0", "unit_name": "kWh", "unit_price": money(s.centsPerKWh()),
				"vat_rate": vatPercent, "total_price_without_vat": net, "total_vat": money(i.signed(i.GrossCents() - i.NetCents)),
			}},
			"pdf_url":    s.link(r, fmt.Sprintf("%s/%d/download.pdf", fakturoidInvoices, i.id())),
			"created_at": i.Issued.In(zone).Format("2006-01-02T15:04:05.000-07:00"), "updated_at": i.Updated.In(zone).Format("2006-01-02T15:04:05.000-07:00"),
		})
	}
	web.JSON(w, http.StatusOK, invoices)
}
