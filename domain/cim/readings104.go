package cim

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

func readings104(m permission.ReadingsMessage, id newID) []node {
	party := func(name, value string) node {
		return identifier104(name, m.Header, fmt.Sprintf("%.16s", value)) // the schema's limit
	}
	return []node{
		instant("messageDocumentHeader.creationDateTime", m.Timestamp),
		text("messageDocumentHeader.metaInformation.connectionId", m.ConnectionID),
		text("messageDocumentHeader.metaInformation.dataNeedId", m.DataNeedID.String()),
		text("messageDocumentHeader.metaInformation.documentType", readingsDataType),
		text("messageDocumentHeader.metaInformation.permissionId", m.PermissionID.String()),
		text("messageDocumentHeader.metaInformation.region.connector", m.Source.RegionConnectorID),
		text("messageDocumentHeader.metaInformation.region.country", CodingScheme(m.Source.CountryCode)),
		object("MarketDocument",
			text("mRID", id(0)),
			text("revisionNumber", "104"),
			absent("description"),
			text("type", measurementValue),
			instant("createdDateTime", m.Timestamp),
			party("sender_MarketParticipant.mRID", m.Source.MeteredDataAdministratorID),
			text("sender_MarketParticipant.marketRole.type", roleMeteredDataAdministrator),
			party("receiver_MarketParticipant.mRID", m.PartyID),
			text("receiver_MarketParticipant.marketRole.type", roleConsumer),
			documentPeriod(m.Series),
			text("process.processType", realised),
			repeated("TimeSeries", m.Series, func(_ []node, i int, s permission.DeliveredSeries) []node {
				return series104(m.Header, s, id(i+1))
			})),
	}
}

func series104(h permission.Header, s permission.DeliveredSeries, id string) []node {
	measure := measureOf(s)
	quantity := measure.quantities()
	point := func(room []node, i int, p meter.Point) []node {
		return append(room,
			number("position", strconv.Itoa(i+1)),
			quantity(p),
			absent("energy_Quantity.type"),
			quality(p),
			absent("energyQuality_Quantity.quantity"),
			absent("energyQuality_Quantity.type"),
			absent("energyQuality_Quantity.quality"),
		)
	}
	return []node{
		text("version", "1"),
		text("mRID", id),
		text("businessType", directions[s.Direction].business),
		text("product", measure.product),
		absent("dateAndOrTime.dateTime"),
		text("energy_Measurement_Unit.name", measure.unit),
		text("flowDirection.direction", directions[s.Direction].flow),
		repeated("Period", periods(s), func(_ []node, _ int, p period) []node {
			return []node{
				text("resolution", p.step.long()),
				minutes("timeInterval", spanOf(p.points)),
				repeated("Point", p.points, point),
				text("reason.code", noError),
				absent("reason.text"),
			}
		}),
		absent("registeredResource.mRID"),
		absent("registeredResource.name"),
		absent("registeredResource.description"),
		absent("registeredResource.fuel.fuel"),
		absent("registeredResource.location.mRID"),
		absent("registeredResource.location.type"),
		absent("registeredResource.location.coordinateSystem.crsUrn"),
		absent("registeredResource.location.positionPoints.sequenceNumber"),
		absent("registeredResource.location.positionPoints.xPosition"),
		absent("registeredResource.location.positionPoints.yPosition"),
		absent("registeredResource.location.positionPoints.zPosition"),
		absent("registeredResource.pSRType.psrType"),
		identifier104("marketEvaluationPoint.mRID", h, shortMeter(s.Meter)),
		absent("marketEvaluationPoint.meterReadings.mRID"),
		absent("marketEvaluationPoint.meterReadings.readings.mRID"),
		absent("marketEvaluationPoint.meterReadings.readings.readingType.accumulation"),
		text("marketEvaluationPoint.meterReadings.readings.readingType.aggregate", sum),
		optional("marketEvaluationPoint.meterReadings.readings.readingType.commodity", commodities[s.EnergyType]),
		absent("marketEvaluationPoint.usagePointLocation.geoInfoReference"),
		text("reason.code", noError),
		optional("reason.text", measure.note),
		absent("energyQuality_Measurement_Unit.name"),
	}
}

func identifier104(name string, h permission.Header, value string) node {
	scheme := CodingScheme(h.Source.CountryCode)
	return node{
		name: name, form: schemeForm, value: value, attributes: ` codingScheme="` + scheme + `"`,
		children: []node{text("value", value), text("codingScheme", scheme)},
	}
}

// shortMeter fits an identifier into the schema's 60 characters. The digest keeps apart meters that begin alike.
func shortMeter(id string) string {
	if utf8.RuneCountInString(id) <= 60 {
		return id
	}
	return fmt.Sprintf("%.43s~%.8x", id, sha256.Sum256([]byte(id)))
}
