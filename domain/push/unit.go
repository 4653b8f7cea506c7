package push

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
)

// A quantity is what a trend can measure.
type quantity struct {
	meter.Kind
	units map[string]unit // by name in lower case
}

// A unit converts to the store's: times 10^shift, divided by divisor, and for a power times the interval's hours.
type unit struct {
	shift, divisor int64
	power          bool
}

func prefixed(base string, u unit) map[string]unit {
	units := map[string]unit{}
	for prefix, shift := range map[string]int64{"": -3, "k": 0, "m": 3, "g": 6} {
		units[prefix+base] = unit{u.shift + shift, u.divisor, u.power}
	}
	return units
}

var quantities = func() map[string]quantity {
	energy, power := prefixed("wh", unit{}), prefixed("w", unit{power: true})
	maps.Copy(energy, prefixed("j", unit{divisor: 3600}))
	volume := map[string]unit{"m3": {}, "m³": {}, "l": {shift: -3}, "hl": {shift: -1}}
	of := func(e meter.EnergyType, strict bool, q meter.Quantity, d meter.Direction, units map[string]unit) quantity {
		return quantity{meter.Kind{EnergyType: e, Strict: strict, Quantity: q, Direction: d}, units}
	}
	return map[string]quantity{
		"active_energy":          of(meter.Electricity, false, meter.ActiveEnergy, meter.Consumption, energy),
		"active_energy_export":   of(meter.Electricity, false, meter.ActiveEnergy, meter.Production, energy),
		"active_power":           of(meter.Electricity, false, meter.ActiveEnergy, meter.Consumption, power),
		"active_power_export":    of(meter.Electricity, false, meter.ActiveEnergy, meter.Production, power),
		"reactive_energy":        of(meter.Electricity, true, meter.ReactiveEnergy, meter.Consumption, prefixed("varh", unit{})),
		"reactive_energy_export": of(meter.Electricity, true, meter.ReactiveEnergy, meter.Production, prefixed("varh", unit{})),
		"apparent_energy":        of(meter.Electricity, true, meter.ApparentEnergy, meter.Consumption, prefixed("vah", unit{})),
		"gas_energy":             of(meter.NaturalGas, true, meter.ActiveEnergy, meter.Consumption, energy),
		"gas_volume":             of(meter.NaturalGas, true, meter.Volume, meter.Consumption, volume),
		"heat_energy":            of(meter.Heat, true, meter.ActiveEnergy, meter.Consumption, energy),
		"water_volume":           of(meter.Water, true, meter.Volume, meter.Consumption, volume),
		"volume":                 of(meter.NaturalGas, false, meter.Volume, meter.Consumption, volume),
	}
}()

func names[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }

// kinds makes equal kinds one pointer, which a pass keys by.
var kinds sync.Map

func (q quantity) kind(resolution meter.Resolution, counter bool) *meter.Kind {
	q.Resolution, q.Counter = resolution, counter
	kind, found := kinds.Load(q.Kind)
	if !found {
		kind, _ = kinds.LoadOrStore(q.Kind, new(q.Kind))
	}
	return kind.(*meter.Kind)
}

// convertedPlaces is where a conversion that does not come out even is rounded.
const convertedPlaces = 9

// convert returns a value in the store's unit. A power is the mean over an interval of this length.
func (u unit) convert(v meter.Value, length time.Duration) meter.Value {
	if v.Places -= u.shift; u.divisor == 0 && !u.power && v.Fits() {
		return v
	}
	d, divisor := decimal.New(v.Units, -int32(v.Places)), max(u.divisor, 1) //nolint:gosec // a few places
	if u.power {
		d, divisor = d.Mul(decimal.NewFromInt(int64(length/time.Second))), 3600
	}
	if divisor > 1 {
		d = d.DivRound(decimal.NewFromInt(divisor), convertedPlaces)
	}
	return valueOf(v.At, d)
}

// valueOf returns d, which is less than 10^17, as the store keeps it.
func valueOf(at int64, d decimal.Decimal) meter.Value {
	if d = meter.Rounded(d); d.Exponent() > 0 {
		d = d.Round(0)
	}
	return meter.Value{At: at, Units: d.CoefficientInt64(), Places: -int64(d.Exponent())}
}
