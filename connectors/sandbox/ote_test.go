package sandbox_test

import (
	"encoding/xml"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	oteNamespace = "http://www.ote-cr.cz/schema/service/public"
	byQuarter    = "<PeriodResolution>PT15M</PeriodResolution>"
)

func inPrague(text string) time.Time {
	t, err := time.ParseInLocation("2006-01-02 15:04", text, calendar.ZoneOrUTC("Europe/Prague"))
	if err != nil {
		panic(err)
	}
	return t
}

func (w *world) setClock(text string) { w.elapsed.Store(int64(inPrague(text).Sub(start))) }

func euros(cents int) float64 { return float64(cents) / 100 }

type oteItem struct {
	Date, PeriodInterval  string
	Price, IndexOte       *float64
	HourlyPrice           float64
	Emerg, EmergencyState int
}

func envelope(operation, from, to, more string) string {
	return fmt.Sprintf(`<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><%s xmlns=%q>`+
		`<StartDate>%s</StartDate><EndDate>%s</EndDate>%s</%[1]s></s:Body></s:Envelope>`, operation, oteNamespace, from, to, more)
}

func (w *world) soap(contentType, operation, body string) reply {
	req := w.request(http.MethodPost, "/"+market.OTEElectricity+"/api", contentType, body)
	req.Header.Set("SOAPAction", `"`+oteNamespace+"/"+operation+`"`)
	return w.send(req)
}

func (w *world) ote(operation, from, to, more string) []oteItem {
	got := w.soap("text/xml; charset=utf-8", operation, envelope(operation, from, to, more))
	require.Equal(w.t, http.StatusOK, got.status, got.body)
	var document struct {
		Body struct {
			Response struct {
				Items []oteItem `xml:"Result>Item"`
			} `xml:",any"`
		}
	}
	require.NoError(w.t, xml.Unmarshal([]byte(got.body), &document))
	return document.Body.Response.Items
}

func (w *world) quarters(date string) []oteItem {
	return w.ote("GetDamPricePeriodE", date, date, byQuarter)
}

func TestOTEIsStrict(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	const operation = "GetDamPricePeriodE"
	good := envelope(operation, "2026-02-01", "2026-02-28", byQuarter)
	require.Equal(t, http.StatusOK, w.soap("text/xml", operation, good).status)
	require.Equal(t, http.StatusUnsupportedMediaType, w.soap("application/soap+xml", operation, good).status)
	require.Contains(t, w.soap("text/xml", "GetDamPriceE", good).body, "SOAPAction must be")
	for want, body := range map[string]string{
		"not a SOAP 1.1 envelope":   good[:100],
		"in the namespace":          strings.Replace(good, "service/public", "service", 1),
		"}PeriodResolution; expect": envelope(operation, "2026-02-01", "2026-02-01", "<EndPeriod>4</EndPeriod>"+byQuarter),
		"PT15M or PT60M":            envelope(operation, "2026-02-01", "2026-02-01", ""),
		"YYYY-MM-DD":                envelope(operation, "1.2.2026", "2026-02-01", byQuarter),
		"is 1 month(s)":             envelope(operation, "2026-02-01", "2026-03-01", byQuarter),
	} {
		got := w.soap("text/xml", operation, body)
		require.Equal(t, http.StatusInternalServerError, got.status, want)
		require.Contains(t, got.body, want)
	}
	w.Market.SOAPFault(true)
	require.Contains(t, w.soap("text/xml", operation, good).body, "<faultcode>soap:Server")
}

func TestOTEElectricity(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	long := w.quarters("2025-10-26")
	require.Len(t, long, 100)
	for index, label := range map[int]string{8: "01:45-02a:00", 12: "02a:45-02b:00", 17: "03:00-03:15", 100: "23:45-24:00"} {
		require.Equal(t, label, long[index-1].PeriodInterval)
	}
	for i, item := range long {
		require.Equal(t, euros(market.Electricity("CZ", inPrague("2025-10-26 00:00").Add(time.Duration(i)*15*time.Minute))), *item.Price)
		hour := long[i/4*4:]
		require.InDelta(t, (*hour[0].Price+*hour[1].Price+*hour[2].Price+*hour[3].Price)/4, item.HourlyPrice, 0.0051)
	}
	require.Len(t, w.quarters("2026-03-29"), 92)
	require.Len(t, w.ote("GetDamPricePeriodE", "2025-09-30", "2025-10-02", byQuarter), 2*96)
	require.Len(t, w.ote("GetDamPriceE", "2025-09-30", "2025-10-02", ""), 24)

	blackout := w.ote("GetDamPriceE", "2025-07-04", "2025-07-04", "<InEur>true</InEur>")
	require.Equal(t, oteItem{Date: "2025-07-04", Emerg: 1}, blackout[12])
	rate, _ := market.EuroRate(inPrague("2025-07-04 00:00"))
	require.InDelta(t, *blackout[11].Price*float64(rate)/1000, *w.ote("GetDamPriceE", "2025-07-04", "2025-07-04", "")[11].Price, 0.0051)

	w.setClock("2026-11-10 13:04")
	require.Empty(t, w.quarters("2026-11-11"))
	w.advance(time.Minute)
	require.Len(t, w.quarters("2026-11-11"), 96)
}

func TestOTEGasMovesUntilTradingEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	seen := map[float64]bool{}
	var item oteItem
	for i, clock := range []string{"2026-11-09 08:59", "2026-11-09 09:00", "2026-11-11 04:59", "2026-11-11 05:00"} {
		w.setClock(clock)
		item = w.ote("GetImPriceG", "2026-11-10", "2026-11-10", "")[0]
		require.Equal(t, i == 0, *item.Price == 0, clock)
		require.Equal(t, i == 3, item.IndexOte != nil, clock)
		seen[*item.Price] = true
	}
	require.Len(t, seen, 4)
	require.Equal(t, euros(market.Gas(start)), *item.Price)
}

func TestEveryMonthHasAFewNegativePrices(t *testing.T) {
	t.Parallel()
	for month := inPrague("2024-01-01 00:00"); month.Year() < 2029; month = month.AddDate(0, 1, 0) {
		negative, highest := 0, math.MinInt
		for at, end := month, month.AddDate(0, 1, 0); at.Before(end); at = at.Add(15 * time.Minute) {
			cents := market.Electricity("CZ", at)
			if highest = max(highest, cents); cents < 0 {
				negative++
			}
		}
		require.True(t, negative >= 4 && negative < 400, "%s has %d", month, negative)
		require.InDelta(t, 180, euros(highest), 80, month)
	}
}

func BenchmarkMonthOfPrices(b *testing.B) {
	w := newWorld(b, "")
	for b.Loop() {
		w.soap("text/xml", "GetDamPricePeriodE", envelope("GetDamPricePeriodE", "2026-01-01", "2026-01-31", byQuarter))
	}
}
