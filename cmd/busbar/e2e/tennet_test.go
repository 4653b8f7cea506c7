package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/tennet"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// tennetReply returns what the stand-in has published by 2026-11-01.
func tennetReply(t *testing.T, path, accept, from, to string) []byte {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/"+path+"?"+url.Values{"date_from": {from + ":00:00"}, "date_to": {to + ":00:00"}}.Encode(), nil)
	r.Header = http.Header{"Apikey": {tennet.ProductionKey}, "Accept": {accept}}
	w := httptest.NewRecorder()
	tennet.New(tennet.Production, func() time.Time { return time.Date(2026, 11, 1, 12, 0, 0, 0, time.UTC) }).ServeHTTP(w, r)
	require.Equal(t, http.StatusOK, w.Code, w.Body)
	return w.Body.Bytes()
}

func ingestTenneT(t *testing.T, h *hub.Hub, data []byte) string {
	t.Helper()
	summary, err := h.Prices.Ingest(t.Context(), h.A.ID, tennet.Production, "tennet", data)
	require.NoError(t, err)
	return summary
}

func TestTenneTSeries(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	read := func(query string) []api.Price {
		return hub.All[api.Price](h.API(h.A.Key), "/v1/energy-prices?series=api-tennet-eu-"+query)
	}
	require.Equal(t, "no data", ingestTenneT(t, h, tennetReply(t, "settlement-prices", "text/csv", "01-12-2026 00", "02-12-2026 00")))
	require.Zero(t, h.Count("price_series"))

	for _, c := range []struct {
		path, from, to, series string
		count                  int
	}{
		{"settlement-prices", "25-10-2026 00", "26-10-2026 00", "settlement-prices-shortage&from=2026-10-25", 100},
		{"settlement-prices", "29-03-2026 00", "30-03-2026 00", "settlement-prices-surplus&from=2026-03-29&to=2026-03-30", 92},
		{"reconciliation-prices", "01-11-2025 00", "01-11-2026 00", "reconciliation-prices-price&from=2025-01-01", 12},
		{"reconciliation-prices/isp", "24-10-2026 00", "26-10-2026 00", "reconciliation-prices-isp-isp-price&from=2026-01-01", 196},
		{"balance-delta", "25-10-2026 00", "26-10-2026 00", "balance-delta-power-afrr-in&from=2026-01-01", 1500},
		{"balance-delta-high-res", "25-10-2026 00", "25-10-2026 03", "balance-delta-high-res-mid-price&from=2026-01-01", 1200},
	} {
		require.NotContains(t, ingestTenneT(t, h, tennetReply(t, c.path, "application/json", c.from, c.to)), ": 0 new")
		for _, accept := range []string{"text/csv", "application/xml"} {
			require.Contains(t, ingestTenneT(t, h, tennetReply(t, c.path, accept, c.from, c.to)), ": 0 new, 0 corrected", c.path, accept)
		}
		got := read(c.series + "&resolution=native")
		require.Len(t, got, c.count, c.series)
		for i := 1; i < len(got); i++ {
			require.Equal(t, got[i-1].End, got[i].Start, c.series)
		}
	}
	for _, p := range read("settlement-prices-shortage&from=2026-01-01") {
		require.Equal(t, decimal.RequireFromString(tennet.Shortage(p.Start)).String(), p.Price)
	}
	require.Empty(t, hub.All[api.PriceSeries](h.API(h.B.Key), "/v1/price-series"))

	for _, series := range []string{"balance-delta-power-afrr-in", "balance-delta-max-upw-regulation-price", "balance-delta-high-res-mid-price"} {
		native, sum := read(series+"&from=2026-10-25&resolution=native"), decimal.Zero
		for _, p := range native {
			sum = sum.Add(decimal.RequireFromString(p.Price))
		}
		daily := read(series + "&from=2026-10-25&resolution=P1D")
		require.Len(t, daily, 1)
		require.Equal(t, sum.DivRound(decimal.NewFromInt(int64(len(native))), 4).String(), daily[0].Price, series)
		require.Equal(t, len(native) < 1500, daily[0].Partial, series)
	}
	quarters := read("balance-delta-high-res-power-afrr-in&from=2026-10-25&limit=5")
	require.Len(t, quarters, 16)
	require.Equal(t, "MW PT12S", quarters[0].Unit+" "+string(quarters[0].NativeResolution))

	const states = "Timeinterval Start Loc,Timeinterval End Loc,Price Shortage,Regulation State\n" +
		"2024-01-01T00:00,2024-01-01T00:15,5,2\n2024-01-01T00:15,2024-01-01T00:30,5,-1\n2024-01-01T00:30,2024-01-01T00:45,5,-1\n"
	require.Equal(t, "2 series for 2024-01-01: 6 new, 0 corrected", ingestTenneT(t, h, []byte(states)))
	require.Equal(t, "-1", read("settlement-prices-regulation-state&from=2024-01-01&to=2024-01-02&resolution=PT1H")[0].Price)
	require.Contains(t, ingestTenneT(t, h, []byte(strings.Replace(states, ",5,2", ",6,2", 1))), "0 new, 1 corrected")
	require.Equal(t, 1, h.Count("price_corrections"))
	summary, err := h.Prices.Ingest(t.Context(), h.A.ID, tennet.Acceptance, "tennet", []byte(states))
	require.NoError(t, err)
	require.Contains(t, summary, "6 new")

	admin := h.SignIn(h.A.Admin)
	require.NotContains(t, admin.Get("/").Want(200).Body, "/prices?series=api-")
	require.Contains(t, admin.Get("/prices/export?series=api-tennet-eu-balance-delta-high-res-power-afrr-in").Want(200).Body, "2026-10-25T00:00:12+02:00,2026-10-25T00:00:24+02:00,")

	b := signedInBrowser(t, h)
	for series, text := range map[string]string{
		"balance-delta-high-res-power-afrr-in": "00:00:12", "reconciliation-prices-price": "1 Nov 2025", "settlement-prices-regulation-state": "25 Oct 2026",
	} {
		b.Open(h.PublicURL + "/prices?series=api-tennet-eu-" + series)
		b.WaitText(text)
		b.Audit("tennet-" + series)
	}
}

func TestAnotherTenneTDatasetNeedsOnlyADefinition(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	const path = "frequency-restoration-reserve-activations"
	provider, err := h.Connections.Provider(t.Context(), tennet.Production)
	require.NoError(t, err)
	provider, err = h.Connections.EditProvider(t.Context(), provider.ID, provider.Source+`
  - path: /v1/`+path+`
    range: {from: date_from, to: date_to}
    dateFormat: dd-MM-yyyy HH:mm:ss
    dateZone: Europe/Amsterdam
    longestRange: P1D
    decoder: tennet
`)
	require.NoError(t, err)
	reply := tennetReply(t, path, "application/json", "01-06-2026 00", "02-06-2026 00")
	_, err = h.Prices.Ingest(t.Context(), h.A.ID, provider.ID, provider.Resource([]string{"v1", path}).Decoder, reply)
	require.NoError(t, err)
	got := hub.All[api.Price](h.API(h.A.Key), "/v1/energy-prices?from=2026-06-01&series=api-tennet-eu-"+path+"-afrr-up")
	require.Len(t, got, 96)
	require.Equal(t, "kWh", got[0].Unit)

	h.A.Connect(tennet.Production, "TenneT", connection.Values{"apiKey": tennet.ProductionKey})
	h.Settle()
	require.Zero(t, h.Count("calls WHERE outcome <> 'succeeded'"))
}
