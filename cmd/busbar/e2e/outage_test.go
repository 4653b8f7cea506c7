package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func awaitCall(t *testing.T, h *hub.Hub, provider string, calls int) {
	t.Helper()
	require.Eventually(t, func() bool { return len(h.Sandbox.Requests(provider)) > calls }, time.Minute, 10*time.Millisecond)
}

// TestConsentOutlastsADatabaseOutage has the database go while the utility takes the single-use code.
func TestConsentOutlastsADatabaseOutage(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	callback, err := url.Parse(r.Decide(allow))
	require.NoError(t, err)
	calls, page := len(h.Sandbox.Requests(utility.Provider)), make(chan struct{})
	h.Fault(utility.Provider, sandbox.Fault{Mode: sandbox.Hang})
	go func() {
		defer close(page)
		h.Router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, callback.RequestURI(), nil))
	}()
	awaitCall(t, h, utility.Provider, calls)

	restore := testdb.Outage(t, h.DatabaseURL)
	h.Sandbox.ClearFault(utility.Provider)
	<-page
	client := h.API(h.A.Key)
	for _, path := range []string{"/readyz", "/v1/meters", "/trends/1", r.Link} {
		client.Get(path).Want(http.StatusServiceUnavailable)
	}
	client.Get("/healthz").Want(http.StatusOK)
	time.Sleep(500 * time.Millisecond) // for the reply to find no database
	restore()

	h.Settle()
	require.Equal(t, permission.Fulfilled, r.Load().Status)
}

// TestLostJobIsReplaced leaves a job as a process does that is killed before the step begins.
func TestLostJobIsReplaced(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	_, err := h.DB.ExecContext(t.Context(), `
		CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NOT EXISTS (SELECT FROM river_job WHERE kind = NEW.kind) THEN
				NEW.state = 'running'; NEW.attempt = 1; NEW.attempted_at = now() - interval '11 seconds';
			END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER lose BEFORE INSERT ON river_job FOR EACH ROW WHEN (NEW.kind = 'permission.step') EXECUTE FUNCTION lose()`)
	require.NoError(t, err)
	h.Callback(r.Decide(allow))
	h.Settle()
	require.Equal(t, permission.Fulfilled, r.Load().Status)
	require.Equal(t, 1, h.Count("river_job WHERE kind = 'permission.step' AND state = 'running' AND unique_key IS NULL"))
}

func TestCallbackGoesOnWithoutTheCustomer(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	application := permission.Application{RegionID: foobar.Provider, Customer: "customer-1", Values: connection.Values{"meteringPointId": "10000001"}}
	account := permission.NeedSpec{Type: permission.AccountData, Name: "Contract", Purpose: "To test.", Description: "Test", PolicyLink: "https://example.com/privacy"}
	for _, spec := range []permission.NeedSpec{hub.Spec("-P3D", "-P2D"), account} {
		need, err := h.Permissions.Need(t.Context(), h.A.ID, h.A.AddNeed(spec))
		require.NoError(t, err)
		application.Needs = append(application.Needs, need)
	}
	started, err := h.Permissions.Apply(t.Context(), application)
	require.NoError(t, err)
	h.Settle()
	callback, err := demo.Customer{MeteringPoint: "10000001"}.Decide(t.Context(), started.URL.String(), allow)
	require.NoError(t, err)

	// The tab is closed while the first of the two permissions is being confirmed.
	calls, page := len(h.Sandbox.Requests(foobar.Provider)), make(chan struct{})
	h.Fault(foobar.Provider, sandbox.Fault{Mode: sandbox.Hang})
	tab, closeTab := context.WithCancel(t.Context())
	go func() {
		defer close(page)
		h.Router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(tab, http.MethodGet, strings.TrimPrefix(callback, h.PublicURL), nil))
	}()
	awaitCall(t, h, foobar.Provider, calls)
	closeTab()
	h.Sandbox.ClearFault(foobar.Provider)
	<-page
	h.Settle()
	require.Equal(t, 2, h.Count("permissions WHERE ending = ?", permission.Fulfilled))
}

func TestRunNowIsNotLostInARunThatHasListed(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Sandbox.Suppliers.EInvoiceList.SetPageSize(1000)
	h.Fault(supplier.EInvoiceList, sandbox.Fault{Mode: sandbox.Hang, PathPrefix: "/api/files"})
	id := h.A.Connect(supplier.EInvoiceList, "Bills", demo.SupplierValues(supplier.EInvoiceList))
	awaitCall(t, h, supplier.EInvoiceList, 1)
	h.Sandbox.Suppliers.EInvoiceList.Put(supplier.Invoice{Number: "LATE-1", KWh: 100, NetCents: 3000})
	_, err := h.Connections.RunNow(t.Context(), h.A.ID, id)
	require.NoError(t, err)
	h.Sandbox.ClearFault(supplier.EInvoiceList)
	h.Settle()
	require.Equal(t, 1, h.Count("invoices WHERE number = 'LATE-1'"))
}

func TestAPermissionWithoutItsCredentialsEnds(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "P1M")).Accept("house")
	_, err := h.DB.ExecContext(t.Context(), "DELETE FROM credentials WHERE owner_id = ?", r.ID)
	require.NoError(t, err)
	h.Advance(48 * time.Hour)
	require.Contains(t, r.Statuses(), permission.Unfulfillable)
}
