package e2e

import (
	"bytes"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const (
	aTariff    = "SELECT id FROM tariffs WHERE tenant_id = ?"
	flatTariff = `{"name": "Alpha flat", "kind": "supply", "currency": "EUR", "validFrom": "2026-01-01", "price": "0.25", "perDay": "1", "vatRate": "20"}`
	costDays   = "from=2026-10-24&to=2026-10-26"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /costs": {access: member}, "GET /costs/report": {access: member}, "GET /costs/chart": {access: member}, "GET /costs/export": {access: member},
		"GET /tariffs": {access: member}, "GET /tariffs/new": {access: admin}, "POST /tariffs": {access: admin},
		"GET /tariffs/assign": {access: admin}, "POST /tariffs/assign": {access: admin}, "GET /tariffs/import": {access: admin}, "POST /tariffs/import": {access: admin},

		"GET /tariffs/:id":             {member, aTariff, ""},
		"POST /tariffs/:id":            {admin, aTariff, "name=x&kind=tax&currency=EUR&validFrom=2026-01-01"},
		"POST /tariffs/:id/delete":     {admin, aTariff, ""},
		"GET /meters/:id/tariffs":      {member, aMeter, ""},
		"POST /meters/:id/tariffs":     {admin, aMeter, ""},
		"POST /meters/:id/tariffs/end": {admin, aMeter, ""},
		"POST /meters/:id/values":      {admin, aMeter, "kw=1"},

		"GET /v1/tariffs": {access: readKey}, "POST /v1/tariffs": {access: writeKey}, "POST /v1/tariffs/assignments/import": {access: writeKey},

		"GET /v1/tariffs/:id":         {readKey, aTariff, ""},
		"PUT /v1/tariffs/:id":         {writeKey, aTariff, flatTariff},
		"DELETE /v1/tariffs/:id":      {writeKey, aTariff, ""},
		"POST /v1/tariffs/:id/meters": {writeKey, aTariff, `{"filter": {}}`},
		"GET /v1/meters/:id/tariffs":  {readKey, aMeter, ""},
		"PUT /v1/meters/:id/tariffs":  {writeKey, aMeter, `{"tariffs": []}`},
		"GET /v1/meters/:id/costs":    {readKey, aMeter, costDays},
		"GET /v1/costs":               {readKey, "", costDays},
	})
}

func postTariff(c *hub.Client, body string) string {
	return hub.JSON[api.Tariff](c.Send(http.MethodPost, "/v1/tariffs", body).Want(http.StatusCreated)).ID.String()
}

// steadyMeter adds a meter in Prague that uses 2 kWh in each hour of some days, and returns its path in the API.
func steadyMeter(t *testing.T, h *hub.Hub, identifier string, first, last calendar.Date) string {
	t.Helper()
	series := meter.Series{
		Meter:    meter.Identity{Identifier: identifier, EnergyType: meter.Electricity, TimeZone: prague.String()},
		Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.PT1H,
	}
	for at := first.In(prague); at.Before(last.AddDays(1).In(prague)); at = at.Add(time.Hour) {
		series.Points = append(series.Points, meter.Point{Start: at, End: at.Add(time.Hour), Value: decimal.NewFromInt(2)})
	}
	require.NoError(t, h.DB.InTx(t.Context(), func(tx *postgres.Tx) error {
		_, err := h.Meters.Store(t.Context(), tx, h.A.ID, meter.FromConsent, []meter.Series{series})
		return err
	}))
	return "/v1/meters/" + hub.All[api.Meter](h.API(h.A.Key), "/v1/meters?identifier="+identifier)[0].ID.String()
}

func TestCostsOverHTTP(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	shop, oven := steadyMeter(t, h, "shop", "2026-10-24", "2026-10-25"), steadyMeter(t, h, "oven", "2026-10-24", "2026-10-25")
	flat, cheap := postTariff(c, flatTariff), postTariff(c, `{"name": "Cheap", "kind": "supply", "currency": "EUR", "validFrom": "2026-01-01", "price": "0.1"}`)
	costOf := func(path string) api.Cost { return hub.JSON[api.Cost](c.Get(path).Want(200)) }

	const imports = "/v1/tariffs/assignments/import"
	refused := c.Upload(imports, []byte("meter,tariff,kW\nshop,Alpha flat,3\nnone,Cheap,\noven,Dear,\nshop,,4\n")).Want(422).Body
	for _, cause := range []string{"row 3: no meter", "row 4: no tariff", "row 5: kW is 4, but 3"} {
		require.Contains(t, refused, cause)
	}
	require.Contains(t, c.Upload(imports, []byte("meter,tariff\nshop,Cheap\noven,Cheap\nshop,Alpha flat\n")).Want(409).Body, "row 2 and row 4: the meter")
	require.Zero(t, h.Count("meter_tariffs"))
	c.Upload(imports, []byte("Meter;Tariff;From;kW;Sub-meter\nOVEN;alpha flat;1.10.2026;12,5;yes\n")).Want(200)
	c.Upload(imports, []byte("meter,amperes\noven,25\n")).Want(200)
	require.JSONEq(t, `{"kw": "12.5", "amperes": "25", "subMeter": true, "tariffs": [{"tariffId": "`+flat+`", "from": "2026-10-01"}]}`, c.Get(oven+"/tariffs").Body)
	c.Send(http.MethodPost, "/v1/tariffs/"+flat+"/meters", `{"filter": {"prefix": "sh"}}`).Want(200)
	require.Contains(t, c.Send(http.MethodPost, "/v1/tariffs/"+cheap+"/meters", `{"meterId": "`+shop[len("/v1/meters/"):]+`"}`).Want(409).Body, "two supply tariffs")

	// The clocks go back, so the two days have 49 hours: (98 kWh × 0.25 + 2 × 1) × 1.2.
	got := costOf(shop + "/costs?" + costDays)
	require.Equal(t, api.CostSum{Total: "31.80", Net: "26.50", VAT: "5.30", Energy: "98", Exported: "0", Coverage: "1"}, got.CostSum)
	require.Equal(t, "16.20", got.Items[1].Total)
	require.Contains(t, got.Spread, "60 minutes")
	require.Equal(t, got.CostSum, costOf("/v1/costs?resolution=P1M&" + costDays).Items[0].CostSum, "the sub-meter is left out")
	require.Equal(t, "9.80", costOf(shop+"/costs?tariffId="+cheap+"&"+costDays).Total)
	require.Equal(t, "0.6712", costOf(shop+"/costs?from=2026-10-24&to=2026-10-27").Coverage)
	c.Get(shop + "/costs?from=soon&to=2026-10-27").Want(422)
	c.Get(shop + "/costs?currency=XYZ&" + costDays).Want(422)

	user := h.SignIn(h.A.Admin)
	const export = "/costs/export?first=2026-10-24&last=2026-10-25"
	require.Contains(t, user.Get(export).Want(200).Body, "total,EUR,98,0,26.50,5.30,31.80,1\n")
	book, err := excelize.OpenReader(bytes.NewBufferString(user.Get(export + "&format=xlsx").Want(200).Body))
	require.NoError(t, err)
	total, err := book.GetCellValue("Costs", "G4")
	require.NoError(t, err)
	require.Equal(t, "31.8", decimal.RequireFromString(total).String())
	compared := user.Get(export + "&tariffId=" + cheap).Want(200).Body
	require.Contains(t, compared, "total with Cheap,coverage with Cheap,difference\n")
	require.Contains(t, compared, "total,EUR,98,0,26.50,5.30,31.80,1,9.80,0.00,9.80,1,-22.00\n")
	book, err = excelize.OpenReader(bytes.NewBufferString(user.Get(export + "&format=xlsx&tariffId=" + cheap).Want(200).Body))
	require.NoError(t, err)
	total, err = book.GetCellValue("Costs", "M4")
	require.NoError(t, err)
	require.Equal(t, "-22", decimal.RequireFromString(total).String())
	user.Get("/costs?first=x&last=y").Want(422)

	stranger := h.API(h.B.Key)
	stranger.Send(http.MethodPut, oven+"/tariffs", `{"tariffs": []}`).Want(404)
	require.Contains(t, c.Get(oven+"/tariffs").Body, "12.5")
	c.Send(http.MethodDelete, "/v1/tariffs/"+flat, "").Want(409)
	c.Send(http.MethodPut, shop+"/tariffs", `{"tariffs": [{"tariffId": "`+cheap+`"}]}`).Want(200)
	require.Equal(t, "9.80", costOf("/v1/costs?"+costDays).Total)
}

func TestTariffFromWorkbookIsConvertedAndEnded(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c, user := h.API(h.A.Key), h.SignIn(h.A.Admin)
	shop := steadyMeter(t, h, "shop", "2026-10-24", "2026-10-25")
	postTariff(c, flatTariff)
	postTariff(c, `{"name": "Cheap", "kind": "supply", "currency": "EUR", "validFrom": "2026-01-01", "price": "0.1"}`)

	const imports = "/v1/tariffs/assignments/import"
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]string{"Meter", "Tariff", "From", "kW"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A2", &[]any{"shop", "Alpha flat", time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC), 12.5}))
	file, err := book.WriteToBuffer()
	require.NoError(t, err)
	c.Upload(imports, file.Bytes()).Want(200)
	require.Regexp(t, `"12.5".*"2026-10-01"`, c.Get(shop+"/tariffs").Body)
	require.Contains(t, c.Upload(imports, []byte("meter,tariff,kW\nshop,Cheap,\nshop,,3\n")).Want(409).Body, "changed: row 2: the meter")

	// 15.60 EUR at 24, and 16.20 EUR at 25.
	_, err = h.DB.ExecContext(t.Context(), `
		INSERT INTO price_series VALUES (?0, ?1, 'eur-czk', '', '', 'Europe/Prague', '', 'CZK', 'EUR', '', '', false);
		INSERT INTO prices VALUES (?0, '2026-10-24 00:00+02', '2026-10-25 00:00+02', 24, false), (?0, '2026-10-25 00:00+02', '2026-10-26 00:00+01', 25, false)`,
		postgres.NewID(), h.A.ID)
	require.NoError(t, err)
	const costs = "/costs?first=2026-10-24&last=2026-10-25"
	require.Equal(t, "779.40", hub.JSON[api.Cost](c.Get(shop+"/costs?currency=czk&"+costDays).Want(200)).Total)
	require.Contains(t, user.Get(costs+"&currency=CZK").Want(200).Body, "779.40 CZK")

	terms := shop[len("/v1"):] + "/tariffs"
	assignment := user.Get(terms).Want(200).Page().Find(`[name="assignment"]`).AttrOr("value", "")
	user.Form(terms+"/end", "assignment", assignment, "lastDay", "2026-10-24")
	ended := hub.JSON[api.Cost](c.Get(shop + "/costs?" + costDays).Want(200))
	require.Equal(t, "15.60 0.4897", ended.Total+" "+ended.Coverage)
	require.Equal(t, []api.CostGap{{Kind: "supply", Missing: "supply tariff", First: "2026-10-25", Last: "2026-10-25", Meters: 1, Names: []string{"shop"}}}, ended.Gaps)
	require.Contains(t, user.Get(costs).Want(200).Body, "No supply tariff on 2026-10-25: shop.")
}

func TestCostsInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Installation().Connect(market.OTEElectricity, "OTE", week)
	today := calendar.DateOf(h.Now().In(prague))
	steadyMeter(t, h, "shop", today.AddDays(-7), today.AddDays(-1))
	c := h.API(h.A.Key)
	postTariff(c, flatTariff)
	postTariff(c, `{"name": "Spot", "kind": "supply", "currency": "EUR", "validFrom": "2026-01-01", "series": "cz-electricity", "unit": "MWh", "price": "15"}`)
	h.Settle()
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)

	b.Click("Tariffs")
	b.Click("Add a tariff")
	b.Select("Kind", "Grid")
	for label, value := range map[string]string{
		"Name": "Network", "First day": "2026-01-01", "Currency": "eur", "Price": "0,05", "Per month": "1,234",
		"Window 2 days": "Mon - Fri", "Window 2 from": "8:00", "Window 2 to": "20:00", "Window 2 price": "0.08",
	} {
		b.Fill(label, value)
	}
	b.Click("Save tariff")
	b.WaitText("Correct the marked fields")
	b.Audit("tariff-form")
	b.Fill("Per month", "1.234")
	b.Click("Save tariff")
	b.Click("Network")
	require.Equal(t, "mon tue wed thu fri", b.Attr(`[name="windows[0].days"]`, "value"))
	require.Equal(t, "1.234", b.Attr(`[name="perMonth"]`, "value"))
	b.Click("Assign by filter")
	b.Click("Assign")
	b.WaitText("Meters that matched: 1")

	b.Click("Meters")
	b.Click("shop")
	b.Click("Tariffs and values")
	b.Fill("Capacity in kW", "12,5")
	b.Click("Save values")
	b.Select("Tariff", "Spot (supply)")
	b.Click("Assign")
	b.Audit("meter-tariffs")
	b.Click("Show costs")
	b.Click("7 days")
	b.Select("Compare with", "Alpha flat (supply)")
	b.Click("Show")
	b.WaitText("The same consumption under another tariff")
	b.WaitText("Average price paid")
	b.WaitFor(`busbar-chart[data-points="7"]`)
	b.Audit("costs")
	b.Click("Monthly report")
	b.WaitText("The total is incomplete")
	b.Audit("cost-report")
}
