package permission

import (
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// NeedType is the kind of data that a need asks for.
type NeedType string

// The types.
const (
	HistoricalData NeedType = "validated" // readings, past or future
	AccountData    NeedType = "account"   // accounting point data
)

// NeedSpec is the content of a data need, in EDDIE's JSON shape.
type NeedSpec struct {
	Type           NeedType         `json:"type" enum:"validated,account"`
	Name           string           `json:"name"`
	Description    string           `json:"description"`
	Purpose        string           `json:"purpose" doc:"What the customer reads"`
	PolicyLink     string           `json:"policyLink"`
	EnergyType     meter.EnergyType `json:"energyType,omitempty"`
	MinGranularity meter.Resolution `json:"minGranularity,omitempty" doc:"The finest that is wanted"`
	MaxGranularity meter.Resolution `json:"maxGranularity,omitempty" doc:"The coarsest that will do"`
	Duration       *Duration        `json:"duration,omitempty"`
	Regions        *RegionFilter    `json:"regionConnectorFilter,omitempty"`
}

// The types of RegionFilter.
const (
	Allowlist = "allowlist"
	Blocklist = "blocklist"
)

// RegionFilter limits a need to some regions, or keeps it from them.
type RegionFilter struct {
	Type string   `json:"type" enum:"allowlist,blocklist"`
	IDs  []string `json:"regionConnectorIds"`
}

// The types of Duration.
const (
	Absolute = "absoluteDuration"
	Relative = "relativeDuration"
)

// Duration is the days that a need asks for, both ends included.
type Duration struct {
	Type   string `json:"type" enum:"absoluteDuration,relativeDuration"`
	Start  string `json:"start,omitempty" doc:"A date, or a period from today such as -P3M. A missing relative bound is as far as the region goes"`
	End    string `json:"end,omitempty"`
	Sticky string `json:"stickyStartCalendarUnit,omitempty" doc:"WEEK, MONTH or YEAR: moves a relative start back to its beginning"`
}

// What a need can ask for.
var (
	EnergyTypes   = []meter.EnergyType{meter.Electricity, meter.NaturalGas, meter.Hydrogen, meter.Heat}
	Granularities = []meter.Resolution{meter.PT5M, meter.PT10M, meter.PT15M, meter.PT30M, meter.PT1H, meter.P1D, meter.P1M, meter.P1Y}
	StickyUnits   = []string{"WEEK", "MONTH", "YEAR"}
)

// Allows reports whether a resolution lies between the need's granularities.
func (n NeedSpec) Allows(r meter.Resolution) bool {
	return n.MinGranularity.Nominal() <= r.Nominal() && r.Nominal() <= n.MaxGranularity.Nominal()
}

// normalize checks the spec and writes its periods the way EDDIE does.
func (n *NeedSpec) normalize(today calendar.Date) error {
	var checks fault.Checks
	checks.Require(n.Type == HistoricalData || n.Type == AccountData, "type", "must be validated or account")
	checks.Text("name", n.Name, 200)
	checks.Text("description", n.Description, 2000)
	checks.Text("purpose", n.Purpose, 2000)
	checks.Optional("policyLink", n.PolicyLink, 2000)
	checks.Require(connection.IsWebURL(n.PolicyLink), "policyLink", "must be a web address such as https://example.com/privacy")
	if f := n.Regions; f != nil {
		checks.Require(f.Type == Allowlist || f.Type == Blocklist, "regionConnectorFilter.type", "must be allowlist or blocklist")
		checks.Text("regionConnectorFilter.regionConnectorIds", strings.Join(f.IDs, " "), 2000)
	}
	if n.Type != HistoricalData {
		n.EnergyType, n.MinGranularity, n.MaxGranularity, n.Duration = "", "", "", nil
		return checks.Err()
	}
	checks.Require(slices.Contains(EnergyTypes, n.EnergyType), "energyType", "must be one of %v", EnergyTypes)
	finest, coarsest := slices.Index(Granularities, n.MinGranularity), slices.Index(Granularities, n.MaxGranularity)
	checks.Require(finest >= 0, "minGranularity", "must be one of %v", Granularities)
	checks.Require(coarsest >= 0, "maxGranularity", "must be one of %v", Granularities)
	checks.Require(coarsest < 0 || finest <= coarsest, "maxGranularity", "must not be finer than minGranularity")
	checks.Require(n.Duration != nil, "duration", "must be given")
	if n.Duration != nil {
		n.Duration.normalize(&checks, today)
	}
	return checks.Err()
}

func (d *Duration) normalize(checks *fault.Checks, today calendar.Date) {
	bound := func(name string, text *string) calendar.Date {
		if d.Type == Absolute {
			checks.Require(calendar.Date(*text).Valid(), name, "must be a date such as 2026-04-01")
			return calendar.Date(*text)
		}
		period, ok := calendar.ParsePeriod(*text)
		if !ok {
			checks.Require(*text == "", name, "must be a period such as -P3M or P0D")
			return ""
		}
		*text = period.String()
		return today.Add(period)
	}
	checks.Require(d.Type == Absolute || d.Type == Relative, "duration.type", "must be %s or %s", Absolute, Relative)
	start, end := bound("duration.start", &d.Start), bound("duration.end", &d.End)
	checks.Require(!start.Valid() || !end.Valid() || start <= end, "duration.end", "must not be before the start")
	if d.Sticky != "" {
		checks.Require(slices.Contains(StickyUnits, d.Sticky), "duration.stickyStartCalendarUnit", "must be one of %v", StickyUnits)
		checks.Require(d.Type == Relative && d.Start != "", "duration.stickyStartCalendarUnit", "needs a relative start")
	}
}

// days returns the duration's dates as seen from today. An open bound is the one given.
func (d *Duration) days(today calendar.Date, open Timeframe) Timeframe {
	if d.Type == Absolute {
		return Timeframe{calendar.Date(d.Start), calendar.Date(d.End)}
	}
	days := open
	if period, ok := calendar.ParsePeriod(d.Start); ok {
		days.Start = today.Add(period)
	}
	if period, ok := calendar.ParsePeriod(d.End); ok {
		days.End = today.Add(period)
	}
	start := days.Start.In(time.UTC)
	back := map[string]int{"WEEK": (int(start.Weekday()) + 6) % 7, "MONTH": start.Day() - 1, "YEAR": start.YearDay() - 1}
	days.Start = days.Start.AddDays(-back[d.Sticky])
	return days
}
