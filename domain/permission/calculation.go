package permission

import (
	"slices"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Timeframe is a run of days, both ends included.
type Timeframe struct {
	Start calendar.Date `json:"start"`
	End   calendar.Date `json:"end"`
}

// Calculation is what one region would deliver for a data need.
type Calculation struct {
	Unsupported   string // why it cannot; empty if it can
	Granularities []meter.Resolution
	Permission    Timeframe // how long access is needed
	Energy        Timeframe // the days of data
}

// Calculate works out what a region would deliver for the need if asked today. Nothing is clamped: what does not fit is unsupported.
func (n Need) Calculate(region RegionInfo, today calendar.Date) Calculation {
	if !n.Enabled {
		return Calculation{Unsupported: "Data need is disabled"}
	}
	window := Timeframe{today.Add(region.EarliestStart), today.Add(region.LatestEnd)}
	c := Calculation{Energy: n.Spec.Duration.days(today, window)}
	c.Permission = Timeframe{today, max(today, c.Energy.End)}
	offered, known := region.Granularities[n.Spec.EnergyType]
	c.Granularities = slices.DeleteFunc(slices.Clone(offered), func(r meter.Resolution) bool { return !n.Spec.Allows(r) })
	switch {
	case c.Energy.Start < window.Start, c.Energy.End < window.Start:
		return Calculation{Unsupported: "Earliest start is after start"}
	case c.Energy.End > window.End, c.Energy.Start > window.End:
		return Calculation{Unsupported: "Latest end is before end"}
	case c.Energy.Start > c.Energy.End: // periods of mixed units can cross on some days of the year
		return Calculation{Unsupported: "End is before start"}
	case !known:
		return Calculation{Unsupported: "Energy type is not supported"}
	case len(c.Granularities) == 0:
		return Calculation{Unsupported: "Granularities are not supported"}
	}
	return c
}

// refusal returns the Unsupported fault of a calculation, or nil.
func (c Calculation) refusal(n Need, regionID string) error {
	if c.Unsupported == "" {
		return nil
	}
	return fault.OnField(fault.Unsupported, "dataNeedId",
		"Region connector '%s' does not support data need with ID '%s': %s", regionID, n.ID, c.Unsupported)
}
