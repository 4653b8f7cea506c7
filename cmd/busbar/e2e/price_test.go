package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

var prague = calendar.ZoneOrUTC("Europe/Prague")

func cents(n int) decimal.Decimal { return decimal.New(int64(n), -2) }

func prices(h *hub.Hub, query string) []api.Price {
	return hub.All[api.Price](h.API(h.B.Key), "/v1/energy-prices?"+query)
}

// requireCurve checks that prices are the sandbox's own, a quarter hour each, without a gap.
func requireCurve(t *testing.T, zone string, count int, got []api.Price) {
	t.Helper()
	require.Len(t, got, count)
	for i, p := range got {
		require.Equal(t, got[0].Start.Add(time.Duration(i)*15*time.Minute), p.Start)
		require.Equal(t, p.Start.Add(15*time.Minute), p.End)
		require.Equal(t, cents(market.Electricity(zone, p.Start)).String(), p.Price, p.Start)
	}
}

func TestCzechElectricityHistory(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Installation().Connect(market.OTEElectricity, "OTE", nil)
	h.Settle()
	require.Contains(t, h.Logs.String(), `msg="market price ingestion run completed" series=cz-electricity records=`)
	require.Zero(t, h.Count("calls WHERE outcome <> 'succeeded'"))
	calls := h.Count("calls")

	viewer := h.SignIn(h.B.Admin)
	for date, quarters := range map[calendar.Date]int{"2026-03-29": 92, "2026-06-15": 96, "2026-10-25": 100, "2025-03-30": 92} {
		span := date.Through(date, prague)
		got := prices(h, "limit=7&from="+string(date)+"&to="+string(date.AddDays(1)))
		requireCurve(t, "CZ", quarters, got)
		native := quarters
		if date < "2025-10-01" {
			native /= 4
			require.Equal(t, meter.PT1H, got[0].NativeResolution)
		}
		require.Equal(t, native, h.Count("prices WHERE starts_at >= ? AND starts_at < ?", span.From, span.To))
		chart := hub.JSON[struct {
			From, To int64
			Series   []struct{ Points [][]json.RawMessage }
		}](viewer.Get("/prices/chart?first=" + string(date) + "&last=" + string(date)).Want(200))
		require.Len(t, chart.Series[0].Points, native)
		require.Equal(t, int64(quarters*900), chart.To-chart.From)

		sum := decimal.Zero
		for _, p := range got {
			sum = sum.Add(decimal.RequireFromString(p.Price))
		}
		daily := prices(h, "resolution=P1D&from="+string(date)+"&to="+string(date.AddDays(1)))
		require.Len(t, daily, 1)
		require.Equal(t, sum.DivRound(decimal.NewFromInt(int64(quarters)), 4).String(), daily[0].Price)
	}
	requireCurve(t, "CZ", 2*96, prices(h, "from=2025-09-30&to=2025-10-02"))
	requireCurve(t, "CZ", 2*96, prices(h, ""))
	require.Len(t, prices(h, "resolution=P1M&limit=5&from=0001-01-01&to=9999-12-31"), 25)

	blackout := hub.JSON[api.PriceList](h.API(h.A.Key).Get("/v1/energy-prices?from=2025-07-04&to=2025-07-05"))
	require.Len(t, blackout.Items, 48)
	require.Equal(t, []calendar.Span{{From: time.Date(2025, 7, 4, 10, 0, 0, 0, time.UTC), To: time.Date(2025, 7, 4, 22, 0, 0, 0, time.UTC)}}, blackout.Unpriced)
	require.True(t, prices(h, "resolution=P1D&from=2025-07-04&to=2025-07-05")[0].Partial)

	export := strings.Split(viewer.Get("/prices/export?first=2026-10-25&last=2026-10-25").Want(200).Body, "\n")
	require.Len(t, export, 102)
	require.Contains(t, export[13], "cz-electricity,2026-10-25T02:00:00+01:00,2026-10-25T02:15:00+01:00,")
	require.Equal(t, calls, h.Count("calls"), "viewing calls no source")

	h.Advance(day)
	require.Equal(t, calls+1, h.Count("calls"), "the blackout is not asked for again")
}

func TestAnOutageIsFilledByTheNextRunAndRepeatsAddNothing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	operator := h.Installation()
	id := operator.Connect(market.OTEElectricity, "OTE", week)
	h.Settle()
	h.Fault(market.OTEElectricity, sandbox.Fault{Mode: sandbox.ServerError})
	for range 3 {
		h.Advance(day)
	}
	require.Empty(t, prices(h, ""))
	require.Contains(t, h.SignIn(h.A.Admin).Get("/").Body, "The provider has an outage")
	require.Contains(t, h.Logs.String(), "market prices have a gap")
	require.Contains(t, h.Logs.String(), `level=ERROR msg="call to an external provider failed after retries were exhausted"`)

	h.Sandbox.ClearFault(market.OTEElectricity)
	h.Advance(5 * time.Minute)
	requireCurve(t, "CZ", 12*96, prices(h, "from=2026-11-03"))
	require.Zero(t, h.Count("connections WHERE failure <> ''"))

	state := func() []int {
		return []int{h.Count("prices"), h.Count("price_corrections"), h.Count("events") + h.Count("pending_events")}
	}
	before := state()
	h.API(operator.Key).Send(http.MethodPost, "/v1/external-connectors/"+id.String()+"/run", "").Want(200)
	h.Settle()
	require.Equal(t, before, state())

	// Twice at once, past the lease that would keep them apart, and into a real hole.
	_, err := h.DB.ExecContext(t.Context(), "DELETE FROM prices WHERE starts_at >= '2026-11-12'")
	require.NoError(t, err)
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			target, err := h.Connections.Open(t.Context(), operator.ID, id)
			if assert.NoError(t, err) {
				_, err = h.Prices.Step(t.Context(), target)
				assert.NoError(t, err)
			}
		})
	}
	runs.Wait()
	require.Equal(t, []int{before[0], 0, before[2] + 1}, state())
}

func TestTomorrowIsAskedForUntilItIsOut(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Installation().Connect(market.OTEElectricity, "OTE", week)
	h.Advance(20 * time.Hour) // noon in Prague
	require.Len(t, prices(h, ""), 96)
	h.Fault(market.OTEElectricity, sandbox.Fault{Mode: sandbox.OutagePage})
	h.Advance(70 * time.Minute)
	require.Len(t, prices(h, ""), 96)
	h.Sandbox.ClearFault(market.OTEElectricity)
	h.Advance(5 * time.Minute)
	requireCurve(t, "CZ", 2*96, prices(h, ""))
}

func TestCorrectionsLeaveARecord(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Installation().Connect(market.OTEElectricity, "OTE", week)
	h.Settle()
	was := prices(h, "")[5]
	h.Sandbox.Market.Correct(was.Start, -1234)
	h.Advance(day)
	require.Equal(t, "-12.34", prices(h, "from=2026-11-10")[5].Price)
	corrections := hub.All[api.PriceCorrection](h.API(h.B.Key), "/v1/energy-prices/corrections?from=2026-11-10")
	require.Len(t, corrections, 1)
	require.Equal(t, api.PriceCorrection{Start: was.Start, End: was.End, Was: was.Price, Became: "-12.34", Time: corrections[0].Time}, corrections[0])
}

func TestGasIsOnePriceForTheGasDay(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Installation().Connect(market.OTEGas, "OTE", connection.Values{"history": "P1M"})
	h.Settle()
	long := prices(h, "series=cz-gas&from=2026-10-24T04:00:00Z&to=2026-10-25T05:00:00Z")
	require.Len(t, long, 100)
	for _, p := range long {
		require.Equal(t, []string{cents(market.Gas(long[0].Start)).String(), "P1D", "false"}, []string{p.Price, string(p.NativeResolution), fmt.Sprint(p.Provisional)})
	}
	const today = "series=cz-gas&from=2026-11-10T12:00:00Z&to=2026-11-10T12:15:00Z"
	require.True(t, prices(h, today)[0].Provisional)
	h.Advance(day)
	final := prices(h, today)[0]
	require.False(t, final.Provisional)
	require.Equal(t, cents(market.Gas(final.Start)).String(), final.Price)
}

func TestKorunaByTheRateOfTheDay(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	operator, month := h.Installation(), connection.Values{"history": "P1M"}
	h.Fault(market.CNB, sandbox.Fault{Mode: sandbox.ServerError})
	operator.Connect(market.OTEElectricity, "OTE", month)
	operator.Connect(market.CNB, "CNB", month)
	h.Settle()
	require.Len(t, prices(h, ""), 2*96, "a missing rate blocks no EUR price")
	require.Empty(t, prices(h, "currency=CZK"))
	h.API(h.A.Key).Get("/v1/energy-prices?currency=USD").Want(422)

	h.Sandbox.ClearFault(market.CNB)
	h.Advance(time.Minute)
	check := func(date, rateOf calendar.Date, provisional bool) {
		t.Helper()
		p := prices(h, "currency=czk&from="+string(date)+"&to="+string(date.AddDays(1)))[0]
		rate, _ := market.EuroRate(rateOf.In(prague))
		want := cents(market.Electricity("CZ", p.Start)).Mul(decimal.New(int64(rate), -3))
		require.Equal(t, api.Price{Start: p.Start, End: p.End, Price: want.String(), Currency: "CZK", Unit: "CZK/MWh", NativeResolution: meter.PT15M, Provisional: provisional}, p)
	}
	check("2026-11-10", "2026-11-10", false)
	check("2026-11-01", "2026-10-30", false) // a Sunday, whose rate is in the month before
	check("2026-10-28", "2026-10-27", false) // a holiday
	check("2026-11-11", "2026-11-10", true)
	h.Advance(day)
	check("2026-11-11", "2026-11-11", false)
}

func TestBadRepliesStoreNothingAndNameTheCause(t *testing.T) {
	t.Parallel()
	fault := func(provider string, mode sandbox.Mode) func(*hub.Hub) {
		return func(h *hub.Hub) { h.Fault(provider, sandbox.Fault{Mode: mode}) }
	}
	wrongDay := func(h *hub.Hub) { h.Sandbox.Market.WrongDay(true) }
	for _, tc := range []struct {
		provider string
		arrange  func(*hub.Hub)
		cause    string
	}{
		{market.OTEElectricity, fault(market.OTEElectricity, sandbox.OutagePage), "Application is not available"},
		{market.OTEElectricity, fault(market.OTEElectricity, sandbox.Empty), "empty"},
		{market.OTEElectricity, func(h *hub.Hub) { h.Sandbox.Market.SOAPFault(true) }, "fault"},
		{market.OTEElectricity, wrongDay, "but 2026-11-03 to 2026-11-11 was asked for"},
		{market.EnergyCharts, fault(market.EnergyCharts, sandbox.OutagePage), "a web page instead of data"},
		{market.EnergyCharts, fault(market.EnergyCharts, sandbox.Empty), "it is empty"},
		{market.EnergyCharts, wrongDay, "it is for 2025-11-0"},
		{market.EnergyCharts, fault(market.EnergyCharts, sandbox.Unauthorized), "refused the credentials"},
	} {
		t.Run(tc.provider+" "+tc.cause, func(t *testing.T) {
			t.Parallel()
			h := hub.New(t)
			tc.arrange(h)
			operator := h.Installation()
			id := operator.Connect(tc.provider, "Market", week)
			h.Settle()
			require.Zero(t, h.Count("prices"))
			client := h.API(operator.Key)
			require.Contains(t, hub.JSON[api.Connector](client.Get("/v1/external-connectors/"+id.String())).Failure, tc.cause)
			require.Contains(t, hub.All[api.Call](client, "/v1/calls?outcome=failed")[0].Cause, tc.cause)
		})
	}
}

func TestATenantsOwnMarket(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client := h.API(h.B.Key)
	client.Send(http.MethodPost, "/v1/external-connectors", `{"provider": "ote-electricity"}`).Want(422)
	client.Send(http.MethodPost, "/v1/external-connectors", `{"provider": "energy-charts", "category": "billing"}`).Want(422)
	c := hub.JSON[api.Connector](client.Send(http.MethodPost, "/v1/external-connectors",
		`{"provider": "entsoe", "category": "MARKET_DATA", "credentials": {"zone": "de-lu", "history": "P1M", "apiKey": "lapsed"}}`).Want(201))
	path := "/v1/external-connectors/" + c.ID.String()
	h.Settle()
	verdict := hub.JSON[api.ConnectorVerdict](client.Send(http.MethodPost, path+"/test", "").Want(200))
	require.False(t, verdict.OK)
	require.Contains(t, verdict.Message, "may be wrong or have expired")
	require.Contains(t, h.SignIn(h.B.Admin).Get("/").Body, "may be wrong or have expired")
	require.Equal(t, 1, hub.JSON[api.Retried](client.Send(http.MethodPost, "/v1/calls/retry", "").Want(200)).Count)
	h.Settle()
	require.Equal(t, 3, h.Count("calls WHERE outcome = 'failed'"))

	client.Send(http.MethodPatch, path, `{"credentials": {"apiKey": "`+market.EntsoeToken+`"}}`).Want(200)
	client.Send(http.MethodPatch, path, `{"name": "Renamed", "credentials": {"apiKey": ""}}`).Want(200)
	h.Settle()
	requireCurve(t, "DE-LU", 18*96+4, prices(h, "series="+c.Series+"&from=2026-10-25"))
	require.Equal(t, "The provider answered with 384 values for 2026-11-08 to 2026-11-11.", hub.JSON[api.ConnectorVerdict](client.Send(http.MethodPost, path+"/test", "")).Message)
	require.Equal(t, c.Series, hub.All[api.Call](client, path+"/logs?outcome=succeeded")[1].Result.Series)
	h.API(h.A.Key).Get("/v1/energy-prices?series=" + c.Series).Want(404)

	client.Send(http.MethodDelete, path, "").Want(200)
	client.Send(http.MethodPost, path+"/run", "").Want(409)
	calls := h.Count("calls")
	h.Advance(2 * day)
	require.Equal(t, calls, h.Count("calls"))

	client.Send(http.MethodPut, "/v1/calls/retention", `{"days": 0}`).Want(422)
	require.NoError(t, h.Connections.Prune(t.Context()))
	require.Equal(t, calls, h.Count("calls"))
	client.Send(http.MethodPut, "/v1/calls/retention", `{"days": 1}`).Want(200)
	require.NoError(t, h.Connections.Prune(t.Context()))
	require.Zero(t, h.Count("calls"))
}

func TestAnUnreadableMonthHoldsUpNoOlderOne(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Fault(market.OTEElectricity, sandbox.Fault{Mode: sandbox.Empty, Times: 1})
	h.Installation().Connect(market.OTEElectricity, "OTE", connection.Values{"history": "P1M"})
	h.Settle()
	require.Empty(t, prices(h, ""))
	require.Len(t, prices(h, "from=2026-10-20&to=2026-10-21"), 96)
	require.Equal(t, 1, h.Count("connections WHERE failure LIKE '%empty%'"))
}
