package cim

import (
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/permission"
)

// minuteLayout is the form of an interval's bounds.
const minuteLayout = "2006-01-02T15:04Z"

// Market roles.
const (
	roleConsumer                 = "A13"
	rolePartyConnectedToGrid     = "A20"
	roleMeteredDataAdministrator = "A26"
	rolePermissionAdministrator  = "A50"
)

// schemeCountries have a national coding scheme in both versions' schemas.
var schemeCountries = strings.Fields(`AD AL AM AT AZ BA BE BG CA CH CS CZ DE DK EE ES FI FR GB GE GI GR HR HU
	IE IT KG KZ LI LT LU LV MA MD MK NL NO PL PT RO RU SE SI SK TR UA US`)

// CodingScheme returns what a document's header has as its country: "NAT" for "AT". The schemas
// demand a scheme, so a country that has none gets A02, which EDDIE uses for identifiers of no register.
func CodingScheme(country string) string {
	if country = strings.ToUpper(country); slices.Contains(schemeCountries, country) {
		return "N" + country
	}
	return "A02"
}

// Country returns the country that a code stands for: "AT" for "at" and for the coding scheme "NAT".
func Country(code string) string {
	code = strings.ToUpper(code)
	if country, ok := strings.CutPrefix(code, "N"); ok && len(country) == 2 {
		return country
	}
	return code
}

func instant(name string, t time.Time) node { return text(name, t.UTC().Format(time.RFC3339)) }

func interval(name, start, end string) node {
	return object(name, text("start", start), text("end", end))
}

func identifier082(name string, h permission.Header, value string) node {
	return object(name, text("codingScheme", CodingScheme(h.Source.CountryCode)), text("value", value))
}

func party082(side string, h permission.Header, id, role string) []node {
	return []node{
		identifier082(side+"_MarketParticipant.mRID", h, id),
		text(side+"_MarketParticipant.marketRole.type", role),
	}
}

// opening082 is how every market document of version 0.82 begins.
func opening082(h permission.Header, id, messageType, description string) []node {
	return []node{
		text("mRID", id),
		text("revisionNumber", "0.82"),
		text("type", messageType),
		instant("createdDateTime", h.Timestamp),
		optional("description", description),
	}
}

func envelope082(h permission.Header, dataType, document string, members ...[]node) []node {
	return []node{
		object("MessageDocumentHeader",
			instant("creationDateTime", h.Timestamp),
			object("MessageDocumentHeader_MetaInformation",
				text("connectionid", h.ConnectionID),
				text("permissionid", h.PermissionID.String()),
				text("dataNeedid", h.DataNeedID.String()),
				text("dataType", dataType),
				object("MessageDocumentHeader_Region",
					text("connector", h.Source.RegionConnectorID),
					text("country", CodingScheme(h.Source.CountryCode))))),
		object(document, slices.Concat(members...)...),
	}
}
