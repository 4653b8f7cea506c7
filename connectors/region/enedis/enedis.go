// Package enedis is the region fr-enedis: Enedis Data Connect, in its generation of 2026.
// One token of our application opens the data of every customer who has consented to it.
package enedis

import (
	"embed"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// Definition holds the region's provider.
//
//go:embed fr-enedis.yaml
var Definition embed.FS

const zoneName = "Europe/Paris"

var paris = calendar.ZoneOrUTC(zoneName)

// What a permission remembers, besides what its sources do.
const (
	pointValue         = "meteringPoint"
	authorisationValue = "autorisationId"
)

// Region implements permission.Region and AccountReader. No call ends a consent at Enedis.
type Region struct{ invoker *invoker.Invoker }

// New returns the region.
func New(inv *invoker.Invoker) *Region { return &Region{invoker: inv} }

var info = permission.RegionInfo{
	ID: "fr-enedis", Countries: []string{"FR"}, Zone: zoneName, MeteringPoints: 36_951_446,
	EarliestStart: calendar.Period{Years: -3}, LatestEnd: calendar.Period{Years: 3},
	Granularities: map[meter.EnergyType][]meter.Resolution{meter.Electricity: {meter.PT30M, meter.P1D}},
	SharedAccess:  true, PollHour: 9,
	// A call takes seven local days, and six times 24 hours that begin within a day touch that many.
	LongestFetch: 6 * 24 * time.Hour,
	Guidance: []string{
		"Sign in to your Enedis account, or create one with the 14-digit meter number (PRM) on your bill.",
		"Choose your meter and agree to share its data.",
		"For half-hourly data, also switch on the recording and collection of hourly consumption in your Enedis account.",
	},
}

// Info says what the region can deliver.
func (*Region) Info() permission.RegionInfo { return info }

func today(a permission.Access) calendar.Date { return calendar.DateOf(a.Now.In(paris)) }
