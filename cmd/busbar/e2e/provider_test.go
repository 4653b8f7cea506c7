package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func exampleDefinition(h *hub.Hub) string {
	return strings.Replace(catalogue.Example, "https://market.example", h.SandboxURL.String()+"/"+market.Example, 1)
}

func asJSON[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestAFaultyDefinitionIsRefusedWithItsLineAndField(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client := h.API(h.Installation().Key)
	for _, tc := range []struct{ old, new, says string }{
		{"category: market-data", "category: weather", "line 3, category: value must be one of"},
		{"category: market-data", "category: grid", "line 3, category: grid is"},
		{"  unit: MWh\n", "", "line 10, series.unit: is missing"},
		{"daysAhead", "daysAhed", "line 17, series.daysAhed: is not a known member"},
		{"Europe/Vienna", "Vienna", "line 13, series.timeZone: must be a time zone"},
		{`"{to}"`, `"{until}"`, "line 23, series.endpoints.0.query.end: {until} is no field"},
		{"key: example-market", "key: a-{apiKey}", "line 11, series.key: {apiKey} is no field that can be used here"},
		{".data[] |", ".data[ |", "line 25, series.endpoints.0.mapping:"},
		{".data[] |", "input |", "line 25, series.endpoints.0.mapping:"},
		{"  header: X-API-Key\n", "", "line 7, auth: api-key needs either header or query"},
		{"  currency: EUR", " currency: EUR", "line 14"},
		{"name: Example market\n", "name: &a x\ndescription: *a\n", "line 3: aliases"},
		{catalogue.Example, "just words", "line 1"},
	} {
		definition := strings.Replace(catalogue.Example, tc.old, tc.new, 1)
		require.Contains(t, client.Send(http.MethodPost, "/v1/providers", asJSON(t, api.ProviderRequest{Definition: definition})).Want(422).Body, tc.says)
	}
	windows := "\uFEFF" + strings.ReplaceAll(catalogue.Example, "\n", "\r\n")
	client.Send(http.MethodPost, "/v1/providers", asJSON(t, api.ProviderRequest{Definition: windows})).Want(201)
	client.Send(http.MethodPost, "/v1/providers", asJSON(t, api.ProviderRequest{Definition: catalogue.Example})).Want(409)
}

func TestMappings(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client := h.API(h.Installation().Key)
	try := func(mapping, reply string) hub.Reply {
		definition, _, _ := strings.Cut(catalogue.Example, ".data[]")
		request := api.PreviewRequest{Definition: definition + mapping, Reply: reply}
		return client.Send(http.MethodPost, "/v1/providers/preview", asJSON(t, request))
	}
	require.JSONEq(t, `{"series": "example-market", "unit": "EUR/MWh", "points": [
		{"start": "2026-07-01T10:00:00Z", "end": "2026-07-01T11:00:00Z", "price": "0.1000000000000000055"},
		{"start": "2026-07-01T12:00:00Z", "end": "2026-07-01T13:00:00Z", "price": "-3"}]}`,
		try(".[] | {start: .[0], price: .[1]}", `[["2026-07-01 12:00", 0.1000000000000000055], [1782903600, null], ["2026-07-01T12:00Z", "-3"]]`).Want(200).Body)
	require.JSONEq(t, `{"series": "example-market", "unit": "EUR/MWh", "points": []}`, try(`($ENV, env)[] | {start: .}`, "{}").Want(200).Body, "the environment is empty")

	for starts, ends := range map[string]string{
		`["2026-07-01T10:00Z", "2026-07-01T10:15Z", "2026-07-01T18:00Z"]`: "07-01T10:15 07-01T10:30 07-01T18:15",
		`["2026-10-24", "2026-10-25", "2026-10-26"]`:                      "10-24T22:00 10-25T23:00 10-26T23:00",
		`["2026-01-01", "2026-02-01", "2026-03-01"]`:                      "01-31T23:00 02-28T23:00 03-31T22:00",
	} {
		var got []string
		for _, p := range hub.JSON[api.Preview](try(".[] | {start: ., price: 1}", starts).Want(200)).Points {
			got = append(got, p.End.Format("01-02T15:04"))
		}
		require.Equal(t, ends, strings.Join(got, " "))
	}
	for mapping, says := range map[string]string{
		`range(1e9) | {note: "x"}`:                "more than 200000 results",
		`reduce range(50) as $i (1; [., .])`:      "more than 200000 results or 32 MiB",
		`def f: f; f`:                             "it ran longer than 5s",
		`[1]`:                                     "has the wrong shape",
		`{start: "noon", price: 1}`:               "is no time",
		`{start: 1782903600, price: 1}`:           "needs an end",
		`{start: 1782903600, price: "1e999999"}`:  "price",
		`{start: 1782903600, price: (1, 2)}`:      "two values overlap",
		`{start: 1782903600, end: 1e9, price: 1}`: "needs an end that is after its start",
	} {
		require.Contains(t, try(mapping, "{}").Want(422).Body, says, mapping)
	}
}

func TestEnergyChartsSamplesThroughItsDefinition(t *testing.T) {
	t.Parallel()
	const samples = "markets/energy-charts/samples/"
	var expected struct {
		Files map[string]struct {
			Count int
			Sum   decimal.Decimal
			First time.Time `json:"first_start"`
			Last  time.Time `json:"last_end"`
		}
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
	require.NotEmpty(t, expected.Files)
	h := hub.Empty(t)
	provider, err := h.Connections.Provider(t.Context(), market.EnergyCharts)
	require.NoError(t, err)
	for name, want := range expected.Files {
		preview, err := h.Prices.Try(t.Context(), provider, reference.Read(t, samples+name))
		require.NoError(t, err)
		require.Len(t, preview.Points, want.Count, name)
		sum := decimal.Zero
		for _, p := range preview.Points {
			sum = sum.Add(p.Value)
		}
		require.Equal(t, want.Sum.String(), sum.String(), name)
		require.Equal(t, []time.Time{want.First, want.Last}, []time.Time{preview.Points[0].Start, preview.Points[want.Count-1].End}, name)
	}
	_, err = h.Prices.Try(t.Context(), provider, []byte(`{"unix_seconds": [1782903600, 1782907200], "price": [1], "unit": "EUR/MWh"}`))
	require.ErrorContains(t, err, "unequal numbers")
}

func TestEditingAndRetiringAProvider(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	operator, client, definition := h.API(h.Installation().Key), h.API(h.B.Key), exampleDefinition(h)
	operator.Send(http.MethodPost, "/v1/providers", asJSON(t, api.ProviderRequest{Definition: definition})).Want(201)
	path := "/v1/external-connectors/" + h.B.Connect(market.Example, "Mine", connection.Values{"apiKey": market.ExampleKey}).String()
	failure := func() string {
		h.Settle()
		return hub.JSON[api.Connector](client.Get(path)).Failure
	}
	require.Empty(t, failure())
	require.Len(t, prices(h, "series=example-market&resolution=native"), 48)

	// The same server under another name is a new host.
	requests := len(h.Sandbox.Requests(market.Example))
	operator.Send(http.MethodPatch, "/v1/providers/example-market", asJSON(t, api.ProviderChange{Definition: new(strings.Replace(definition, "127.0.0.1", "localhost", 1))})).Want(200)
	require.Contains(t, failure(), "enter its credentials again")
	require.Contains(t, client.Send(http.MethodPatch, path, `{"credentials": {"apiKey": ""}}`).Want(422).Body, "must be entered again")
	require.Len(t, h.Sandbox.Requests(market.Example), requests)
	operator.Send(http.MethodPatch, "/v1/providers/example-market", asJSON(t, api.ProviderChange{Definition: &definition})).Want(200)
	require.Empty(t, failure())

	operator.Send(http.MethodDelete, "/v1/providers/example-market", "").Want(200)
	h.Skip(day)
	require.Contains(t, failure(), "retired")
	require.NotContains(t, client.Get("/v1/providers").Body, "example-market")
	client.Send(http.MethodPost, "/v1/external-connectors", `{"provider": "example-market", "credentials": {"apiKey": "x"}}`).Want(422)
	require.Len(t, prices(h, "series=example-market&resolution=native"), 24, "what it delivered stays")
}

func TestAddingAMarketInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Sandbox.Market.Emergency(hub.Epoch.Add(14*time.Hour), hub.Epoch.Add(16*time.Hour))
	for _, provider := range []string{market.OTEElectricity, market.OTEGas, market.CNB} {
		h.Installation().Connect(provider, provider, connection.Values{"history": "P1M"})
	}
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)
	b.Click("Providers")
	b.Audit("providers")
	b.Click("New provider")
	b.Fill("Definition", strings.Replace(exampleDefinition(h), "EUR", "euro", 1))
	b.Click("Save")
	b.WaitText("Line 14, series.currency")
	b.Fill("Definition", exampleDefinition(h))
	b.Fill("Sample reply", `{"data": [{"start_timestamp": 1782903600000, "end_timestamp": 1782907200000, "marketprice": -4.5}]}`)
	b.Click("Try it")
	b.WaitText("1 Jul 2026, 13:00 CEST to 14:00")
	b.Audit("provider")
	b.Click("Save")

	b.Click("Connections")
	b.Click("New connection")
	b.Click("Example market")
	b.Fill("Name", "My market")
	b.Fill("API key", market.ExampleKey)
	b.Click("Save")
	b.Click("Test")
	b.WaitText("The provider answered with 96 values")
	h.Settle()
	b.Audit("market-connection")
	b.Click("example-market")
	require.Equal(t, "48", b.Attr(`busbar-chart[data-state="ready"]`, "data-points"))

	b.Select("Series", "Czech electricity")
	b.Select("Compare with", "Example market")
	b.Click("Show")
	b.WaitText("never will")
	b.Select("Currency", "CZK")
	b.Click("Show")
	require.Equal(t, "232", b.Attr(`busbar-chart[data-state="ready"]`, "data-points"), "two days of both, less the emergency")
	b.Audit("prices")
	b.Open(h.PublicURL + "/prices?first=2026-10-25&last=2026-10-25")
	require.Equal(t, "100", b.Attr(`busbar-chart[data-state="ready"]`, "data-points"))
	b.Click("Dashboard")
	b.WaitText("EUR/MWh now, provisional")
	b.Audit("dashboard-prices")
}
