package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/internal/testkit/browser"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// embeddingSite serves a tenant's own page around some buttons. The page notes their events in "seen".
func embeddingSite(t *testing.T, h *hub.Hub, buttons string) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><html lang="en"><title>Alpha</title><meta name="viewport" content="width=device-width">
			<style>html { font-size: 62.5% } body { font: 16px serif; text-align: center; background: #fff }</style>
			<script type="module" src="`+h.PublicURL+`/lib/eddie-components.js"></script>
			<script>
				var seen = [], handled = [], last;
				for (const name of ["dialog-open", "dialog-close", "request-created", "request-validated", "request-sent-to-permission-administrator", "request-accepted"])
					document.addEventListener("eddie-" + name, () => seen.push(name));
				document.addEventListener("eddie-request-status", (event) => last = event.detail);
			</script><main><h1>Alpha Energy</h1>`+buttons+`</main>`)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func allowAtUtility(tab *browser.Page) {
	tab.Click("Allow")
	tab.WaitText("Access granted")
}

func TestButtonOnAnotherOrigin(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.AddFooBar()
	need, account := h.A.AddNeed(hub.Spec("-P3D", "P1M")), h.A.AddNeed(accountNeedSpec())
	site := embeddingSite(t, h, fmt.Sprintf(`<eddie-connect-button id="b" connection-id="customer-1" data-need-id="%s" accounting-point-id="123"
		remember-permission-administrator onopen="handled.push(this.id)" onaccepted="handled.push(event.detail.status)" onclose="handled.push('close')"></eddie-connect-button>`, need))
	b := browser.New(t)
	b.ExpectError("blocked by CORS policy")
	b.ExpectError("net::ERR_FAILED")
	for _, status := range []int{400, 403, 404} {
		b.ExpectStatus(status)
	}
	disabled := func() string {
		b.WaitUntil(`probe.all("#open")[0]?.ariaBusy === null`)
		return b.Eval(`probe.all("#open")[0].disabled`)
	}
	b.Open(site)
	require.Equal(t, "true", disabled(), "the site is not listed")

	_, err := h.Tenants.SetOrigins(t.Context(), h.A.ID, []string{site})
	require.NoError(t, err)
	b.Open(site)
	require.Equal(t, "false", disabled())
	b.Audit("button")
	b.Click("Connect with EDDIE")
	b.WaitText("7 Nov 2026 to 10 Dec 2026")
	b.Audit("button-need")
	require.Equal(t, "solid true", b.Eval(`(({borderTopStyle, boxShadow}) => borderTopStyle + " " + (boxShadow !== "none"))(getComputedStyle(probe.all("dialog")[0]))`),
		"Tailwind's variables have their initial values in a shadow root")
	b.Click("Continue")
	b.Select("Country", "United States")
	b.Click("Create the request")
	b.WaitText("Your request is ready")
	b.Audit("button-ready")
	b.InNewTab("Continue to your utility", allowAtUtility)
	b.WaitText("Access granted")
	b.Audit("button-accepted")
	b.Click("Done")
	b.WaitUntil(`seen.includes("dialog-close")`)
	require.Equal(t, "dialog-open,request-created,request-validated,request-sent-to-permission-administrator,request-accepted,dialog-close", b.Eval("seen.join()"))
	require.Equal(t, "b,ACCEPTED,close", b.Eval("handled.join()"))
	require.Equal(t, "customer-1 us-green-button", b.Eval(`last.connectionId + " " + last.dataSourceInformation.regionConnectorId`))

	b.Eval("b.reset(); b.openDialog()")
	b.Click("Continue")
	b.WaitText("Create the request")
	require.Equal(t, utility.Lakeside.Name, b.Eval(`probe.all("us-green-button-pa-ce")[0].getAttribute("company-name")`), "it is remembered")

	// Only foo-bar takes two needs at once. It has a field, and gets the request before the customer goes there.
	b.Eval(fmt.Sprintf(`seen = []; b.setAttribute("data-need-id", "%s, %s")`, need, account))
	require.Equal(t, "false", disabled())
	b.Click("Continue")
	b.Click("Create the request")
	b.WaitText("Metering point: does not have the right form")
	b.Audit("button-form")
	b.Fill("Metering point", "12345678")
	h.Fault(foobar.Provider, sandbox.Fault{Mode: sandbox.RateLimited, RetryAfter: time.Minute})
	b.Click("Create the request")
	b.WaitText("Your utility cannot be reached")
	h.Sandbox.ClearFault(foobar.Provider)
	h.Advance(2 * time.Hour)
	b.InNewTab("Continue to your utility", allowAtUtility)
	b.WaitText("Access granted")
	require.Equal(t, "2", b.Eval(`seen.filter((name) => name === "request-accepted").length`))

	for _, misconfigure := range []string{`"data-need-id", "none"`, `"permission-administrator", "none"`, `"connection-id", ""`} {
		b.Open(site)
		b.Eval("b.setAttribute(" + misconfigure + ")")
		require.Equal(t, "true", disabled(), misconfigure)
	}
	require.NoError(t, h.Permissions.EnableNeed(t.Context(), h.A.ID, need, false))
	b.Open(site)
	require.Equal(t, "true", disabled(), "the need is disabled")
}

func TestButtonPage(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	need := h.A.AddNeed(hub.Spec("-P3D", "-P2D"))
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)
	b.Click("Connect button")
	b.Fill("Origins", "alpha")
	b.Click("Save")
	b.WaitText("is not an origin")
	b.Fill("Origins", "https://www.alpha.example/connect")
	b.Click("Save")
	b.WaitText("The allowed sites are saved.")
	require.Contains(t, b.Text(".copy-field code"), `data-need-id="`+need.String())
	b.WaitUntil(`probe.all("#open:enabled").length`)
	b.Audit("button-page")

	b.Click("Connect with EDDIE")
	b.Click("Continue")
	b.Click("Create the request")
	b.InNewTab("Continue to your utility", func(tab *browser.Page) { tab.Click("Deny") })
	b.WaitText("Access refused")
	b.Click("Start again")
	b.WaitText("Privacy policy")
}
