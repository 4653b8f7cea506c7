package admin

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/views/kit"
)

// mostHoursDrawn is how many hours a chart shows one by one.
const mostHoursDrawn = 63 * 24

// chart answers the cost by day or, with of=hours, the consumption over the market's prices.
func (p costPages) chart(r *request) error {
	v, err := p.view(r)
	if err != nil {
		return err
	}
	zoomed, err := web.Range(r.QueryParam("from"), r.QueryParam("to"), v.Zone)
	if err != nil {
		return err
	}
	if !zoomed.From.IsZero() && !zoomed.Empty() {
		v.First, v.Last = calendar.DateOf(zoomed.From.In(v.Zone)), calendar.DateOf(zoomed.To.Add(-time.Second).In(v.Zone))
	}
	c, err := p.calculate(r, v)
	if err != nil {
		return err
	}
	span, chart := v.First.Through(v.Last, v.Zone), dailyCosts(c, v.Zone)
	if r.QueryParam("of") == "hours" {
		span, chart = c.Span, useOverPrices(c)
	}
	chart.TimeZone, chart.From, chart.To = v.Zone.String(), span.From.Unix(), span.To.Unix()
	return r.JSON(http.StatusOK, chart)
}

func dailyCosts(c cost.Cost, zone *time.Location) kit.ChartData {
	days := kit.ChartSeries{Label: "Cost with VAT", Unit: c.Currency, Style: kit.ChartArea, Total: cost.Cents(c.Total()).StringFixed(2)}
	for _, d := range c.Days {
		if d.Covered > 0 || !d.Total().IsZero() {
			span := d.Date.Through(d.Date, zone)
			days.Points = append(days.Points, kit.ChartPoint{Start: span.From.Unix(), End: span.To.Unix(), Value: cost.Cents(d.Total()).StringFixed(2)})
		}
	}
	return kit.ChartData{Resolution: "per day", Series: []kit.ChartSeries{days}}
}

func useOverPrices(c cost.Cost) kit.ChartData {
	step, resolution := 1, "per hour"
	if len(c.Hours) > mostHoursDrawn {
		step, resolution = 24, "per 24 hours, with the mean price"
	}
	use := kit.ChartSeries{Label: "Consumption", Unit: "kWh", Style: kit.ChartArea, Total: c.Energy.Round(3).String()}
	market := kit.ChartSeries{Label: "Market price", Unit: c.Currency + "/MWh", Style: kit.ChartLine}
	at := 0
	for hours := range slices.Chunk(c.Hours, step) {
		start, end := c.HourStart(at).Unix(), c.HourStart(at+len(hours)).Unix()
		at += len(hours)
		var energy, prices, priced float64
		for _, hour := range hours {
			if energy += hour.Energy; hour.HasMarketPrice {
				prices, priced = prices+hour.MarketPrice, priced+1
			}
		}
		if slices.ContainsFunc(hours, func(h cost.Hour) bool { return h.Measured }) {
			use.Points = append(use.Points, kit.ChartPoint{Start: start, End: end, Value: strconv.FormatFloat(energy, 'f', 3, 64)})
		}
		if priced > 0 {
			market.Points = append(market.Points, kit.ChartPoint{Start: start, End: end, Value: strconv.FormatFloat(1000*prices/priced, 'f', 2, 64)})
		}
	}
	if market.Points == nil {
		return kit.ChartData{Resolution: resolution, Series: []kit.ChartSeries{use}}
	}
	return kit.ChartData{Resolution: resolution, Series: []kit.ChartSeries{use, market}}
}
