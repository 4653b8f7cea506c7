package admin

import (
	"cmp"
	"encoding/csv"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

const (
	tableRows = 48
	// chartPoints is the most intervals shorter than a quarter hour that are shown as they are.
	chartPoints = 8000
	// shortestMonth tells monthly values from others.
	shortestMonth = 27 * 24 * time.Hour
)

type pricePages struct {
	prices *price.Service
	now    func() time.Time
}

// Prices registers the pages of price series.
func (s *Site) Prices(prices *price.Service, now func() time.Time) {
	p := pricePages{prices, now}
	s.route(readers, "GET /prices", p.show)
	s.route(readers, "GET /prices/chart", p.chart)
	s.route(readers, "GET /prices/export", p.export)
}

// selection is what a price page's query asks for.
type selection struct {
	all, chosen []price.Series // chosen is the series and then what it is compared with
	span        calendar.Span
	currency    string
}

func (p pricePages) selection(r *request) (s selection, err error) {
	if s.all, err = p.prices.List(r.ctx, r.tenant); err != nil {
		return s, err
	}
	if len(s.all) == 0 {
		return s, fault.New(fault.NotFound, "there are no prices yet")
	}
	for _, key := range slices.Compact(append([]string{cmp.Or(r.QueryParam("series"), s.all[0].Key)}, r.QueryParams()["compare"]...)) {
		if key == "" || len(s.chosen) == 6 {
			continue
		}
		series, err := price.Find(s.all, key)
		if err != nil {
			return s, err
		}
		s.chosen = append(s.chosen, series)
	}
	last := r.QueryParam("last")
	if day := calendar.Date(last); day.Valid() {
		last = string(min(day, "9999-12-30").AddDays(1))
	}
	// The chart sends from and to when the user zooms.
	span, err := web.Range(cmp.Or(r.QueryParam("from"), r.QueryParam("first")), cmp.Or(r.QueryParam("to"), last), s.chosen[0].Days().Zone)
	if err == nil && span == (calendar.Span{}) && s.chosen[0].FromFiles {
		span, err = p.newest(r, s.chosen[0])
	}
	s.span, s.currency = p.prices.Complete(s.chosen[0], span), r.QueryParam("currency")
	return s, err
}

// newest returns the last day that a series has, or the last year of a monthly one.
func (p pricePages) newest(r *request, series price.Series) (calendar.Span, error) {
	extent, err := p.prices.Extent(r.ctx, series)
	if err != nil {
		return extent, err
	}
	step, err := p.prices.Interval(r.ctx, series)
	zone := series.Days().Zone
	last := calendar.DateOf(extent.To.Add(-time.Second).In(zone))
	first := last
	if step >= shortestMonth {
		first = last.AddDays(1).Add(calendar.Period{Years: -1})
	}
	return first.Through(last, zone), err
}

// query asks for one of the chosen series, in the chosen currency if it has a rate to that.
func (s selection) query(series price.Series, resolution meter.Resolution) price.Query {
	q := price.Query{Span: s.span, Resolution: resolution}
	if slices.Contains(series.Currencies(s.all), s.currency) {
		q.Currency = s.currency
	}
	return q
}

// read returns the prices as the source gave them, or means where those would be too many to show.
func (p pricePages) read(r *request, s selection, series price.Series) (price.Prices, meter.Resolution, error) {
	resolution := price.Native
	step, err := p.prices.Interval(r.ctx, series)
	if err != nil {
		return price.Prices{}, resolution, err
	}
	switch length := s.span.To.Sub(s.span.From); {
	case step >= shortestMonth:
	case length > 1500*24*time.Hour:
		resolution = meter.P1M
	case length > 62*24*time.Hour:
		resolution = meter.P1D
	case step > 0 && length/step > chartPoints:
		resolution = meter.PT15M
	}
	q := s.query(series, resolution)
	q.Touching = true
	prices, err := p.prices.Prices(r.ctx, r.tenant, series, q)
	return prices, resolution, err
}

func (p pricePages) show(r *request) error {
	s, err := p.selection(r)
	if len(s.all) == 0 && fault.KindOf(err) == fault.NotFound {
		return r.show(page.NoPrices())
	} else if err != nil {
		return err
	}
	series := s.chosen[0]
	v := page.PricesView{All: s.all, Compared: s.chosen[1:], Now: p.now()}
	if v.Prices, v.Resolution, err = p.read(r, s, series); err != nil {
		return err
	}
	corrections, err := p.prices.Corrections(r.ctx, series, s.span, postgres.Paging{Limit: 8})
	if err != nil {
		return err
	}
	v.Corrections = corrections.Items
	extent, err := p.prices.Extent(r.ctx, series)
	if err != nil {
		return err
	}

	zone := series.Days().Zone
	day := func(t time.Time) calendar.Date { return calendar.DateOf(t.In(zone)) }
	first, last, today := day(s.span.From), day(s.span.To.Add(-time.Second)), day(v.Now)
	v.Query = url.Values{"series": {series.Key}, "currency": {v.Currency}, "first": {string(first)}, "last": {string(last)}}
	for _, other := range v.Compared {
		v.Query.Add("compare", other.Key)
	}
	v.Filter = kit.Form{Values: v.Query}
	for _, tab := range []struct {
		label       string
		first, last calendar.Date
	}{
		{"Today and tomorrow", today, today.AddDays(1)}, {"7 days", today.AddDays(-6), today}, {"30 days", today.AddDays(-29), today},
		{"Year", today.AddDays(-364), today}, {"All", day(cmp.Or(extent.From, v.Now)), today.AddDays(1)},
	} {
		query := maps.Clone(v.Query)
		query["first"], query["last"] = []string{string(tab.first)}, []string{string(tab.last)}
		v.Ranges = append(v.Ranges, kit.NavItem{Label: tab.label, Href: "/prices?" + query.Encode(), Current: tab.first == first && tab.last == last})
	}

	skip, _ := strconv.Atoi(r.QueryParam("after")) // 0 for the first page
	skip = min(max(skip, 0), len(v.Items))
	v.Table, v.Pager = v.Items[skip:], r.pager("")
	if len(v.Table) > tableRows {
		v.Table, v.Pager = v.Table[:tableRows], r.pager(strconv.Itoa(skip+tableRows))
	}
	return r.show(page.Prices(v))
}

func (p pricePages) chart(r *request) error {
	s, err := p.selection(r)
	if err != nil {
		return err
	}
	chart := kit.ChartData{TimeZone: s.chosen[0].TimeZone, From: s.span.From.Unix(), To: s.span.To.Unix(), Now: p.now().Unix()}
	for _, series := range s.chosen {
		prices, resolution, err := p.read(r, s, series)
		if err != nil {
			return err
		}
		if chart.Resolution = "mean " + page.Per(resolution); resolution == price.Native {
			chart.Resolution = "as published"
		} else if series.Unit == price.State {
			chart.Resolution = "prevailing state " + page.Per(resolution)
		}
		line := kit.ChartSeries{Label: series.Name, Unit: prices.Unit(), Style: kit.ChartLine, Points: make([]kit.ChartPoint, len(prices.Items))}
		if len(s.chosen) == 1 && !series.IsRate() {
			line.Style = kit.ChartArea
		}
		for i, item := range prices.Items {
			line.Points[i] = kit.ChartPoint{Start: item.From.Unix(), End: item.To.Unix(), Value: item.Value.String()}
		}
		chart.Series = append(chart.Series, line)
	}
	return r.JSON(http.StatusOK, chart)
}

// export streams the prices as the source gave them.
func (p pricePages) export(r *request) error {
	s, err := p.selection(r)
	if err != nil {
		return err
	}
	r.Response().Header().Set("Content-Type", "text/csv; charset=utf-8")
	r.Response().Header().Set("Content-Disposition", `attachment; filename="`+s.chosen[0].Key+`.csv"`)
	out := csv.NewWriter(r.Response())
	_ = out.Write([]string{"series", "start", "end", "price", "unit", "provisional"}) // Error reports it
	for _, series := range s.chosen {
		zone := series.Days().Zone
		for paging, more := (postgres.Paging{Limit: 20_000}), true; more; more = paging.After != "" {
			var prices price.Prices
			if prices, paging.After, err = p.prices.Page(r.ctx, r.tenant, series, s.query(series, price.Native), paging); err != nil {
				return err
			}
			for _, item := range prices.Items {
				_ = out.Write([]string{
					series.Key, item.From.In(zone).Format(time.RFC3339), item.To.In(zone).Format(time.RFC3339),
					item.Value.String(), web.Cell(prices.Unit()), strconv.FormatBool(item.Provisional),
				})
			}
		}
	}
	out.Flush()
	return out.Error()
}
