package cost

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Months adds up the days of each month. A month's Date is its first day in the cost.
func (c Cost) Months() (months []Day) {
	for _, d := range c.Days {
		if last := len(months) - 1; last >= 0 && months[last].Date[:7] == d.Date[:7] {
			months[last].Sum = months[last].Plus(d.Sum)
		} else {
			months = append(months, d)
		}
	}
	return months
}

// HourStart returns when one of Hours begins.
func (c Cost) HourStart(i int) time.Time { return c.Span.From.Add(time.Duration(i) * time.Hour) }

// Dearest returns the places in Hours of the n that cost most, the dearest first.
func (c Cost) Dearest(n int) (places []int) {
	for i, hour := range c.Hours {
		if hour.Cost > 0 && (len(places) < n || hour.Cost > c.Hours[places[n-1]].Cost) {
			places = append(places, i)
			slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(c.Hours[b].Cost, c.Hours[a].Cost) })
			places = places[:min(n, len(places))]
		}
	}
	return places
}

// Spreading says how readings longer than a quarter hour were priced. It is empty if there were none.
func (c Cost) Spreading() string {
	longest := fmt.Sprintf("%.0f minutes", c.Spread.Minutes())
	switch {
	case c.Spread == 0:
		return ""
	case c.Spread >= 48*time.Hour:
		longest = fmt.Sprintf("%.0f days", c.Spread.Hours()/24)
	case c.Spread >= 2*time.Hour:
		longest = fmt.Sprintf("%.0f hours", c.Spread.Hours())
	}
	return "Readings of up to " + longest + " were spread evenly over their quarter hours."
}
