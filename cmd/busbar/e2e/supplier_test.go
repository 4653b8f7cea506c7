package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /v1/external-connectors/:id/failed-invoices":          {access: readKey, record: aConnection},
		"POST /v1/external-connectors/:id/failed-invoices/dismiss": {writeKey, aConnection, `{"key": "1"}`},
		"POST /connections/:id/dismiss":                            {admin, aConnection, "key=1"},
	})
}

func exampleSupplier(h *hub.Hub) string {
	return strings.Replace(catalogue.ExampleSupplier, "https://supplier.example", h.SandboxURL.String()+"/"+supplier.Example, 1)
}

// supplierFeed is one of tenant A's connections to a supplier.
type supplierFeed struct {
	t  *testing.T
	h  *hub.Hub
	id uuid.UUID
}

func connectSupplier(t *testing.T, h *hub.Hub, provider, history string) supplierFeed {
	t.Helper()
	if provider == supplier.Example {
		_, err := h.Connections.AddProvider(t.Context(), exampleSupplier(h))
		require.NoError(t, err)
	}
	values := demo.SupplierValues(provider)
	values["history"] = history
	f := supplierFeed{t, h, h.A.Connect(provider, provider, values)}
	h.Settle()
	return f
}

func (f supplierFeed) path() string { return "/v1/external-connectors/" + f.id.String() }

func (f supplierFeed) state() api.Connector {
	return hub.JSON[api.Connector](f.h.API(f.h.A.Key).Get(f.path()).Want(200))
}

func (f supplierFeed) run() {
	f.h.API(f.h.A.Key).Send(http.MethodPost, f.path()+"/run", "")
	f.h.Settle()
}

// failed returns the causes by number.
func (f supplierFeed) failed() map[string]string {
	causes := map[string]string{}
	for _, each := range hub.All[api.FailedInvoice](f.h.API(f.h.A.Key), f.path()+"/failed-invoices") {
		causes[each.Number] = each.Cause
	}
	return causes
}

func (f supplierFeed) invoices() map[string]*invoice.Invoice {
	page, err := f.h.Invoices.List(f.t.Context(), f.h.A.ID, invoice.Filter{ConnectionID: f.id}, postgres.Paging{Limit: 1000})
	require.NoError(f.t, err)
	byNumber := map[string]*invoice.Invoice{}
	for _, inv := range page.Items {
		byNumber[inv.Number] = inv
	}
	require.Len(f.t, byNumber, len(page.Items))
	return byNumber
}

// holds requires exactly these invoices, each with its amount, kind, delivery point and PDF.
func (f supplierFeed) holds(want []supplier.Invoice) {
	f.t.Helper()
	got := f.invoices()
	require.NotEmpty(f.t, want)
	require.Len(f.t, got, len(want), "%v %s", f.failed(), f.state().Failure)
	for _, w := range want {
		require.Contains(f.t, got, w.Number)
		inv, err := f.h.Invoices.Get(f.t.Context(), f.h.A.ID, got[w.Number].ID)
		require.NoError(f.t, err)
		cost := fmt.Sprintf("%d.%02d", w.GrossCents()/100, w.GrossCents()%100)
		require.EqualValues(f.t, map[supplier.Kind]string{"": cost, supplier.CreditNote: "-" + cost}[w.Kind], inv.CostGross, w.Number)
		require.Equal(f.t, []string{w.DeliveryPoint}, inv.DeliveryPoints)
		require.Empty(f.t, inv.Warnings)
		var pdf bytes.Buffer
		for _, file := range inv.Files {
			if file.Name == w.Number+".pdf" {
				require.NoError(f.t, f.h.Invoices.CopyFile(f.t.Context(), &pdf, file))
			}
		}
		require.Equal(f.t, w.PDF(), pdf.Bytes())
	}
}

func downloads(h *hub.Hub) int { return h.Count("calls WHERE operation = 'download a file'") }

func TestTheBuiltInSuppliers(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	_, err := h.Meters.Create(t.Context(), h.A.ID, meter.Identity{Identifier: supplier.FakturoidPoint, EnergyType: meter.Electricity})
	require.NoError(t, err)
	all := h.Sandbox.Suppliers
	all.UtilityAPI.SetPageSize(20)
	utility, fakturoid, list := connectSupplier(t, h, supplier.UtilityAPI, "P5Y"), connectSupplier(t, h, supplier.Fakturoid, "P5Y"), connectSupplier(t, h, supplier.EInvoiceList, "P5Y")
	require.Len(t, utility.invoices(), 20, "UtilityAPI wants a minute between pages")
	require.Contains(t, fakturoid.failed()["FV20260380"], "not have the file ready")
	require.NotContains(t, fakturoid.invoices(), "FV20260380", "an invoice waits for its file")

	h.Advance(61 * time.Second)
	utility.holds(all.UtilityAPI.Invoices())
	fakturoid.holds(all.Fakturoid.Invoices())
	list.holds(all.EInvoiceList.Invoices())
	require.Empty(t, fakturoid.failed())
	require.Equal(t, invoice.Matched, fakturoid.invoices()["FV20261001"].Status)
	require.Equal(t, invoice.Unmatched, fakturoid.invoices()["FV20261002"].Status)
	require.EqualValues(t, "2026-10-31", utility.invoices()["920261001"].PeriodEnd, "it is November in UTC")
	require.Regexp(t, `level=INFO msg="supplier invoice ingestion run completed" provider=utilityapi .* invoices=26 failed=0 duration=`, h.Logs.String())
	require.Contains(t, h.Logs.String(), "could not be matched to any meter")
	require.NotContains(t, h.Logs.String(), "level=ERROR")

	produced := map[string]int{}
	for _, call := range hub.All[api.Call](h.API(h.A.Key), utility.path()+"/logs") {
		require.Empty(t, call.Reply)
		produced[call.Operation] += len(call.Result.Invoices)
	}
	require.Equal(t, map[string]int{"list invoices": 26, "download a file": 26}, produced)

	before := downloads(h)
	h.Advance(25 * time.Hour)
	require.Equal(t, before, downloads(h), "the overlap downloads nothing again")
	require.WithinDuration(t, h.Now().Add(day), fakturoid.state().NextRun, time.Minute)
	h.Advance(30 * day)
	require.Contains(t, utility.invoices(), "920261101")
	require.Contains(t, fakturoid.invoices(), "FV20261101")
	require.Contains(t, list.invoices(), "RE20261101")
	require.Equal(t, before+4, downloads(h))
	for _, secret := range []string{supplier.UtilityAPIToken, supplier.FakturoidSecret, supplier.EInvoiceToken} {
		require.NotContains(t, h.Dump()+h.Logs.String(), secret)
	}
}

func TestTheCursorOverlapsAndAFailedInvoiceIsTriedAfterItHasMoved(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	source := h.Sandbox.Suppliers.Example
	lost := supplier.Invoice{Number: "LOST", Issued: hub.Epoch.Add(-60 * day), NetCents: 100, Lost: true}
	source.Put(lost)
	f := connectSupplier(t, h, supplier.Example, "P3M")
	require.Len(t, f.invoices(), 3, "the rest of the batch goes on")
	require.Contains(t, f.failed()["LOST"], "HTTP 404")
	require.Empty(t, f.state().Failure)
	require.Contains(t, h.SignIn(h.A.Admin).Get("/connections/"+f.id.String()).Body, "A file cannot be downloaded")

	h.Advance(60 * day)
	require.Contains(t, f.invoices(), "EX20261201")
	require.Contains(t, f.failed(), "LOST")
	lost.Lost = false
	source.Put(lost)
	h.Advance(25 * time.Hour) // by now its link has expired too
	require.Contains(t, f.invoices(), "LOST")
	require.Empty(t, f.failed())

	// The newest is of 5 January, and the overlap is 14 days.
	source.Put(supplier.Invoice{Number: "LATE", Issued: time.Date(2026, 12, 22, 0, 0, 0, 0, time.UTC), NetCents: 100})
	source.Put(supplier.Invoice{Number: "TOO-LATE", Issued: time.Date(2026, 12, 21, 0, 0, 0, 0, time.UTC), NetCents: 100})
	source.EndSessions()
	f.run()
	require.Contains(t, f.invoices(), "LATE")
	require.NotContains(t, f.invoices(), "TOO-LATE", "Run now keeps the cursor")

	h.API(h.A.Key).Send(http.MethodPatch, f.path(), `{"settings": {"history": "P1Y", "interval": "hourly"}}`).Want(200)
	h.Settle()
	require.Contains(t, f.invoices(), "TOO-LATE", "another history starts over")
	h.Advance(time.Minute)
	require.WithinDuration(t, h.Now().Add(time.Hour), f.state().NextRun, time.Minute)

	lost.NetCents, lost.Issued = 200, h.Now()
	source.Put(lost)
	f.run()
	require.Equal(t, 1, h.Count("invoices WHERE status = 'conflict'"), "a change is flagged")
}

func TestAWithdrawnInvoiceIsFlaggedAndAFailedOneCanBeDismissed(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	source, c, pages := h.Sandbox.Suppliers.Example, h.API(h.A.Key), h.SignIn(h.A.Admin)
	lost := supplier.Invoice{Number: "LOST", Issued: hub.Epoch.Add(-day), NetCents: 100, Lost: true}
	void := supplier.Invoice{Number: "VOID", DeliveryPoint: shopEAN, Issued: hub.Epoch.Add(-day), NetCents: 100}
	source.Put(lost)
	source.Put(void)
	f := connectSupplier(t, h, supplier.Example, "P3M")
	h.Advance(time.Minute)
	void.Kind = supplier.ProForma // which this definition's filter leaves out
	source.Put(void)
	f.run()
	h.Advance(time.Minute)
	f.run()
	require.Contains(t, f.failed()["VOID"], "has cancelled")
	require.Contains(t, strings.Join(f.invoices()["VOID"].Warnings, " "), "has cancelled")
	require.Equal(t, 1, h.Count("events WHERE type = 'invoice.flagged'"))
	shown := pages.Get("/connections/" + f.id.String()).Want(200).Body
	require.Contains(t, shown, "/invoices/"+f.invoices()["VOID"].ID.String())
	require.Contains(t, shown, "/connections/"+f.id.String()+"/dismiss")

	for _, each := range hub.All[api.FailedInvoice](c, f.path()+"/failed-invoices") {
		c.Send(http.MethodPost, f.path()+"/failed-invoices/dismiss", fmt.Sprintf(`{"key": %q}`, each.Key)).Want(200)
	}
	before := downloads(h)
	h.Advance(time.Minute)
	f.run()
	require.Empty(t, f.failed())
	require.Equal(t, before, downloads(h))
	lost.Lost, lost.NetCents = false, 200
	source.Put(lost)
	f.run()
	require.Contains(t, f.invoices(), "LOST", "a change brings it back")
}

func TestCallsAndMetersLinkToTheirInvoices(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	m, err := h.Meters.Create(t.Context(), h.A.ID, meter.Identity{Identifier: supplier.FakturoidPoint, EnergyType: meter.Electricity})
	require.NoError(t, err)
	f, pages := connectSupplier(t, h, supplier.Fakturoid, "P3M"), h.SignIn(h.A.Admin)
	follow := func(from, prefix string) string {
		link := regexp.MustCompile(`href="(` + regexp.QuoteMeta(prefix) + `[0-9a-f-]{36})"`).FindStringSubmatch(pages.Get(from).Want(200).Body)
		require.NotNil(t, link, from)
		return link[1]
	}
	list := follow("/meters/"+m.ID.String(), "/invoices?meterId=")
	require.Contains(t, pages.Get(follow(list, "/invoices/")).Want(200).Body, "/meters/"+m.ID.String())
	calls := hub.All[api.Call](h.API(h.A.Key), f.path()+"/logs")
	call := calls[slices.IndexFunc(calls, func(c api.Call) bool { return c.Result != nil && len(c.Result.Invoices) > 0 })]
	require.Contains(t, pages.Get(follow("/calls/"+call.ID.String(), "/invoices/")).Want(200).Body, call.Result.Invoices[0].Number)
}

func TestAFailingSupplierStopsNoOther(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Fault(supplier.UtilityAPI, sandbox.Fault{Mode: sandbox.OutagePage})
	wrong := demo.SupplierValues(supplier.Fakturoid)
	wrong["clientSecret"] = "expired"
	other := h.B.Connect(supplier.Fakturoid, "Expired", wrong)
	down, working := connectSupplier(t, h, supplier.UtilityAPI, "P3M"), connectSupplier(t, h, supplier.Fakturoid, "P3M")
	require.Len(t, working.invoices(), 7)
	require.Contains(t, down.state().Failure, "web page instead of data")
	require.Contains(t, h.API(h.B.Key).Get("/v1/external-connectors/"+other.String()).Body, "refused the credentials")
	require.Contains(t, h.Logs.String(), "failed after retries were exhausted")

	h.Sandbox.ClearFault(supplier.UtilityAPI)
	h.Fault(supplier.UtilityAPI, sandbox.Fault{Mode: sandbox.RateLimited, PathPrefix: "/api/files", Times: 1, RetryAfter: 10 * time.Minute})
	h.Advance(time.Minute)
	require.Empty(t, down.invoices(), "it waits as it was asked to")
	h.Advance(11 * time.Minute)
	h.Advance(time.Minute)
	require.Len(t, down.invoices(), 2)
	require.Empty(t, down.state().Failure)
}

func TestAddingASupplierInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	source := h.Sandbox.Suppliers.Example
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)
	b.Click("Providers")
	b.Click("New supplier")
	b.Fill("Definition", strings.Replace(exampleSupplier(h), "edges[].node", "edges[.node", 1))
	b.Click("Save")
	b.WaitText("Line 31, invoices.records")
	b.Fill("Definition", exampleSupplier(h))
	b.Fill("Sample reply", `{"data": {"bills": {"edges": [{"node": {"id": 1, "type": "ESTIMATE"}}, {"node": {"id": 2, "reference": "B-2"}},
		{"node": {"id": 3, "reference": "B-3", "issuedAt": "2026-03-01T00:30:00+01:00", "supplyPoint": "12", "netPence": 100000, "grossPence": 121050}}]}}}`)
	b.Click("Try it")
	b.WaitText("1 Mar 2026")
	b.WaitText("The filter leaves it out")
	b.WaitText("It would fail: invoices.mapping")
	b.Audit("supplier-provider")
	b.Click("Save")

	b.Click("Connections")
	b.Click("New connection")
	b.Click("Example supplier")
	b.Fill("Name", "My supplier")
	b.Fill("Account number", supplier.ExampleAccount)
	b.Fill("API key", "wrong key")
	b.Select("History", "P5Y")
	b.Click("Save")
	b.WaitText("The API key is wrong")
	b.Click("Edit")
	b.Fill("API key", supplier.ExampleKey)
	b.Click("Save")
	h.Settle()
	b.Click("Test")
	b.WaitText("The provider answered with 5 invoices on the first page")
	b.WaitText("does not have the file ready yet")
	b.Audit("supplier-connection")

	h.Advance(time.Minute)
	f := supplierFeed{t, h, uuid.MustParse(b.URL()[len(b.URL())-36:])}
	f.holds(slices.DeleteFunc(source.Invoices(), func(i supplier.Invoice) bool { return i.Kind == supplier.ProForma }))
	calls, err := h.Connections.Calls(t.Context(), h.A.ID, connection.CallFilter{Connection: f.id}, postgres.Paging{Limit: 100})
	require.NoError(t, err)
	listing := slices.IndexFunc(calls.Items, func(c connection.Call) bool { return c.Result != nil && len(c.Result.Invoices) > 3 })
	b.Open(h.PublicURL + "/calls/" + calls.Items[listing].ID.String())
	b.WaitText(calls.Items[listing].Result.Invoices[0].Number)
	b.Audit("supplier-call")
	require.NotContains(t, h.Dump(), supplier.ExampleKey)
}
