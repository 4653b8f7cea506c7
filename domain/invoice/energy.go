package invoice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/calendar"
)

var kWhPlaces = map[string]int32{"wh": -3, "whr": -3, "kwh": 0, "mwh": 3, "gwh": 6}

// quantity is some kWh of one period, and how many lines bill them.
type quantity struct {
	kWh        decimal.Decimal
	start, end calendar.Date
	lines      int
}

// billedEnergy works out the kWh that some lines bill. Periods that follow each other add up.
func billedEnergy(lines []Line) Amount {
	all := quantities(lines)
	if len(all) == 0 {
		return ""
	}
	slices.SortFunc(all, func(a, b *quantity) int { return cmp.Compare(a.start, b.start) })
	var total decimal.Decimal
	for len(all) > 0 {
		n := 1
		// Some suppliers end a period on the day that the next one starts.
		for end := all[0].end; n < len(all) && (all[n].start < end || all[n].start == all[0].start); n++ {
			end = max(end, all[n].end)
		}
		total, all = total.Add(countOnce(all[:n])), all[n:]
	}
	return Amount(total.String())
}

// quantities returns each quantity of a period once. Those against the majority's sign, such as export, are left out.
func quantities(lines []Line) (all []*quantity) {
	var sum decimal.Decimal
	seen := map[string]*quantity{}
	for _, l := range lines {
		places, energy := kWhPlaces[strings.ToLower(strings.Trim(l.Unit, ". "))]
		kWh := l.Quantity.Decimal().Shift(places)
		if !energy || kWh.IsZero() {
			continue
		}
		key := string(l.PeriodStart+l.PeriodEnd) + " " + kWh.String()
		if seen[key] == nil {
			seen[key] = &quantity{kWh: kWh, start: l.PeriodStart, end: cmp.Or(l.PeriodEnd, "9999-12-31")}
			all, sum = append(all, seen[key]), sum.Add(kWh)
		}
		seen[key].lines++
	}
	return slices.DeleteFunc(all, func(q *quantity) bool { return q.kWh.Sign() != sum.Sign() })
}

// countOnce adds up quantities whose periods overlap. The same kWh recur on supply, grid and tax lines, so one that is the sum of
// others stands for them. Beside one that recurs often, a smaller one on a single line is a levy on a part of it.
func countOnce(all []*quantity) decimal.Decimal {
	largest := slices.MaxFunc(all, func(a, b *quantity) int { return a.kWh.Abs().Cmp(b.kWh.Abs()) })
	var others []decimal.Decimal
	for _, q := range all {
		if levy := largest.lines > 2 && q.lines == 1 && q.start >= largest.start && q.end <= largest.end; q != largest && !levy {
			others = append(others, q.kWh)
		}
	}
	rest := decimal.Sum(decimal.Zero, others...)
	if len(others) > 1 && (rest.Mod(largest.kWh).IsZero() || (len(others) <= 12 && someAddUp(others, largest.kWh))) {
		return largest.kWh
	}
	return rest.Add(largest.kWh)
}

// someAddUp reports whether two or more of the quantities add up to the total.
func someAddUp(quantities []decimal.Decimal, total decimal.Decimal) bool {
	var sums []decimal.Decimal
	for _, q := range quantities {
		for _, sum := range sums {
			if sums = append(sums, sum.Add(q)); sum.Add(q).Equal(total) {
				return true
			}
		}
		sums = append(sums, q)
	}
	return false
}
