package cim

import (
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

const (
	readingsDataType = "validated-historical-data-market-document"
	measurementValue = "A45" // message type
	realised         = "A16" // process type
	sum              = "26"  // aggregation
	noError          = "999" // reason
	activeEnergy     = "8716867000030"
)

var commodities = map[meter.EnergyType]string{
	meter.Electricity: "2", meter.NaturalGas: "7", meter.Water: "9", meter.Heat: "12",
	meter.Hydrogen: "0", // "none": version 0.82 has no code for it
}

var directions = map[meter.Direction]struct{ business, flow string }{
	meter.Consumption: {"A04", "A02"},
	meter.Production:  {"A01", "A01"},
	meter.Net:         {"A07", "A03"},
	meter.Total:       {"A64", "A03"}, // "meter measurement data", as it is not net
}

var qualities = map[meter.Quality]string{
	meter.Measured: "A04", meter.Estimated: "A03", meter.Adjusted: "A01", meter.Questionable: "A05",
}

// measure is how the code lists express a quantity.
type measure struct {
	product, unit string
	shift         int32  // the power of ten from Busbar's unit to this one
	note          string // what the codes cannot say
}

var measures = map[meter.Quantity]measure{
	meter.ActiveEnergy:   {product: activeEnergy, unit: "KWH"},
	meter.ReactiveEnergy: {product: "8716867000047", unit: "MAH", shift: -3},
	meter.ApparentEnergy: {product: activeEnergy, unit: "C62", note: "Apparent energy in kVAh"},
	meter.Volume:         {product: activeEnergy, unit: "MTQ"},
}

func measureOf(s permission.DeliveredSeries) measure {
	m := measures[s.Quantity]
	if s.EnergyType == meter.Water && s.Quantity == meter.Volume {
		m.product = "8716867009911"
	}
	return m
}

// quantities returns the way to a point's quantity. Points of one value share their decimal, and so its text.
func (m measure) quantities() func(meter.Point) node {
	texts := map[decimal.Decimal]string{}
	return func(p meter.Point) node {
		text, known := texts[p.Value]
		if !known {
			text = string(meter.AppendValue(nil, p.Value.Shift(m.shift)))
			texts[p.Value] = text
		}
		return number("energy_Quantity.quantity", text)
	}
}

func quality(p meter.Point) node { return optional("energy_Quantity.quality", qualities[p.Quality]) }
