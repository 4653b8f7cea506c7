package espi_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func accountingPoints(t *testing.T, document string) []meter.AccountingPoint {
	t.Helper()
	points, _, err := espi.ClipCustomer([]byte(document), func([]byte) bool { return true })
	require.NoError(t, err)
	return points
}

func TestCustomerConformance(t *testing.T) {
	t.Parallel()
	var want []meter.AccountingPoint
	for _, ids := range [][2]string{{"1902731", "113"}, {"1902730", "112"}, {"1902729", "111"}} {
		want = append(want, meter.AccountingPoint{
			Identifier: "utilityapi.com/" + ids[0], SerialNumber: ids[1] + "0000000", AgreementID: ids[1] + "00-00000",
			CustomerName: "HEATHER HOMEOWNER", AccountID: "111111111-1", Street: "111 ANYWHERE ST", City: "ANYTOWN", PostalCode: "12345",
		})
	}
	points, raw, err := espi.ClipCustomer(reference.Read(t, "regions/us-green-button/samples/utilityapi_retail_customer.xml"), func([]byte) bool { return true })
	require.NoError(t, err)
	require.Equal(t, want, points)
	require.Equal(t, want, accountingPoints(t, string(raw[0])))
}

func TestCustomerLinks(t *testing.T) {
	t.Parallel()
	require.Equal(t, []meter.AccountingPoint{
		{Identifier: "utility.test/7001234", EnergyType: meter.NaturalGas, SerialNumber: "S-100200", AgreementID: "A-100200", AccountID: "1", Street: "1 Sample St"},
		{Identifier: "utility.test/Meter/S-200300", SerialNumber: "S-200300", AgreementID: "A-200300", AccountID: "2"},
		{Identifier: "utility.test/CustomerAgreement/A-300400", AgreementID: "A-300400", AccountID: "2"},
	}, accountingPoints(t, feed(
		entry("Meter", "<serialNumber>S-200300</serialNumber>", base+"Meter/2", base+"ServiceLocation/2"),
		entry("Meter", "<serialNumber>S-100200</serialNumber>", base+"ServiceLocation/1/Meter/1"),
		entry("UsagePoint", "<ServiceCategory><kind>1</kind></ServiceCategory>", home),
		entry("ServiceLocation", "<mainAddress><streetDetail><number>1</number><name>Sample</name><type>St</type></streetDetail></mainAddress>", base+"ServiceLocation/1", home),
		entry("ServiceLocation", "", base+"ServiceLocation/2"),
		entry("CustomerAgreement", "<agreementId>A-200300</agreementId>", base+"CustomerAccount/2/CustomerAgreement/2", base+"ServiceLocation/2"),
		entry("CustomerAgreement", "<agreementId>A-100200</agreementId>", base+"CustomerAccount/1/CustomerAgreement/1", base+"ServiceLocation/1"),
		entry("CustomerAgreement", "<agreementId>A-300400</agreementId>", base+"CustomerAccount/2/CustomerAgreement/3"),
		entry("CustomerAccount", "<accountId>1</accountId>", base+"CustomerAccount/1"),
		entry("CustomerAccount", "<accountId>2</accountId>", base+"CustomerAccount/2"),
	)))
}

func TestCustomerDoesNotGuessSerialNumbers(t *testing.T) {
	t.Parallel()
	require.Equal(t, []meter.AccountingPoint{{Identifier: "utility.test/7001234"}, {Identifier: "utility.test/70012345"}}, accountingPoints(t, feed(
		entry("ServiceLocation", "", base+"ServiceLocation/1", home, home+"5"),
		entry("Meter", "<serialNumber>1</serialNumber>", base+"ServiceLocation/1/Meter/1"),
		entry("Meter", "<serialNumber>2</serialNumber>", base+"ServiceLocation/1/Meter/2"),
	)))
}

func TestAgreementNamesTheUsagePoint(t *testing.T) {
	t.Parallel()
	require.Equal(t, []meter.AccountingPoint{{Identifier: "utility.test/7001234", AgreementID: "A", SerialNumber: "S"}}, accountingPoints(t, feed(
		entry("CustomerAgreement", "<agreementId>A</agreementId>", base+"CustomerAgreement/1", home),
		entry("ServiceLocation", "", base+"ServiceLocation/1"),
		entry("Meter", "<serialNumber>S</serialNumber>", base+"Meter/1"),
	)))
}

func TestBatchList(t *testing.T) {
	t.Parallel()
	list := func(n int) []byte {
		return []byte(`<e:BatchList xmlns:e="http://naesb.org/espi">` + strings.Repeat("<e:resources> "+home+"?a&amp;b </e:resources>", n) + "</e:BatchList>")
	}
	urls, err := espi.ParseBatchList(list(1000))
	require.NoError(t, err)
	require.Len(t, urls, 1000)
	require.Equal(t, home+"?a&b", urls[0])
	for why, bad := range map[string][]byte{"more than 1000": list(1001), "not an ESPI BatchList": []byte(feed()), "cut short": list(1)[:70]} {
		_, err = espi.ParseBatchList(bad)
		require.ErrorContains(t, err, why)
	}
}

func TestClipCustomerKeepsOnlyAccountingPointData(t *testing.T) {
	t.Parallel()
	document := feed(
		entry("CustomerAgreement", "<agreementId>A-100200</agreementId>", base+"CustomerAgreement/1", home),
		entry("UsagePoint", "<ServiceCategory><kind>1</kind></ServiceCategory>", home),
		entry("IntervalBlock", "<IntervalReading><timePeriod><duration>900</duration><start>1700000100</start></timePeriod><value>424242</value></IntervalReading>", home+"/MeterReading/1/IntervalBlock/1"),
		entry("UsageSummary", "<billLastPeriod>424242</billLastPeriod>", home+"/UsageSummary/1"),
		entry("Meter", "<serialNumber>S-100200</serialNumber>", base+"Meter/1"),
	)
	points, whole, err := espi.ClipCustomer([]byte(document), func([]byte) bool { return true })
	require.NoError(t, err)
	require.Equal(t, accountingPoints(t, document), points)
	require.Len(t, whole, 1)
	require.NotContains(t, string(whole[0]), "424242")
	require.Equal(t, points, accountingPoints(t, string(whole[0])))

	_, parts, err := espi.ClipCustomer([]byte(document), func(part []byte) bool { return len(part) < len(whole[0]) })
	require.NoError(t, err)
	require.Len(t, parts, 2)
	for _, part := range parts {
		require.NotEmpty(t, accountingPoints(t, string(part)))
	}
	for _, text := range []string{"A-100200", "S-100200", "<kind>1</kind>"} {
		require.Equal(t, 1, strings.Count(string(parts[0])+string(parts[1]), text), text)
	}
}
