package cim

import (
	"strconv"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

func readings082(m permission.ReadingsMessage, id newID) []node {
	return envelope082(m.Header, readingsDataType, "ValidatedHistoricalData_MarketDocument",
		opening082(m.Header, id(0), measurementValue, ""),
		party082("sender", m.Header, m.Source.MeteredDataAdministratorID, roleMeteredDataAdministrator),
		party082("receiver", m.Header, m.PartyID, roleConsumer),
		[]node{
			text("process.processType", realised),
			documentPeriod(m.Series),
			wrapped("TimeSeries", m.Series, func(_ []node, i int, s permission.DeliveredSeries) []node {
				return series082(m.Header, s, id(i+1))
			}),
		})
}

func series082(h permission.Header, s permission.DeliveredSeries, id string) []node {
	measure := measureOf(s)
	quantity := measure.quantities()
	point := func(room []node, i int, p meter.Point) []node {
		return append(room,
			text("position", strconv.Itoa(i+1)),
			absent("energyQuality_Quantity.quantity"),
			absent("energyQuality_Quantity.quality"),
			quantity(p),
			quality(p),
		)
	}
	return []node{
		text("mRID", id),
		text("businessType", directions[s.Direction].business),
		text("product", measure.product),
		text("version", "1"),
		absent("in_Domain.mRID"),
		absent("out_Domain.mRID"),
		text("flowDirection.direction", directions[s.Direction].flow),
		identifier082("marketEvaluationPoint.mRID", h, s.Meter),
		absent("marketEvaluationPoint.meterReadings.mRID"),
		absent("marketEvaluationPoint.meterReadings.readings.mRID"),
		absent("marketEvaluationPoint.meterReadings.readings.ReadingType.accumulate"),
		text("marketEvaluationPoint.meterReadings.readings.ReadingType.aggregation", sum),
		optional("marketEvaluationPoint.meterReadings.readings.ReadingType.commodity", commodities[s.EnergyType]),
		absent("marketEvaluationPoint.usagePointLocation.geoInfoReference"),
		text("energy_Measurement_Unit.name", measure.unit),
		absent("energyQuality_Measurement_Unit.name"),
		absent("registration_DateAndOrTime.dateTime"),
		absent("RegisteredResource"),
		wrapped("Series_Period", periods(s), func(_ []node, _ int, p period) []node {
			return []node{
				minutes("timeInterval", spanOf(p.points)),
				text("resolution", p.step.short()),
				wrapped("Point", p.points, point),
				listOfNone("Reason"),
			}
		}),
		listOfOne("Reason", optional("text", measure.note), text("code", noError)),
	}
}
