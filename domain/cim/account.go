package cim

import (
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

func accountDocument(m permission.AccountMessage, id newID) []node {
	return envelope082(m.Header, "accounting-point-market-document", "AccountingPoint_MarketDocument",
		opening082(m.Header, id(0), "B99", ""),
		party082("sender", m.Header, m.Source.MeteredDataAdministratorID, roleMeteredDataAdministrator),
		party082("receiver", m.Header, m.PartyID, roleConsumer),
		[]node{wrapped("AccountingPoint", m.Points, func(_ []node, _ int, p meter.AccountingPoint) []node {
			if p.Resolution == meter.Irregular {
				p.Resolution = ""
			}
			return []node{
				absent("settlementMethod"),
				identifier082("mRID", m.Header, p.Identifier),
				optional("meterReadingResolution", string(p.Resolution)),
				absent("gridAgreementType"),
				absent("name"),
				absent("administrativeStatus"),
				absent("flexibilityContract"),
				absent("resolution"),
				optional("commodity", commodities[p.EnergyType]),
				absent("energyCommunity"),
				optional("direction", directions[p.Direction].flow),
				absent("generationType"),
				absent("loadProfileType"),
				absent("supplyStatus"),
				absent("tariffClassDSO"),
				contractParties(p),
				addresses(p),
				billingData(p),
			}
		})})
}

func contractParties(p meter.AccountingPoint) node {
	if p.CustomerName == "" && p.AccountID == "" {
		return listOfNone("ContractParty")
	}
	return listOfOne("ContractParty",
		text("contractPartyRole", "contractPartner"),
		absent("salutation"),
		optional("surName", p.CustomerName), // splitting a name would be a guess
		absent("firstName"),
		absent("companyName"),
		optional("Identification", p.AccountID),
		absent("dateOfBirth"),
		absent("dateOfDeath"),
		absent("companyRegisterNumber"),
		absent("VATnumber"),
		absent("email"))
}

func addresses(p meter.AccountingPoint) node {
	if p.Street == "" && p.City == "" && p.PostalCode == "" {
		return listOfNone("Address")
	}
	return listOfOne("Address",
		text("addressRole", "delivery"),
		optional("postalCode", p.PostalCode),
		text("cityName", p.City),
		text("streetName", p.Street),
		absent("buildingNumber"),
		absent("staircaseNumber"),
		absent("floorNumber"),
		absent("doorNumber"),
		absent("addressSuffix"))
}

func billingData(p meter.AccountingPoint) node {
	if p.AgreementID == "" {
		return absent("BillingData")
	}
	return object("BillingData",
		text("referenceNumber", p.AgreementID),
		absent("gridAgreementTypeDescription"),
		absent("budgetBillingCycle"),
		absent("consumptionBillingCycle"),
		absent("meterReadingMonth"),
		absent("consumptionBillingMonth"),
		absent("yearMonthOfNextBill"))
}
