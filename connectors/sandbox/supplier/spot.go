package supplier

import (
	_ "embed" // the UBL template
	"fmt"
	"math"
	"net/http"
	"slices"
	"text/template"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// The second account of the list of e-invoices. It bills a foo-bar metering point at the Czech day-ahead price.
const (
	SpotToken = "spot-sandbox-token"
	SpotName  = "Spotlicht Energie GmbH"
	SpotPoint = "10000011"
)

// Its price list, in euro cents before VAT.
const (
	spotMarkupPerMWh = 1800
	spotGridPerMWh   = 8400
	spotTaxPerMWh    = 2050
	spotPerDay       = 45
	spotVATPercent   = 19
)

// Mistake is what is wrong with a SpotBill. The empty one is none.
type Mistake string

// The mistakes, each of which is made once a year.
const (
	TooMuchEnergy Mistake = "too much energy" // by 18%
	WrongPrice    Mistake = "wrong price"     // a markup of 48 EUR/MWh
	Overlap       Mistake = "overlap"         // the last six days of June again
	Duplicate     Mistake = "duplicate"       // September again, under another number
	WrongTotal    Mistake = "wrong total"     // 25 EUR more than its lines
)

var mistakes = map[time.Month]Mistake{time.February: TooMuchEnergy, time.May: WrongPrice, time.July: Overlap, time.November: WrongTotal}

// SpotBill is one invoice of that account. Its days are those of UTC.
type SpotBill struct {
	Number              string
	First, Last, Issued time.Time
	Mistake             Mistake
}

// SpotBills returns the last year's, oldest first. Each is issued on the 5th of the next month.
func SpotBills(now time.Time) (bills []SpotBill) {
	recent := now.UTC().AddDate(0, 0, -4)
	end := time.Date(recent.Year(), recent.Month(), 1, 0, 0, 0, 0, time.UTC)
	month := end.AddDate(-1, 0, 0)
	if mistakes[month.Month()] == Overlap { // it takes two
		month = month.AddDate(0, -1, 0)
	}
	for ; month.Before(end); month = month.AddDate(0, 1, 0) {
		b := SpotBill{"SP" + month.Format("200601"), month, month.AddDate(0, 1, -1), month.AddDate(0, 1, 4), mistakes[month.Month()]}
		if b.Mistake == Overlap {
			b.First = month.AddDate(0, 0, -6)
		}
		bills = append(bills, b)
		if month.Month() == time.September {
			b.Number, b.Mistake = b.Number+"7", Duplicate
			bills = append(bills, b)
		}
	}
	return bills
}

type spotLine struct{ Text, Quantity, Unit, Net string }

// figures prices each quarter hour in whole numbers, and rounds each line to the cent.
func (b SpotBill) figures() object {
	markup, percent := spotMarkupPerMWh, 100
	if b.Mistake == WrongPrice {
		markup += 3000
	}
	if b.Mistake == TooMuchEnergy {
		percent = 118
	}
	var wh, supply, net int
	end := b.Last.AddDate(0, 0, 1)
	for t := b.First; t.Before(end); t = t.Add(15 * time.Minute) {
		used := (foobar.Wh(SpotPoint, t)*percent + 50) / 100
		wh, supply = wh+used, supply+used*(market.Electricity("CZ", t)+markup)
	}
	energy := func(text string, microcents int) spotLine {
		cents := int(math.Round(float64(microcents) / 1e6))
		net += cents
		return spotLine{text, fmt.Sprintf("%d.%03d", wh/1000, wh%1000), "KWH", money(cents)}
	}
	days := int(end.Sub(b.First) / (24 * time.Hour))
	lines := []spotLine{
		energy("Supply at the day-ahead price", supply), energy("Grid use", wh*spotGridPerMWh), energy("Electricity tax", wh*spotTaxPerMWh),
		{"Grid standing charge", fmt.Sprint(days), "DAY", money(days * spotPerDay)},
	}
	net += days * spotPerDay
	if b.Mistake == WrongTotal {
		net += 2500
	}
	vat := (net*spotVATPercent + 50) / 100
	return object{"Bill": b, "Name": SpotName, "Point": SpotPoint, "Rate": spotVATPercent, "Lines": lines, "Net": money(net), "VAT": money(vat), "Gross": money(net + vat)}
}

//go:embed spot.xml
var spotSource string

var spotTemplate = template.Must(template.New("spot").Parse(spotSource))

// orSpot answers with spot if a request has that account's token.
func orSpot(spot http.HandlerFunc, other http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+SpotToken {
			spot(w, r)
			return
		}
		other.ServeHTTP(w, r)
	}
}

func (s *Supplier) spotFiles(w http.ResponseWriter, r *http.Request) {
	since, ok := instant(r.URL.Query().Get("since"), time.DateOnly)
	if !ok {
		refuse(w, http.StatusBadRequest, "since is a date")
		return
	}
	items := []object{}
	for _, b := range SpotBills(s.now()) {
		if !b.Issued.Before(since) {
			items = append(items, object{"id": b.Number, "name": b.Number + ".xml", "url": "files/" + b.Number, "modifiedAt": b.Issued.Format(time.RFC3339)})
		}
	}
	web.JSON(w, http.StatusOK, object{"items": items})
}

func (s *Supplier) spotFile(w http.ResponseWriter, r *http.Request) {
	all := SpotBills(s.now())
	at := slices.IndexFunc(all, func(b SpotBill) bool { return b.Number == r.PathValue("id") })
	if at < 0 {
		refuse(w, http.StatusNotFound, "no such file")
		return
	}
	w.Header().Set("Content-Type", "application/xml")
	_ = spotTemplate.Execute(w, all[at].figures()) // fails only when the client has left
}
