// Package energinet is the region dk-energinet: Eloverblik's customer API. There is no
// redirect: the customer consents by handing over a refresh token of their own.
package energinet

import (
	"embed"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// Definition holds the region's provider.
//
//go:embed dk-energinet.yaml
var Definition embed.FS

const (
	zoneName = "Europe/Copenhagen"

	// What the customer enters.
	tokenField = "refreshToken"
	pointField = "meteringPoint"
	// What is remembered of the metering point's details.
	stepValue    = "meterReadingOccurrence"
	exportsValue = "exportPoints"
)

// Region implements permission.Region, Validator and AccountReader.
type Region struct{ invoker *invoker.Invoker }

// New returns the region.
func New(inv *invoker.Invoker) *Region { return &Region{invoker: inv} }

var info = permission.RegionInfo{
	ID: "dk-energinet", Countries: []string{"DK"}, Zone: zoneName, MeteringPoints: 3_300_000,
	EarliestStart: calendar.Period{Years: -4}, LatestEnd: calendar.Period{Years: 1},
	Granularities: map[meter.EnergyType][]meter.Resolution{meter.Electricity: {meter.PT15M, meter.PT1H, meter.P1D, meter.P1M, meter.P1Y}},
	Fields: []connection.Field{
		{Name: tokenField, Label: "Refresh token", Type: connection.SecretField, Help: "The long text that Eloverblik shows when you create a token."},
		{Name: pointField, Label: "Metering point", Help: "The 18 digits on your electricity bill and in Eloverblik."},
	},
	Guidance: []string{
		"Sign in at eloverblik.dk with MitID, and check that your metering point is listed.",
		"Open the user menu, choose data sharing, and create a token.",
		"Copy the whole token, and paste it here with your metering point.",
		"To withdraw your consent later, delete the token at eloverblik.dk.",
	},
	Unprompted: true, PollHour: 17, LongestFetch: 180 * 24 * time.Hour,
}

// Info says what the region can deliver.
func (*Region) Info() permission.RegionInfo { return info }
