package meter

import (
	"time"

	"github.com/shopspring/decimal"
)

// EnergyType is what a meter measures. The first four names are EDDIE's.
type EnergyType string

// The energy types.
const (
	Electricity EnergyType = "ELECTRICITY"
	NaturalGas  EnergyType = "NATURAL_GAS"
	Hydrogen    EnergyType = "HYDROGEN"
	Heat        EnergyType = "HEAT"
	Water       EnergyType = "WATER"
)

// Direction is the way that energy flows. Series of different directions are never added up.
type Direction string

// The directions.
const (
	Consumption Direction = "consumption" // to the customer
	Production  Direction = "production"  // from the customer to the grid
	Net         Direction = "net"         // consumption less production
	Total       Direction = "total"       // consumption plus production
)

// Quantity is what a series counts. Each is an amount per interval, so values may be added.
type Quantity string

// The quantities.
const (
	ActiveEnergy   Quantity = "active_energy"
	ReactiveEnergy Quantity = "reactive_energy"
	ApparentEnergy Quantity = "apparent_energy"
	Volume         Quantity = "volume"
)

// Unit returns the one unit in which the quantity is held.
func (q Quantity) Unit() string { return units[q] }

var units = map[Quantity]string{ActiveEnergy: "kWh", ReactiveEnergy: "kvarh", ApparentEnergy: "kVAh", Volume: "m3"}

// Quality says how a value came about.
type Quality string

// The qualities.
const (
	Measured     Quality = "measured"
	Estimated    Quality = "estimated"
	Adjusted     Quality = "adjusted"
	Questionable Quality = "questionable"
)

// Point is the amount in one interval, which includes Start and excludes End.
// Both are whole seconds in UTC. An interval without a value has no point.
type Point struct {
	Start   time.Time       `json:"start"`
	End     time.Time       `json:"end"`
	Value   decimal.Decimal `json:"value"`
	Quality Quality         `json:"quality"`
}

// Identity is what a source tells about a delivery point.
type Identity struct {
	Identifier string // the same whenever and however this delivery point is met
	Name       string // empty if the source gives none
	EnergyType EnergyType
	TimeZone   string // an IANA name; empty if the source does not tell
}

// Series is a run of values of one meter, quantity, direction and resolution, as a decoder returns it.
type Series struct {
	ID         string // the source's own name for it
	Meter      Identity
	Quantity   Quantity
	Direction  Direction
	Resolution Resolution
	Points     []Point // in order, without overlap
}

// Payload is what a decoder found in one file or reply.
type Payload struct {
	Series   []Series
	Warnings []string // what was left out and why, in words fit for users
}
