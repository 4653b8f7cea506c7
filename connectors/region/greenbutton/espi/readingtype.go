package espi

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
)

const (
	maxPower = 12 // the schema's multipliers run from pico to tera
	places   = 9  // kept where a factor does not terminate
)

type readingType struct {
	*element
	measure
}

// measure holds a ReadingType's codes, with 0 for those it leaves out.
type measure struct {
	uom, power, accumulation, commodity, qualifier, flow, kind, intervalLength int64

	quality quality
	split   split
}

// split says which share of an interval's amount a reading is. All zeros mean the whole.
type split [4]int64

const (
	byTimeOfUse = iota
	byTier
	byCriticalPeak
	byPhase
)

// singlePhases numbers the phase codes A, AN, B, BN, C and CN.
var singlePhases = map[int64]int64{128: 1, 129: 1, 64: 2, 65: 2, 32: 3, 33: 3}

// unit converts to a quantity's unit as value × factor ÷ divisor, and for power also × seconds.
type unit struct {
	quantity meter.Quantity
	factor   decimal.Decimal
	divisor  int64
	power    bool
	suggests meter.EnergyType
}

var (
	one        = decimal.New(1, 0)
	thousandth = decimal.New(1, -3)
	cubicFoot  = decimal.New(28316846592, -12)

	units = map[int64]unit{
		72:  {meter.ActiveEnergy, thousandth, 1, false, meter.Electricity},                 // Wh
		73:  {meter.ReactiveEnergy, thousandth, 1, false, meter.Electricity},               // VArh
		71:  {meter.ApparentEnergy, thousandth, 1, false, meter.Electricity},               // VAh
		38:  {meter.ActiveEnergy, thousandth, 3600, true, meter.Electricity},               // W
		63:  {meter.ReactiveEnergy, thousandth, 3600, true, meter.Electricity},             // VAr
		61:  {meter.ApparentEnergy, thousandth, 3600, true, meter.Electricity},             // VA
		169: {meter.ActiveEnergy, decimal.New(293001, -4), 1, false, meter.NaturalGas},     // US therm
		132: {meter.ActiveEnergy, decimal.New(105505585262, -11), 3600, false, meter.Heat}, // Btu (IT)
		31:  {meter.ActiveEnergy, thousandth, 3600, false, meter.Heat},                     // J
		42:  {meter.Volume, one, 1, false, meter.NaturalGas},                               // m3
		166: {meter.Volume, one, 1, false, meter.NaturalGas},                               // m3, uncompensated
		167: {meter.Volume, one, 1, false, meter.NaturalGas},                               // m3, compensated
		119: {meter.Volume, cubicFoot, 1, false, meter.NaturalGas},                         // ft3
		120: {meter.Volume, cubicFoot, 1, false, meter.NaturalGas},                         // ft3, compensated
		128: {meter.Volume, decimal.New(3785411784, -12), 1, false, meter.Water},           // US gallon
		130: {meter.Volume, decimal.New(454609, -8), 1, false, meter.Water},                // imperial gallon
		134: {meter.Volume, thousandth, 1, false, meter.Water},                             // litre
		156: {meter.Volume, thousandth, 1, false, meter.Water},                             // litre, uncompensated
		157: {meter.Volume, thousandth, 1, false, meter.Water},                             // litre, compensated
	}

	namedUnits = map[string]measure{
		"wh": {uom: 72}, "kwh": {uom: 72, power: 3}, "therm": {uom: 169}, "therms": {uom: 169}, "ccf": {uom: 119, power: 2},
	}
	namedCommodities = map[string]int64{"electric": 1, "gas": 7, "water": 9}

	directions = map[int64]meter.Direction{
		0: meter.Consumption, 1: meter.Consumption, 19: meter.Production, 4: meter.Net, 20: meter.Total, 21: meter.Total,
	}
	categories  = map[int64]meter.EnergyType{0: meter.Electricity, 1: meter.NaturalGas, 2: meter.Water, 4: meter.Heat}
	commodities = map[int64]meter.EnergyType{
		1: meter.Electricity, 2: meter.Electricity, 26: meter.Electricity, 7: meter.NaturalGas,
		9: meter.Water, 11: meter.Water, 14: meter.Water, 10: meter.Heat, 12: meter.Heat,
	}
)

// method is how readings become amounts. Where several give the same interval, the lowest is used.
type method int

const (
	asWritten method = iota
	fromRegister
	fromMeanPower
)

// method returns how the readings become amounts, or else why they cannot.
func (m measure) method() (how method, whyNot string) {
	const (
		deltaData, indicating = 4, 6 // accumulationBehaviour
		average, normal, sum  = 2, 12, 26
		demand, power         = 8, 37
	)
	is := func(code int64, codes ...int64) bool { return slices.Contains(codes, code) }
	u, known := units[m.uom]
	switch {
	case !known:
		return 0, fmt.Sprintf("the unit (uom %d) is missing or is neither energy nor volume", m.uom)
	case directions[m.flow] == "":
		return 0, fmt.Sprintf("flowDirection %d is not forward, reverse, net or total", m.flow)
	case is(m.kind, 31, 32, 48):
		return 0, "losses are not metered amounts"
	case u.power && m.qualifier == average && is(m.accumulation, 0, deltaData, indicating):
		return fromMeanPower, ""
	case u.power || is(m.kind, demand, power) && m.accumulation != deltaData:
		return 0, "demand or power that is not marked as an interval's average cannot be added up"
	case !is(m.qualifier, 0, average, normal, sum):
		return 0, fmt.Sprintf("maxima, minima and the like (dataQualifier %d) cannot be added up", m.qualifier)
	case is(m.accumulation, 0, deltaData):
		return asWritten, ""
	case is(m.accumulation, 1, 2, 3, 9):
		return fromRegister, ""
	}
	return 0, fmt.Sprintf("momentary values (accumulationBehaviour %d) cannot be added up", m.accumulation)
}

// scaled returns the unit with the multiplier folded in.
func (m measure) scaled() unit {
	u := units[m.uom]
	u.factor = u.factor.Shift(int32(m.power)) //nolint:gosec // within maxPower
	return u
}

func (u unit) convert(value decimal.Decimal, seconds int64) decimal.Decimal {
	value = value.Mul(u.factor)
	if u.power {
		value = value.Mul(decimal.NewFromInt(seconds))
	}
	if u.divisor != 1 {
		value = value.DivRound(decimal.NewFromInt(u.divisor), places)
	}
	return value
}

// quality orders the qualities from best to worst.
type quality uint8

const (
	unstated quality = iota
	measured
	adjusted
	estimated
	questionable
)

var qualities = [...]meter.Quality{meter.Measured, meter.Measured, meter.Adjusted, meter.Estimated, meter.Questionable}

// qualityOf reads ESPI's QualityOfReading, or a word that Duke Energy writes for it.
func qualityOf(text []byte) quality {
	switch string(bytes.ToUpper(text)) {
	case "":
		return unstated
	case "0", "14", "17", "18", "19", "ACTUAL", "VALID":
		return measured
	case "7", "15":
		return adjusted
	case "8", "9", "11", "12", "13", "ESTIMATED":
		return estimated
	}
	return questionable
}
