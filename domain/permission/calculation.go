package permission

import (
	"cmp"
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
	Energy        Timeframe // the days of data; zero for accounting point data
}

// Calculate works out what a region would deliver for the need if asked today. Nothing is clamped: what does not fit is unsupported.
func (n Need) Calculate(region RegionInfo, today calendar.Date) Calculation {
	filter := cmp.Or(n.Spec.Regions, &RegionFilter{})
	switch listed := slices.Contains(filter.IDs, region.ID); {
	case !n.Enabled:
		return Calculation{Unsupported: "Data need is disabled"}
	case filter.Type == Allowlist && !listed:
		return Calculation{Unsupported: "Region connector " + region.ID + " is not in the allowlist"}
	case filter.Type == Blocklist && listed:
		return Calculation{Unsupported: "Region connector " + region.ID + " is in the blocklist"}
	case n.Spec.Type == AccountData && !region.Accounts:
		return Calculation{Unsupported: `Data need type "AccountingPointDataNeed" not supported, region connector supports data needs of types ValidatedHistoricalDataDataNeed`}
	case n.Spec.Type == AccountData:
		return Calculation{Permission: Timeframe{today, today}}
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

// CheckCombination returns an Unsupported fault unless a region takes these needs in one request.
// The fault has a field for each need that is at odds with the others, named by its id.
func CheckCombination(region RegionInfo, needs []Need) error {
	refuse := func(message string, offends func(Need) bool) error {
		f := &fault.Error{Kind: fault.Unsupported, Message: message}
		for _, n := range needs {
			if offends(n) {
				f.Fields = append(f.Fields, fault.Field{Name: n.ID.String(), Message: message})
			}
		}
		return f
	}
	if len(needs) > 1 && !region.SeveralNeeds {
		return refuse("Multiple data needs not supported", func(Need) bool { return true })
	}
	for i, n := range needs {
		alike := func(other Need) bool { return other.Spec.EnergyType == n.Spec.EnergyType } // empty for accounting point data
		if slices.ContainsFunc(needs[:i], alike) {
			return refuse(map[NeedType]string{
				AccountData:    "Only one AccountingPointDataNeed allowed at a time",
				HistoricalData: "Only one energy type allowed for validated historical data need at a time",
			}[n.Spec.Type], alike)
		}
	}
	return nil
}
