package page

import (
	"net/url"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/views/kit"
)

// PricesView is one series over some days, with another to compare it to.
type PricesView struct {
	price.Prices
	All         []price.Series
	Compared    []price.Series
	Resolution  meter.Resolution
	Table       []price.Price // one page of Items
	Pager       Pager
	Corrections []price.Correction
	Filter      kit.Form
	Ranges      []kit.NavItem
	Query       url.Values // selects the same prices in the chart and the export
	Now         time.Time
}

// CurrentPrice is a series' price at this moment.
type CurrentPrice struct {
	Series price.Series
	Price  price.Price
	Known  bool
}

func seriesOption(s price.Series) kit.Option { return kit.Option{Value: s.Key, Label: s.Name} }

// amount shows at least two decimals, and never rounds.
func amount(value decimal.Decimal) string {
	if value.Equal(value.Round(2)) {
		return kit.Number(value.StringFixed(2))
	}
	return kit.Number(value.String())
}

// headline rounds a figure for display, keeping the digits that matter in an exchange rate.
func headline(s price.Series, value decimal.Decimal) string {
	if s.IsRate() {
		return amount(value.Round(5))
	}
	if s.Unit == price.State {
		return kit.Number(value.String())
	}
	return amount(value.Round(2))
}

// interval puts a price's time into words, in its series' zone.
func interval(s price.Series, from, to time.Time) string {
	zone := s.Days().Zone
	from, to = from.In(zone), to.In(zone)
	if to.Sub(from) > 12*time.Hour {
		return from.Format("2 Jan 2006, 15:04") + " to " + to.Format("2 Jan, 15:04 MST")
	}
	if to.Sub(from) < time.Minute || from.Second() != 0 {
		return from.Format("2 Jan 2006, 15:04:05 MST") + " to " + to.Format("15:04:05")
	}
	return from.Format("2 Jan 2006, 15:04 MST") + " to " + to.Format("15:04")
}

func (c CurrentPrice) stat() kit.StatView {
	stat := kit.StatView{Label: c.Series.Name, Value: "–", Hint: "no price for this moment", Href: "/prices?series=" + c.Series.Key}
	if c.Known {
		stat.Value, stat.Hint = headline(c.Series, c.Price.Value), c.Series.UnitIn(c.Series.Currency)+" now"
		if c.Price.Provisional {
			stat.Hint += ", provisional"
		}
	}
	return stat
}

// tableTitle says what the table's rows are.
func (v PricesView) tableTitle() string {
	title := "Prices"
	if v.Series.Currency == "" {
		title = "Values"
	}
	if v.Resolution != price.Native {
		title += " " + Per(v.Resolution)
	}
	return title
}

func (v PricesView) stats() (stats []kit.StatView) {
	if now, known := v.At(v.Now); known && v.Resolution.Nominal() <= time.Hour {
		stats = append(stats, kit.StatView{Label: "Now", Value: headline(v.Series, now.Value), Hint: v.Unit() + map[bool]string{true: ", provisional"}[now.Provisional]})
	}
	lowest, highest, average := v.Digest()
	at := func(p price.Price) string { return p.From.In(v.Series.Days().Zone).Format("2 Jan 2006, 15:04 MST") }
	if v.Series.Unit != price.State {
		stats = append(stats, kit.StatView{Label: "Mean", Value: headline(v.Series, average), Hint: v.Unit()})
	}
	return append(stats,
		kit.StatView{Label: "Lowest", Value: headline(v.Series, lowest.Value), Hint: at(lowest)},
		kit.StatView{Label: "Highest", Value: headline(v.Series, highest.Value), Hint: at(highest)})
}

// cheapest returns the cheapest stretches that are still to come or, in a range that is over, of the whole range.
func (v PricesView) cheapest() (stretches []price.Price, ahead bool) {
	if v.Series.Currency == "" {
		return nil, false
	}
	var after time.Time
	if _, ahead = v.At(v.Now); ahead {
		after = v.Now
	}
	for _, hours := range []time.Duration{1, 2, 4, 8} {
		if p, ok := v.Cheapest(hours*time.Hour, after); ok {
			stretches = append(stretches, p)
		}
	}
	return stretches, ahead
}
