package permission_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const (
	today      = calendar.Date("2024-04-10")
	tooEarly   = "Earliest start is after start"
	tooLate    = "Latest end is before end"
	disabled   = "Data need is disabled"
	thisRegion = "id"
)

func region(earliest, latest string) permission.RegionInfo {
	info := permission.RegionInfo{
		ID: thisRegion, Accounts: true, SeveralNeeds: true,
		Granularities: map[meter.EnergyType][]meter.Resolution{meter.Electricity: {meter.PT15M, meter.P1D}},
	}
	info.EarliestStart, _ = calendar.ParsePeriod(earliest)
	info.LatestEnd, _ = calendar.ParsePeriod(latest)
	return info
}

func readings(start, end string, change ...func(*permission.NeedSpec)) permission.Need {
	spec := hub.Spec("P0D", "P0D")
	if spec.Duration.Start, spec.Duration.End = start, end; calendar.Date(start).Valid() {
		spec.Duration.Type = permission.Absolute
	}
	for _, fn := range change {
		fn(&spec)
	}
	return permission.Need{ID: uuid.New(), Enabled: true, Spec: spec}
}

func sticky(unit string) func(*permission.NeedSpec) {
	return func(s *permission.NeedSpec) { s.Duration.Sticky = unit }
}

func account(filter string, ids ...string) permission.Need {
	need := permission.Need{ID: uuid.New(), Enabled: true, Spec: permission.NeedSpec{Type: permission.AccountData}}
	if filter != "" {
		need.Spec.Regions = &permission.RegionFilter{Type: filter, IDs: ids}
	}
	return need
}

// TestWorkedExamples has EDDIE's examples under their numbers; 19 to 21 follow in TestSeveralNeeds.
func TestWorkedExamples(t *testing.T) {
	t.Parallel()
	wide, narrow, notYet, notLong := region("-P2Y", "P2Y"), region("-P10D", "P10D"), region("P1D", "P2Y"), region("-P2Y", "P1D")
	days := func(from, to, until calendar.Date) permission.Calculation {
		return permission.Calculation{
			Granularities: []meter.Resolution{meter.PT15M, meter.P1D},
			Energy:        permission.Timeframe{Start: from, End: to}, Permission: permission.Timeframe{Start: today, End: until},
		}
	}
	no := func(why string) permission.Calculation { return permission.Calculation{Unsupported: why} }
	once, off := permission.Calculation{Permission: permission.Timeframe{Start: today, End: today}}, account("")
	off.Enabled = false
	for number, tc := range map[string]struct {
		need   permission.Need
		region permission.RegionInfo
		want   permission.Calculation
	}{
		"1":  {readings("2024-04-01", "2024-04-25"), wide, days("2024-04-01", "2024-04-25", "2024-04-25")},
		"2":  {readings("2024-04-01", "2024-04-25"), notYet, no(tooEarly)},
		"3":  {readings("2024-04-01", "2024-04-25"), notLong, no(tooLate)},
		"4":  {readings("", "P18D"), wide, days("2022-04-10", "2024-04-28", "2024-04-28")},
		"5":  {readings("-P5D", ""), wide, days("2024-04-05", "2026-04-10", "2026-04-10")},
		"6":  {readings("", ""), wide, days("2022-04-10", "2026-04-10", "2026-04-10")},
		"7":  {readings("-P5D", "", sticky("WEEK")), wide, days("2024-04-01", "2026-04-10", "2026-04-10")},
		"8":  {readings("-P15D", "P18D", sticky("MONTH")), wide, days("2024-03-01", "2024-04-28", "2024-04-28")},
		"9":  {readings("-P15D", "P18D", sticky("YEAR")), wide, days("2024-01-01", "2024-04-28", "2024-04-28")},
		"10": {readings("-P15D", "P18D", sticky("MONTH")), notYet, no(tooEarly)},
		"11": {readings("-P15D", "P18D", sticky("MONTH")), notLong, no(tooLate)},
		"12": {readings("-P10D", "-P1D"), narrow, days("2024-03-31", "2024-04-09", today)},
		"13": {
			readings("-P10D", "-P1D", func(s *permission.NeedSpec) { s.MinGranularity, s.MaxGranularity = meter.PT5M, meter.PT10M }),
			narrow, no("Granularities are not supported"),
		},
		"14":  {readings("-P10D", "-P1D", func(s *permission.NeedSpec) { s.EnergyType = meter.NaturalGas }), narrow, no("Energy type is not supported")},
		"15":  {off, narrow, no(disabled)},
		"16a": {account(permission.Allowlist, thisRegion), narrow, once},
		"16b": {account(permission.Blocklist, "notInList"), narrow, once},
		"17a": {account(permission.Allowlist, "notInList"), narrow, no("Region connector id is not in the allowlist")},
		"17b": {account(permission.Blocklist, thisRegion), narrow, no("Region connector id is in the blocklist")},
		"18":  {readings("P10D", "P100D"), wide, days("2024-04-20", "2024-07-19", "2024-07-19")},
		"23":  {readings("-P2Y", "P0D", sticky("MONTH")), wide, no(tooEarly)},
	} {
		require.Equal(t, tc.want, tc.need.Calculate(tc.region, today), "example %s", number)
	}
	require.Equal(t, permission.Timeframe{Start: "2024-02-29", End: "2024-05-31"}, readings("-P3M", "P0D").Calculate(wide, "2024-05-31").Energy, "example 22")
}

func TestSeveralNeeds(t *testing.T) {
	t.Parallel()
	several, electricity := region("-P10D", "P10D"), readings("-P10D", "-P1D")
	both := []permission.Need{electricity, account("")}
	require.NoError(t, permission.CheckCombination(several, both), "example 19")
	for _, need := range both {
		require.Empty(t, need.Calculate(several, today).Unsupported, "example 19")
	}
	require.EqualError(t, permission.CheckCombination(permission.RegionInfo{}, both), "Multiple data needs not supported")
	require.EqualError(t, permission.CheckCombination(several, []permission.Need{account(""), electricity, account("")}),
		"Only one AccountingPointDataNeed allowed at a time", "example 20")
	require.EqualError(t, permission.CheckCombination(several, []permission.Need{electricity, readings("-P5D", "-P1D")}),
		"Only one energy type allowed for validated historical data need at a time", "example 20")

	h, spec := hub.New(t), hub.Spec("", "")
	spec.Type = permission.AccountData
	unknown := uuid.NewString()
	known, err := h.Permissions.PublicNeeds(t.Context(), []string{unknown, h.A.AddNeed(spec).String()})
	require.Equal(t, fault.Unsupported, fault.KindOf(err))
	require.ErrorContains(t, err, "No data need with ID '"+unknown+"' found.", "example 21")
	require.Len(t, known, 1)
	require.Empty(t, known[0].Calculate(several, today).Unsupported, "example 21")
}
