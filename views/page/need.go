package page

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// describeData puts what a need asks for into words, such as "Electricity, per 15 minutes to per day".
func describeData(n permission.NeedSpec) string {
	if n.Type == permission.AccountData {
		return "Accounting point data"
	}
	text := n.EnergyType.Label() + ", " + Per(n.MinGranularity)
	if n.MaxGranularity != n.MinGranularity {
		text += " to " + Per(n.MaxGranularity)
	}
	return text
}

// describeDuration puts a need's days into words, such as "3 months back to the day of the request".
func describeDuration(d *permission.Duration) string {
	if d == nil {
		return "Once"
	}
	if d.Type == permission.Absolute {
		return days(calendar.Date(d.Start), calendar.Date(d.End))
	}
	start := cmp.Or(describePeriod(d.Start), "as far back as possible")
	if d.Sticky != "" {
		start += " (from the start of that " + strings.ToLower(d.Sticky) + ")"
	}
	return capitalized(start + " to " + cmp.Or(describePeriod(d.End), "as far ahead as possible"))
}

func describePeriod(text string) string {
	p, ok := calendar.ParsePeriod(text)
	if !ok {
		return ""
	}
	var parts []string
	for i, n := range []int{p.Years, p.Months, p.Days} {
		if n != 0 {
			parts = append(parts, fmt.Sprint(plural(max(n, -n), []string{"year", "month", "day"}[i]), map[bool]string{true: " back", false: " ahead"}[n < 0]))
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "the day of the request")
}

func describeRegions(f *permission.RegionFilter) string {
	if f == nil {
		return "All"
	}
	return map[string]string{permission.Allowlist: "Only ", permission.Blocklist: "All but "}[f.Type] + strings.Join(f.IDs, ", ")
}
