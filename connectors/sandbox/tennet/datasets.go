package tennet

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// delay is how far balance delta lags behind the clock.
const delay = 135 * time.Second

var (
	amsterdam = calendar.ZoneOrUTC("Europe/Amsterdam")
	firstDay  = time.Date(2018, time.January, 1, 0, 0, 0, 0, amsterdam)
)

// field is one member of a point. An empty value is null.
type field struct{ name, value string }

type dataset struct {
	kind                   string
	step                   time.Duration             // 0 for a month
	longest                func(time.Time) time.Time // nil if it takes no range
	published              func(now time.Time) time.Time
	production, acceptance quota
	units                  []field
	index, suffix, list    string // how it names a point's number, its times and the list of points
	daily                  bool   // Period is an array, with one for each day
	takesUTC               bool
	values                 func(time.Time) []field
}

var (
	priceUnits = []field{{"price_Measurement_Unit_name", "MWh"}, {"currency_Unit_name", "EUR"}}
	powerUnits = []field{{"quantity_Measurement_Unit_name", "MAW"}, {"currency_Unit_name", "EUR"}}

	datasets = map[string]dataset{
		"settlement-prices": {
			kind: "SETTLEMENT_PRICES", step: 15 * time.Minute, longest: after(1, 0), published: midnight, production: quota{1, 5, 25}, acceptance: quota{1, 60, 300},
			units: priceUnits, index: "isp", list: "Points", values: settlement,
		},
		"reconciliation-prices": {
			kind: "RECONCILIATION_PRICES", longest: after(12, 0), published: firstOfMonth, production: quota{1, 60, 300}, acceptance: quota{1, 60, 300},
			units: priceUnits, index: "isp", list: "Points", values: func(t time.Time) []field {
				base := 85 + 20*wave(t, 365*24)
				return []field{{"price", euros(base)}, {"peak_price", euros(base * 1.14)}, {"off_peak_price", euros(base * 0.83)}}
			},
		},
		"reconciliation-prices/isp": {
			kind: "RECONCILIATION_PRICES", step: 15 * time.Minute, longest: after(1, 0), published: firstOfMonth, production: quota{1, 60, 300}, acceptance: quota{1, 60, 300},
			units: priceUnits, index: "isp", suffix: "_loc", list: "Points", daily: true,
			values: func(t time.Time) []field { return []field{{"isp_price", euros(midPrice(t))}} },
		},
		"balance-delta": {
			kind: "BALANCE_DELTA", step: time.Minute, longest: after(0, 1), published: lagging, production: quota{1, 24, 3000}, acceptance: quota{1, 60, 3000},
			units: powerUnits, index: "sequence", list: "Points", values: func(t time.Time) []field { return balance(t, "0.000") },
		},
		"balance-delta-high-res":        highRes(quota{day: 8}, func(t time.Time) time.Time { return t.Add(4 * time.Hour) }),
		"balance-delta-high-res/latest": highRes(quota{second: 1, minute: 10}, nil),
		"frequency-restoration-reserve-activations": {
			kind: "FREQUENCY_RESTORATION_RESERVE_ACTIVATIONS", step: 15 * time.Minute, longest: after(0, 1), published: midnight,
			units: []field{{"quantity_Measurement_Unit_name", "kWh"}}, index: "isp", list: "Points", values: func(t time.Time) []field {
				kWh := int(imbalance(t) * 250)
				return []field{{"aFRR_down", strconv.Itoa(min(kWh, 0))}, {"aFRR_up", strconv.Itoa(max(kWh, 0))}, {"total_volume", strconv.Itoa(kWh)}}
			},
		},
	}
)

func highRes(q quota, longest func(time.Time) time.Time) dataset {
	return dataset{
		kind: "BALANCE_DELTA_HIGH_RES", step: 12 * time.Second, longest: longest, published: lagging, production: q, acceptance: q,
		units: powerUnits, index: "sequence", list: "points", daily: true, takesUTC: true,
		values: func(t time.Time) []field {
			return append(balance(t, ""), field{"power_mari_in", "0.0"}, field{"power_mari_out", "0.0"})
		},
	}
}

func after(months, days int) func(time.Time) time.Time {
	return func(t time.Time) time.Time { return t.AddDate(0, months, days) }
}

func midnight(t time.Time) time.Time {
	return calendar.DateOf(t.In(amsterdam)).In(amsterdam).In(amsterdam)
}

func firstOfMonth(t time.Time) time.Time { return midnight(t).AddDate(0, 0, 1-t.In(amsterdam).Day()) }

func lagging(now time.Time) time.Time { return now.Add(-delay) }

func wave(t time.Time, hours float64) float64 {
	return math.Sin(2 * math.Pi * float64(t.Unix()) / 3600 / hours)
}

func euros(value float64) string { return fmt.Sprintf("%.2f", value) }

func midPrice(t time.Time) float64 { return 80 + 35*wave(t, 12) + 15*wave(t, 161) }

// imbalance is the power that the grid is short of, in MW.
func imbalance(t time.Time) float64 { return 140*wave(t, 3.7) + 90*wave(t, 0.83) + 25*wave(t, 0.11) }

// bids returns the prices of upward and downward regulation, each empty while there is none.
func bids(t time.Time) (up, down string) {
	short := imbalance(t)
	if short > -20 {
		up = euros(midPrice(t) + 20 + short/2)
	}
	if short < 20 {
		down = euros(midPrice(t) - 20 + short/2)
	}
	return up, down
}

// Shortage returns the settlement price for parties that were short in the quarter hour from start, in EUR/MWh.
func Shortage(start time.Time) string {
	up, down := bids(start)
	if up == "" {
		return down
	}
	return up
}

func settlement(t time.Time) []field {
	up, down := bids(t)
	surplus, state, condition := down, "2", "UP_AND_DOWN"
	if up == "" {
		state, condition = "-1", "DOWN"
	} else if down == "" {
		surplus, state, condition = up, "1", "UP"
	}
	return []field{
		{"incident_reserve_up", map[bool]string{true: "YES", false: "NO"}[imbalance(t) > 235]}, {"incident_reserve_down", "NO"},
		{"dispatch_up", up}, {"dispatch_down", down}, {"shortage", Shortage(t)}, {"surplus", surplus}, {"regulation_state", state}, {"regulating_condition", condition},
	}
}

func balance(t time.Time, mfrrda string) (fields []field) {
	for _, source := range []struct {
		name  string
		share float64
	}{{"afrr", 1}, {"igcc", 0.3}, {"picasso", 0.1}} {
		power := math.Round(imbalance(t) * source.share)
		fields = append(fields,
			field{"power_" + source.name + "_in", fmt.Sprintf("%.3f", max(power, 0))}, field{"power_" + source.name + "_out", fmt.Sprintf("%.3f", max(-power, 0))})
	}
	up, down := bids(t)
	return append(fields, field{"power_mfrrda_in", mfrrda}, field{"power_mfrrda_out", mfrrda},
		field{"max_upw_regulation_price", up}, field{"min_downw_regulation_price", down}, field{"mid_price", euros(midPrice(t))})
}

// publication is the points of one reply. Each begins with its start, its end and its number.
type publication struct {
	dataset
	utc    bool
	points [][]field
}

// publication returns the intervals that lie wholly in a span and are published.
func (d dataset) publication(s span, now time.Time) publication {
	p := publication{dataset: d, utc: s.zone == time.UTC}
	layout := "2006-01-02T15:04"
	if p.utc {
		layout = time.RFC3339
	} else if d.step%time.Minute != 0 {
		layout += ":05"
	}
	start, next := s.from.Truncate(d.step), func(t time.Time) time.Time { return t.Add(d.step) }
	if d.step == 0 {
		start, next = firstOfMonth(s.from), after(1, 0)
	}
	for last := calendar.Earliest(s.to, d.published(now)); !next(start).After(last); start = next(start) {
		if start.Before(s.from) || start.Before(firstDay) {
			continue
		}
		number := int(start.Month())
		if d.step > 0 {
			number = int(start.Sub(midnight(start))/d.step) + 1
		}
		p.points = append(p.points, append([]field{
			{"timeInterval_start" + d.suffix, start.In(s.zone).Format(layout)}, {"timeInterval_end" + d.suffix, next(start).In(s.zone).Format(layout)}, {d.index, strconv.Itoa(number)},
		}, d.values(start)...))
	}
	return p
}
