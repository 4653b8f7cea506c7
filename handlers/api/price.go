package api

import (
	"context"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// PriceSeries is the prices of one market.
type PriceSeries struct {
	Key        string   `json:"key"`
	Name       string   `json:"name"`
	TimeZone   string   `json:"timeZone"`
	Unit       string   `json:"unit"`
	Currencies []string `json:"currencies" doc:"Those that it can be read in; its own is the first"`
	Shared     bool     `json:"shared"`
	Terms      string   `json:"terms"`
}

// Price is the price of one interval.
type Price struct {
	Start            time.Time        `json:"start"`
	End              time.Time        `json:"end"`
	Price            string           `json:"price"`
	Currency         string           `json:"currency"`
	Unit             string           `json:"unit" example:"EUR/MWh"`
	NativeResolution meter.Resolution `json:"nativeResolution" doc:"The resolution at which the source gave it"`
	Provisional      bool             `json:"provisional" doc:"The price, or its exchange rate, may still change"`
	Partial          bool             `json:"partial,omitempty" doc:"A mean over an interval of which some part has no price"`
}

// PriceList is one page of prices.
type PriceList struct {
	List[Price]
	Unpriced []calendar.Span `json:"unpriced" doc:"Time for which the source will never have a price"`
}

// PriceCorrection is a price that a later one replaced.
type PriceCorrection struct {
	Start          time.Time `json:"start"`
	End            time.Time `json:"end"`
	Was            string    `json:"was"`
	Became         string    `json:"became"`
	WasProvisional bool      `json:"wasProvisional"`
	Time           time.Time `json:"time"`
}

// PriceRange selects a series and some of its time.
type PriceRange struct {
	Series string `query:"series" default:"cz-electricity"`
	From   string `query:"from" doc:"An instant, or a date in the series' zone. Default: today"`
	To     string `query:"to" doc:"Default: the end of tomorrow"`
}

// Prices registers the routes of price series.
func (a *API) Prices(prices *price.Service) {
	const tag = "Prices"
	find := func(ctx context.Context, t tenant.ID, in PriceRange) (series price.Series, span calendar.Span, err error) {
		all, err := prices.List(ctx, t)
		if err == nil {
			series, err = price.Find(all, in.Series)
		}
		if err == nil {
			span, err = web.Range(in.From, in.To, series.Days().Zone)
		}
		return series, prices.Complete(series, span), err
	}

	route(a, tag, "GET /price-series", "List price series", func(ctx context.Context, t tenant.ID, in *Paging) (List[PriceSeries], error) {
		all, err := prices.List(ctx, t)
		if err != nil {
			return List[PriceSeries]{}, err
		}
		return slice(all, *in, func(s price.Series) string { return s.Key }, func(s price.Series) PriceSeries {
			return PriceSeries{s.Key, s.Name, s.TimeZone, s.UnitIn(s.Currency), s.Currencies(all), s.Shared(), strings.TrimSpace(s.Terms + " " + s.Note)}
		})
	})

	route(a, tag, "GET /energy-prices", "List prices", func(ctx context.Context, t tenant.ID, in *struct {
		PriceRange
		LongPaging
		Resolution string `query:"resolution" default:"PT15M" doc:"PT15M, PT30M, PT1H, P1D, P1M or native. Finer values are averaged by time; of states, the one that held longest stands"`
		Currency   string `query:"currency" doc:"Default: the series' own"`
	}) (PriceList, error) {
		series, span, err := find(ctx, t, in.PriceRange)
		if err != nil {
			return PriceList{}, err
		}
		query := price.Query{Span: span, Resolution: meter.Resolution(strings.Replace(in.Resolution, "PT60M", "PT1H", 1)), Currency: in.Currency}
		found, next, err := prices.Page(ctx, t, series, query, postgres.Paging(in.LongPaging))
		unit := found.Unit()
		items := list(postgres.Page[price.Price]{Items: found.Items, Next: next}, func(p price.Price) Price {
			return Price{p.From, p.To, p.Value.String(), found.Currency, unit, p.Native, p.Provisional, p.Partial}
		})
		return PriceList{items, append([]calendar.Span{}, found.Unpriced...)}, err
	})

	route(a, tag, "GET /energy-prices/corrections", "List price corrections", func(ctx context.Context, t tenant.ID, in *struct {
		PriceRange
		Paging
	}) (List[PriceCorrection], error) {
		series, span, err := find(ctx, t, in.PriceRange)
		if err != nil {
			return List[PriceCorrection]{}, err
		}
		page, err := prices.Corrections(ctx, series, span, postgres.Paging(in.Paging))
		return list(page, func(c price.Correction) PriceCorrection {
			return PriceCorrection{c.StartsAt, c.EndsAt, c.OldValue.String(), c.NewValue.String(), c.WasProvisional, c.At}
		}), err
	})
}
