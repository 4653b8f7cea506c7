package api

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// CostQuery are the parameters of a cost.
type CostQuery struct {
	From       string `query:"from" required:"true" doc:"A day of each meter's own calendar, or an instant"`
	To         string `query:"to" required:"true" doc:"Excluded; at most ten years later"`
	Resolution string `query:"resolution" enum:"P1D,P1M" default:"P1D"`
	Currency   string `query:"currency" doc:"That of most of the tariffs if left out"`
	TariffID   string `query:"tariffId" doc:"Prices the same energy under this tariff, in place of those of its kind"`
}

// CostSum is the cost of some time. Each amount is rounded on its own.
type CostSum struct {
	Total    string `json:"total" doc:"With VAT"`
	Net      string `json:"net"`
	VAT      string `json:"vat"`
	Energy   string `json:"energy" doc:"In kWh"`
	Exported string `json:"exported" doc:"In kWh"`
	Coverage string `json:"coverage" doc:"From 0 to 1: the share of the time that has readings, all of a meter's kinds of tariff, and their prices"`
}

// CostItem is a day or a month.
type CostItem struct {
	Date calendar.Date `json:"date" doc:"Its first day"`
	CostSum
}

// CostPart is what one tariff charged.
type CostPart struct {
	TariffID uuid.UUID `json:"tariffId"`
	Name     string    `json:"name"`
	Kind     cost.Kind `json:"kind"`
	Energy   string    `json:"energyCharge"`
	Export   string    `json:"exportCharge" doc:"Negative if it is paid to you"`
	Fees     string    `json:"fees"`
	Capacity string    `json:"capacityCharge"`
	Net      string    `json:"net"`
	VAT      string    `json:"vat"`
	Unpriced bool      `json:"unpriced" doc:"For some time a price, an exchange rate or a capacity is missing"`
}

// CostGap is one thing that some meters lack for a whole cost.
type CostGap cost.Gap

// Cost is what some meters' energy cost.
type Cost struct {
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Currency string    `json:"currency" doc:"Empty if no meter has a tariff"`
	Meters   int       `json:"meters"`
	CostSum
	Provisional bool       `json:"provisional" doc:"A price in it may still change"`
	Spread      string     `json:"spread,omitempty" doc:"How readings longer than a quarter hour were spread"`
	Gaps        []CostGap  `json:"gaps" doc:"What lowers the coverage, other than missing readings"`
	Parts       []CostPart `json:"parts"`
	Items       []CostItem `json:"items"`
}

func inCents(d decimal.Decimal) string { return cost.Cents(d).StringFixed(2) }

func toCostSum(s cost.Sum) CostSum {
	return CostSum{inCents(s.Total()), inCents(s.Net), inCents(s.VAT), s.Energy.Round(3).String(), s.Exported.Round(3).String(), s.Coverage().String()}
}

func toCostPart(p cost.Part) CostPart {
	return CostPart{p.TariffID, p.Name, p.Kind, inCents(p.Energy), inCents(p.Export), inCents(p.Fees), inCents(p.Capacity), inCents(p.Net()), inCents(p.VAT), p.Unpriced}
}

// Costs registers the routes of costs.
func (a *API) Costs(costs *cost.Service) {
	a = a.only(tenantKeys)
	calculate := func(ctx context.Context, t tenant.ID, meterID uuid.UUID, in *CostQuery) (Cost, error) {
		c, err := costs.Calculate(ctx, t, cost.Query{MeterID: meterID, From: web.CostBound(in.From), To: web.CostBound(in.To), Currency: in.Currency, Instead: web.ID(in.TariffID)})
		items := c.Days
		if in.Resolution == "P1M" {
			items = c.Months()
		}
		return Cost{
			c.Span.From.UTC(), c.Span.To.UTC(), c.Currency, c.Meters, toCostSum(c.Sum), c.Provisional, c.Spreading(),
			each(c.Gaps, func(g cost.Gap) CostGap { return CostGap(g) }), each(c.Parts, toCostPart), each(items, func(d cost.Day) CostItem { return CostItem{d.Date, toCostSum(d.Sum)} }),
		}, err
	}
	route(a, costTag, "GET /costs", "Get the cost of all meters", func(ctx context.Context, t tenant.ID, in *CostQuery) (Cost, error) {
		return calculate(ctx, t, uuid.Nil, in)
	})
	route(a, costTag, "GET /meters/{id}/costs", "Get the cost of a meter", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		CostQuery
	}) (Cost, error) {
		return calculate(ctx, t, in.id(), &in.CostQuery)
	})
}
