// Package market plays the sources of prices and exchange rates: OTE, the Czech National Bank,
// ENTSO-E, Energy-Charts and a made-up market. Each answers under /{provider}/api.
//
// Prices are a pure function of zone and instant, so every source agrees with the others and
// with Electricity, Gas and EuroRate. The clock decides only how much has been published.
package market

import (
	"net/http"
	"sync"
	"time"
)

// The ids that the stand-ins are mounted at.
const (
	OTEElectricity = "ote-electricity"
	OTEGas         = "ote-gas"
	CNB            = "cnb"
	Entsoe         = "entsoe"
	EnergyCharts   = "energy-charts"
	Example        = "example-market"
)

// The credentials that the stand-ins accept.
const (
	EntsoeToken = "entsoe-sandbox-token" //nolint:gosec // made up, and shown on the index page
	ExampleKey  = "example-sandbox-key"
)

// Market is the clock and the switches that the stand-ins share. It is safe for concurrent use.
type Market struct {
	now func() time.Time

	mu       sync.Mutex
	switches switches
}

// New returns a market with every switch off.
func New(now func() time.Time) *Market { return &Market{now: now} }

// StandIn plays one provider.
type StandIn struct {
	ID, Title string
	http.Handler

	market *Market
	usage  string // for the index page
}

// StandIns returns the providers. OTE is there twice, so that a fault can strike one commodity.
func (m *Market) StandIns() []StandIn {
	ote := m.routes(endpoints{"POST /api": view.ote})
	return []StandIn{
		{OTEElectricity, "OTE electricity", ote, m, "POST /api with GetDamPricePeriodE or GetDamPriceE"},
		{OTEGas, "OTE gas", ote, m, "POST /api with GetImPriceG"},
		{CNB, "Czech National Bank", m.routes(endpoints{
			"GET /api/exrates/daily":                cnb(view.cnbDay),
			"GET /api/exrates/daily-currency-month": cnb(view.cnbMonth),
			"GET /api/exrates/daily-year":           cnb(view.cnbYear),
		}), m, "GET /api/exrates/daily"},
		{Entsoe, "ENTSO-E", m.routes(endpoints{"GET /api": view.entsoe}), m, "GET /api with SECURITY_TOKEN: " + EntsoeToken},
		{EnergyCharts, "Energy-Charts", m.routes(endpoints{"GET /api/price": view.energyCharts}), m, "GET /api/price?bzn=CZ"},
		{Example, "Example market", m.routes(endpoints{"GET /api/marketdata": view.example}), m, "GET /api/marketdata with X-API-Key: " + ExampleKey},
	}
}

// Close does nothing: the markets keep no files.
func (StandIn) Close() error { return nil }

type (
	endpoint  func(view, http.ResponseWriter, *http.Request)
	endpoints map[string]endpoint
)

func (m *Market) routes(all endpoints) http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range all {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { serve(m.view(), w, r) })
	}
	return mux
}
