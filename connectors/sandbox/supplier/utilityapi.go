package supplier

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

func (s *Supplier) utilityAPI(mux *http.ServeMux) {
	mux.Handle("GET /api/bills", bearer(UtilityAPIToken, s.bills))
	mux.Handle("GET /api/files/{id}", bearer(UtilityAPIToken, s.download(0, "application/pdf", Invoice.PDF)))
}

func (s *Supplier) bills(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	start, startOK := instant(query.Get("start"), time.DateOnly, time.RFC3339)
	after, afterOK := number(r, "after", 0)
	order := query.Get("order")
	if query.Get("meters") == "" || !startOK || !afterOK || !slices.Contains([]string{"", "latest_first", "earliest_first"}, order) {
		refuse(w, http.StatusBadRequest, "meters is required, start is a date or time, and order is latest_first or earliest_first")
		return
	}
	var all []Invoice
	if slices.Contains(strings.Split(query.Get("meters"), ","), UtilityAPIMeter) {
		all = s.since(start, func(i Invoice) time.Time { return i.Month })
	}
	if order != "earliest_first" {
		slices.Reverse(all)
	}
	page, more := s.page(all, after)
	bills := []object{}
	for _, i := range page {
		bills = append(bills, s.bill(r, i))
	}
	reply := object{"bills": bills, "next": nil}
	if more {
		query.Set("after", strconv.Itoa(after+len(page)))
		reply["next"] = s.link(r, "/api/bills?"+query.Encode())
	}
	web.JSON(w, http.StatusOK, reply)
}

func (s *Supplier) bill(r *http.Request, i Invoice) object {
	const layout = "2006-01-02T15:04:05.000000"
	start, end := i.Month.Format(layout)+"-08:00", i.lastDay().Add(23*time.Hour).Format(layout)+"-08:00"
	amount := func(cents int) json.Number { return json.Number(money(i.signed(cents))) }
	return object{
		"uid": i.Number, "meter_uid": UtilityAPIMeter, "authorization_uid": "77", "utility": "Mesa Valley Energy", "notes": []string{},
		"created": i.Issued.UTC().Format(layout) + "+00:00", "updated": i.Updated.UTC().Format(layout) + "+00:00",
		"blocks": []string{"base", "sources", "line_items"},
		"base": object{
			"service_identifier": i.DeliveryPoint, "service_tariff": "A1", "meter_numbers": []string{"M100200"}, "billing_account": "300-400",
			"bill_start_date": start, "bill_end_date": end, "bill_total_cost": amount(i.GrossCents()),
			"bill_total_kwh": i.signed(i.KWh), "bill_total_volume": i.signed(i.KWh), "bill_total_unit": "kwh",
		},
		"sources": []object{{"type": "pdf", "raw_url": s.link(r, "/api/files/"+strconv.Itoa(i.id()))}},
		"line_items": []object{
			{"name": i.text(), "start": start, "end": end, "volume": i.signed(i.KWh), "unit": "kwh", "rate": json.Number(money(s.centsPerKWh())), "cost": amount(i.NetCents)},
			{"name": "Taxes", "start": start, "end": end, "volume": nil, "unit": nil, "rate": nil, "cost": amount(i.GrossCents() - i.NetCents)},
		},
	}
}
