package admin

import (
	"net/http"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// readingsChart answers a meter's chart: all its readings, or those of the range that the user zoomed to.
func readingsChart(r *request, meters *meter.Service) error {
	m, err := meters.Get(r.ctx, r.tenant, r.id())
	if err != nil {
		return err
	}
	span, err := web.Range(r.QueryParam("from"), r.QueryParam("to"), m.Location())
	if err != nil {
		return err
	}
	if span.From.IsZero() || span.To.IsZero() {
		span.From, span.To = m.FirstStart, m.LastEnd
	}
	resolution := meter.ChartResolution(span.From, span.To)
	readings, err := meters.Readings(r.ctx, r.tenant, m.ID, meter.Query{From: span.From, To: span.To, Resolution: resolution}, postgres.Paging{Limit: meter.MaxLimit})
	if err != nil {
		return err
	}

	chart := kit.ChartData{TimeZone: m.TimeZone, From: span.From.Unix(), To: span.To.Unix(), Series: []kit.ChartSeries{}}
	var totals []decimal.Decimal
	var shown []string
	for _, reading := range readings.Items {
		label, unit := page.SeriesLabel(reading.Quantity, reading.Direction), reading.Quantity.Unit()
		i := slices.IndexFunc(chart.Series, func(s kit.ChartSeries) bool { return s.Label == label && s.Unit == unit })
		if i < 0 {
			i = len(chart.Series)
			chart.Series, totals = append(chart.Series, kit.ChartSeries{Label: label, Unit: unit, Style: kit.ChartArea}), append(totals, decimal.Zero)
		}
		chart.Series[i].Points = append(chart.Series[i].Points, kit.ChartPoint{Start: reading.Start.Unix(), End: reading.End.Unix(), Value: reading.Value.String()})
		totals[i] = totals[i].Add(reading.Value)
		if per := page.Per(reading.Resolution); !slices.Contains(shown, per) { // readings coarser than asked for keep their length
			shown = append(shown, per)
		}
	}
	for i, total := range totals {
		chart.Series[i].Total = total.Round(3).String()
	}
	chart.Resolution = strings.Join(shown, " and ")
	return r.JSON(http.StatusOK, chart)
}
