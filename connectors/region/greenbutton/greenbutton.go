// Package greenbutton is the region us-green-button: Green Button Connect My
// Data (NAESB ESPI 3.3), with one connection for each utility.
package greenbutton

import (
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// ID names the region and its provider.
const ID = "us-green-button"

// Region implements permission.Region.
type Region struct{ invoker *invoker.Invoker }

// New returns the region.
func New(inv *invoker.Invoker) *Region { return &Region{invoker: inv} }

var (
	granularities = []meter.Resolution{meter.PT15M, meter.PT30M, meter.PT1H, meter.P1D, meter.P1M}

	info = permission.RegionInfo{
		ID: ID, Countries: []string{"US", "CA"}, Zone: "America/New_York",
		EarliestStart: calendar.Period{Months: -24}, LatestEnd: calendar.Period{Months: 36},
		Granularities: map[meter.EnergyType][]meter.Resolution{
			meter.Electricity: granularities, meter.NaturalGas: granularities, meter.Heat: granularities,
		},
		MeteringPoints: 47_000_000,
		PollHour:       17,
		LongestFetch:   31 * 24 * time.Hour,
	}
)

// Info says what the region can deliver.
func (*Region) Info() permission.RegionInfo { return info }
