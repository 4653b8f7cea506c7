package meter

import (
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// maxAnnounced is the most series that an event names one by one.
const maxAnnounced = 1000

// GatewayRange is the time in which one gateway's readings have changed.
type GatewayRange struct {
	Source string    `json:"source" doc:"Its meters' identifiers begin with this and a slash"`
	Series int       `json:"series"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
}

// announcement gathers what a pass has changed.
type announcement struct {
	count    int
	series   []Stored
	gateways map[*Gateway]*GatewayRange
}

func (a *announcement) add(g *Gateway, d *delivery) {
	if d.stored.Added+d.stored.Corrected == 0 {
		return
	}
	whole := d.extent()
	d.stored.From, d.stored.To = instant(whole.start), instant(whole.end)
	if a.count++; a.count <= maxAnnounced {
		a.series = append(a.series, d.stored)
	}
	if a.gateways == nil {
		a.gateways = map[*Gateway]*GatewayRange{}
	}
	r := a.gateways[g]
	if r == nil {
		r = &GatewayRange{Source: g.Key, From: d.stored.From}
		a.gateways[g] = r
	}
	r.Series, r.From, r.To = r.Series+1, calendar.Earliest(r.From, d.stored.From), calendar.Latest(r.To, d.stored.To)
}

// payload names each series or, where that would outweigh the readings, each gateway.
func (a *announcement) payload() Readings {
	if a.count <= maxAnnounced {
		return Readings{Origin: FromPush, Series: a.series}
	}
	payload := Readings{Origin: FromPush, Series: []Stored{}}
	for _, r := range a.gateways {
		payload.Sources = append(payload.Sources, *r)
	}
	slices.SortFunc(payload.Sources, func(a, b GatewayRange) int { return strings.Compare(a.Source, b.Source) })
	return payload
}
