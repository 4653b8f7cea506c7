package e2e

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /meters/list/import":             {access: admin},
		"POST /meters/list/import":            {access: admin},
		"POST /meters/:id/identifiers":        {admin, aMeter, "identifier=further"},
		"POST /meters/:id/identifiers/remove": {admin, aMeter, "identifier=further"},
		"GET /meters/:id/merge":               {access: admin, record: aMeter},
		"POST /meters/:id/merge":              {access: admin, record: aMeter},
		"POST /v1/meters/list/import":         {access: writeKey},
		"POST /v1/meters/:id/identifiers":     {writeKey, aMeter, `{"identifier": "further"}`},
		"DELETE /v1/meters/:id/identifiers":   {access: writeKey, record: aMeter},
		"POST /v1/meters/:id/merge":           {writeKey, aMeter, `{"fromMeterId": "none"}`},
	})
}

const meterList = `Our sites

Název;EAN;EIC;Komodita
Mill;859182400100000004;-;elektřina
Boiler;;27ZG100Z0000001X;plyn
Shed;8,59182E+17;;
Mill;8591 8240 0100 0000 04;mill-2;
;mill-2;27zg100z0000001x;
Barn;barn;;coal
Office;office;-;
`

func meterCalled(t *testing.T, c *hub.Client, identifier string) api.Meter {
	found := hub.All[api.Meter](c, "/v1/meters?identifier="+identifier)
	require.Len(t, found, 1, identifier)
	return found[0]
}

func TestMetersComeFromAListAndHaveSeveralIdentifiers(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	upload := func() meter.Listed {
		return hub.JSON[meter.Listed](c.Upload("/v1/meters/list/import?timeZone=Europe/Prague", []byte(meterList)).Want(200))
	}
	first, second := upload(), upload()
	require.Equal(t, []int{3, 1, 0, 3}, []int{first.Added, first.Updated, first.Unchanged, first.Refused})
	require.Equal(t, []int{0, 0, 4, 3}, []int{second.Added, second.Updated, second.Unchanged, second.Refused})
	for i, cause := range []string{"lost its last digits", "two meters", `"coal" is not an energy type`} {
		require.Equal(t, []int{6, 8, 9}[i], first.Problems[i].Row)
		require.Contains(t, first.Problems[i].Message, cause)
	}
	require.Contains(t, c.Upload("/v1/meters/list/import", []byte("name\nMill")).Want(422).Body, "identifier or EAN")

	mill, boiler := meterCalled(t, c, "MILL-2"), meterCalled(t, c, "27zg+100z0000001x")
	require.Equal(t, []string{"859182400100000004", "mill-2"}, mill.Identifiers)
	require.Equal(t, "Europe/Prague", mill.TimeZone)
	require.Equal(t, meter.NaturalGas, boiler.EnergyType)
	require.Empty(t, mill.Warnings)
	require.Contains(t, h.SignIn(h.A.Admin).Get("/meters?q=LL-2").Want(200).Body, mill.ID.String())
	require.Empty(t, hub.All[api.Meter](h.API(h.B.Key), "/v1/meters?identifier=mill-2"))

	path := "/v1/meters/" + mill.ID.String()
	for range 2 {
		added := hub.JSON[api.Meter](c.Send(http.MethodPost, path+"/identifiers", `{"identifier": "859182400100000005"}`).Want(200))
		require.Len(t, added.Identifiers, 3)
		require.Contains(t, added.Warnings[0], "check character")
	}
	require.Contains(t, c.Send(http.MethodPost, path+"/identifiers", `{"identifier": "OFFICE"}`).Want(409).Body, "merge")
	c.Send(http.MethodPost, "/v1/meters", `{"identifier": "Mill-2"}`).Want(409)
	c.Send(http.MethodDelete, path+"/identifiers?identifier=859182400100000005", "").Want(200)
	require.Equal(t, "mill-2", hub.JSON[api.Meter](c.Send(http.MethodDelete, path+"/identifiers?identifier=859182400100000004", "").Want(200)).Identifier)
	c.Send(http.MethodDelete, path+"/identifiers?identifier=mill-2", "").Want(409)

	foreign := hub.JSON[api.Meter](h.API(h.B.Key).Send(http.MethodPost, "/v1/meters", `{"identifier": "mill-2"}`).Want(201))
	for status, from := range map[int]api.Meter{404: foreign, 409: boiler, 422: mill} {
		c.Send(http.MethodPost, path+"/merge", asJSON(t, api.MeterMerge{From: from.ID.String()})).Want(status)
	}
}

func TestAMergedMeterHasAllAndIsErasedWhole(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	const point, ean = "87654321", "859182400100000004"
	c := h.API(h.A.Key)
	bill := func(number, identifier string) {
		h.Invoices.Ingest(t.Context(), h.A.ID, invoice.Source{}, invoice.Document{
			Supplier: invoice.Party{Name: "Volt"}, Number: number, IssuedOn: "2026-01-31", Currency: "EUR",
			Gross: "121", DeliveryPoints: []string{identifier},
		})
	}
	bill("1", point)
	bill("2", ean)

	// The customer's meter is the second of a batch, so it is not the subject of the batch's events.
	var batch []meter.Series
	for _, identifier := range []string{"bystander", point} {
		start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		batch = append(batch, meter.Series{
			Meter: meter.Identity{Identifier: identifier, EnergyType: meter.Electricity}, Quantity: meter.ActiveEnergy, Direction: meter.Consumption,
			Resolution: meter.PT1H, Points: []meter.Point{{Start: start, End: start.Add(time.Hour), Value: decimal.New(1, 0)}},
		})
	}
	require.NoError(t, h.DB.InTx(t.Context(), func(tx *postgres.Tx) error {
		_, err := h.Meters.Store(t.Context(), tx, h.A.ID, meter.FromPush, batch)
		return err
	}))
	h.Settle()
	require.Equal(t, 1, h.Count("events WHERE type = 'meter.identified'"))
	require.Equal(t, 1, h.Count("invoice_shares"), "the invoice that waited for the pushed meter")

	consent := consentAtFooBar(t, h, h.A.AddFooBar(), "customer", point, hub.Spec("-P3D", "-P2D"))
	from := meterCalled(t, c, point)
	readings := hub.All[api.Reading](c, "/v1/meters/"+from.ID.String()+"/readings")
	into := hub.JSON[api.Meter](c.Send(http.MethodPost, "/v1/meters", `{"identifier": "`+ean+`", "timeZone": "Asia/Tokyo"}`).Want(201))
	h.Settle()
	path := "/v1/meters/" + into.ID.String()
	merged := hub.JSON[api.Meter](c.Send(http.MethodPost, path+"/merge", asJSON(t, api.MeterMerge{From: from.ID.String()})).Want(200))
	require.Equal(t, []string{ean, point}, merged.Identifiers)
	c.Get("/v1/meters/" + from.ID.String()).Want(404)
	require.Equal(t, readings, hub.All[api.Reading](c, path+"/readings"))
	require.Equal(t, 2, h.Count("invoice_shares WHERE meter_id = ?", into.ID))
	require.Equal(t, 1, h.Count("permission_meters WHERE meter_id = ? AND permission_id = ?", into.ID, consent.ID))

	require.Contains(t, h.Payloads(), point)
	c.Send(http.MethodPost, "/v1/customers/erase", `{"connectionId": "customer"}`).Want(200)
	h.Settle()
	require.NotRegexp(t, point+"|"+ean, h.Payloads())
	require.Equal(t, 1, h.Count("meter_identifiers"))
}

func TestMetersAreListedAndMergedInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	file := filepath.Join(t.TempDir(), "meters.csv")
	require.NoError(t, os.WriteFile(file, []byte(meterList), 0o600))
	p := signedInBrowser(t, h)
	p.Open(h.PublicURL + "/meters")
	p.Click("Add from a file")
	p.Upload("CSV or XLSX file", file)
	p.Click("Add meters")
	p.WaitText("3 added")
	p.Audit("meter-list")

	p.Open(h.PublicURL + "/meters")
	p.Audit("meters-with-identifiers")
	p.Click("Mill")
	p.Fill("Further identifier", "859182400100000005")
	p.Click("Add identifier")
	p.WaitText("check character is wrong")
	p.Audit("meter-identifiers")
	p.Click("Merge")
	p.Audit("meter-merge-choose")
	p.Click("Office")
	p.Audit("meter-merge-confirm")
	p.Click("Merge the meters")
	p.WaitText("The meters are merged.")
	p.Click("Remove")
	p.WaitText("The identifier is removed.")
	require.Equal(t, []string{"859182400100000005", "mill-2", "office"}, meterCalled(t, h.API(h.A.Key), "office").Identifiers)
}
