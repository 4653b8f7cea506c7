package sandbox_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
)

const (
	czechEIC  = "10YCZ-CEPS-----N"
	germanEIC = "10Y1001A1001A82H"
)

func decoded[T any](t *testing.T, got reply) (document T) {
	t.Helper()
	require.Equal(t, http.StatusOK, got.status, got.body)
	require.NoError(t, json.Unmarshal([]byte(got.body), &document))
	return document
}

func TestCNB(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	type row struct {
		ValidFor, CurrencyCode string
		Order, Amount          int
		Rate                   float64
	}
	rates := func(path string) []row {
		return decoded[struct{ Rates []row }](t, w.get("/cnb/api/exrates/"+path, "")).Rates
	}

	rate, fixed := market.EuroRate(inPrague("2026-09-28 00:00"))
	require.False(t, fixed)
	require.InDelta(t, 24300, rate, 300)
	require.Contains(t, rates("daily?date=2026-09-28"), row{"2026-09-25", "EUR", 188, 1, float64(rate) / 1000})
	require.Len(t, rates("daily-currency-month?currency=HUF&yearMonth=2026-09"), 21)
	require.Equal(t, "2025-01-02", rates("daily-year?year=2025")[0].ValidFor)
	require.Empty(t, rates("daily-year?year=2027"))

	w.setClock("2026-11-09 14:29")
	require.Equal(t, "2026-11-06", rates("daily?date=2026-11-10")[0].ValidFor)
	w.advance(time.Minute)
	require.Equal(t, "2026-11-09", rates("daily")[0].ValidFor)

	for _, bad := range []string{"daily?lang=xx", "daily?date=1.1.2026", "daily-currency-month", "daily-year?year=last"} {
		got := w.get("/cnb/api/exrates/"+bad, "")
		require.Equal(t, http.StatusBadRequest, got.status, bad)
		require.Contains(t, got.body, "VALIDATION_ERROR")
	}
}

type timeSeries struct {
	Sequence int `xml:"classificationSequence_AttributeInstanceComponent.position"`
	Period   []struct {
		Start      string `xml:"timeInterval>start"`
		Resolution string `xml:"resolution"`
		Point      []struct {
			Position int     `xml:"position"`
			Price    float64 `xml:"price.amount"`
		}
	}
}

func entsoeQuery(eic, from, to string) string {
	return fmt.Sprintf("/entsoe/api?securityToken=%s&documentType=A44&in_Domain=%s&out_Domain=%[2]s&periodStart=%s&periodEnd=%s", market.EntsoeToken, eic, from, to)
}

func (w *world) series(target string) []timeSeries {
	got := w.get(target, "")
	require.Equal(w.t, http.StatusOK, got.status, got.body)
	var document struct{ TimeSeries []timeSeries }
	require.NoError(w.t, xml.Unmarshal([]byte(got.body), &document))
	return document.TimeSeries
}

func TestEntsoe(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	good := entsoeQuery(czechEIC, "202509301200", "202510011200")
	both := w.series(good)
	require.Len(t, both, 2)
	require.Equal(t, "PT60M", both[1].Period[0].Resolution)
	quarters := both[0].Period[0]
	require.Equal(t, "2025-09-30T22:00Z", quarters.Start)
	require.Less(t, len(quarters.Point), 96)
	for _, p := range quarters.Point {
		require.Equal(t, euros(market.Electricity("CZ", inPrague("2025-10-01 00:00").Add(time.Duration(p.Position-1)*15*time.Minute))), p.Price)
	}

	long := entsoeQuery("10YXX-ANYWHERE-1", "202501010000", "202504150000")
	require.Len(t, w.series(long), 100)
	require.Len(t, w.series(long+"&offset=100"), 5)

	w.setClock("2026-11-10 11:00")
	early := w.series(entsoeQuery(germanEIC, "202611102300", "202611112300"))
	require.Len(t, early, 1)
	require.Equal(t, 2, early[0].Sequence)
	require.Contains(t, w.get(entsoeQuery(czechEIC, "202611102300", "202611112300"), "").body, "No matching data found")

	require.Equal(t, http.StatusUnauthorized, w.get(strings.Replace(good, market.EntsoeToken, "lapsed", 1), "").status)
	for _, bad := range []string{
		good + "&zone=CZ", strings.Replace(good, "A44", "A65", 1), strings.Replace(good, czechEIC, germanEIC, 1),
		entsoeQuery("CZ", "202501010000", "202501020000"), entsoeQuery(czechEIC, "20250101", "20250102"),
		entsoeQuery(czechEIC, "202501010000", "202601020000"),
	} {
		require.Equal(t, http.StatusBadRequest, w.get(bad, "").status, bad)
	}
}

type chart struct {
	Seconds []int64 `json:"unix_seconds"`
	Price   []*float64
}

func TestEnergyCharts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	const path = "/energy-charts/api/price?"
	today := decoded[chart](t, w.get(path, ""))
	require.Len(t, today.Price, 96)
	require.Equal(t, euros(market.Electricity("DE-LU", inPrague("2026-11-10 00:00"))), *today.Price[0])
	require.Len(t, decoded[chart](t, w.get(path+"bzn=CZ&start=2025-09-30&end=2025-10-01", "")).Price, 24+96)
	require.Len(t, decoded[chart](t, w.get(path+"start=2026-01-01T00:00Z&end=1767229200", "")).Price, 5)
	require.Equal(t, http.StatusNotFound, w.get(path+"start=2026-11-12", "").status)
	for _, bad := range []string{"bzn=XX", "start=today", "start=2026-01-02&end=2026-01-01"} {
		require.Equal(t, http.StatusUnprocessableEntity, w.get(path+bad, "").status, bad)
	}
}

func TestExampleMarket(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	req := w.request(http.MethodGet, fmt.Sprintf("/example-market/api/marketdata?start=%d&end=%d", start.UnixMilli(), start.Add(9*day).UnixMilli()), "", "")
	require.Equal(t, http.StatusUnauthorized, w.send(req).status)
	req.Header.Set("X-API-Key", market.ExampleKey)
	require.Len(t, decoded[struct{ Data []json.RawMessage }](t, w.send(req)).Data, 8+24)
}

func TestMarketSwitches(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	post := func(name, contentType, body string) reply {
		return w.send(w.request(http.MethodPost, "/_control/"+market.OTEElectricity+name, contentType, body))
	}
	const charts = "/energy-charts/api/price?bzn=CZ&start=2026-11-10"
	before := w.quarters("2026-11-10")
	for _, name := range []string{"/emergency", "/correct", "/wrong-day", "/soap-fault"} {
		require.Equal(t, http.StatusBadRequest, post(name, "application/json", "{}").status, name)
	}

	post("/emergency", "application/json", `{"from":"2026-11-10T00:00:00Z","to":"2026-11-10T01:00:00Z"}`)
	require.Contains(t, post("/correct", formType, "start=2026-11-09T23:00:00Z&cents=-1234").body, "Corrected so far: 1")
	items, prices := w.quarters("2026-11-10"), decoded[chart](t, w.get(charts, "")).Price
	require.Equal(t, -12.34, *items[0].Price)
	require.Equal(t, 1, items[4].EmergencyState)
	for i, item := range items {
		require.Equal(t, i/4 == 1, item.Price == nil)
		require.Equal(t, item.Price, prices[i])
	}
	require.Len(t, w.series(entsoeQuery(czechEIC, "202611100000", "202611100100"))[0].Period, 2)

	require.Equal(t, http.StatusNoContent, post("/wrong-day", "application/json", `{"on":true}`).status)
	require.Equal(t, "2025-11-10", w.quarters("2026-11-10")[0].Date)
	require.Equal(t, inPrague("2025-11-10 00:00").Unix(), decoded[chart](t, w.get(charts, "")).Seconds[0])
	require.Contains(t, post("/soap-fault", formType, "on=true").body, "Turn SOAP fault off")
	post("/reset", "application/json", "")
	require.Equal(t, before, w.quarters("2026-11-10"))
}

func TestRepliesWithoutData(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	under := func(mode sandbox.Mode) string {
		require.NoError(t, w.SetFault(market.OTEGas, sandbox.Fault{Mode: mode}))
		got := w.send(w.request(http.MethodPost, "/ote-gas/api", "text/xml", ""))
		return fmt.Sprint(got.status, " ", got.body)
	}
	require.Regexp(t, "(?s)^200 .*Application is not available", under(sandbox.OutagePage))
	require.Equal(t, "200 ", under(sandbox.Empty))
	require.Equal(t, "401 Unauthorized\n", under(sandbox.Unauthorized))
	require.Len(t, w.quarters("2026-11-10"), 96)
}
