package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/browser"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func signedInBrowser(t *testing.T, h *hub.Hub) *browser.Page {
	t.Helper()
	b := browser.New(t)
	b.Open(h.PublicURL)
	b.Fill("E-mail", h.A.Admin)
	b.Fill("Password", hub.Password)
	b.Click("Sign in")
	return b
}

// TestFirstSteps follows docs/first-steps.md in the browser.
func TestFirstSteps(t *testing.T) {
	t.Parallel()
	h := hub.Empty(t)
	b := browser.New(t)
	b.ExpectStatus(422)
	token, err := h.Tenants.NewSetupToken(t.Context())
	require.NoError(t, err)

	b.Open(h.PublicURL + "/setup/" + token)
	b.Audit("setup")
	b.Fill("Company name", "Alpha Energy")
	b.Fill("E-mail", "admin@alpha.example")
	b.Fill("Password", hub.Password)
	b.Click("Set up")
	b.Audit("dashboard-empty")
	h.Visitor().Get("/setup/" + token).Want(404)

	b.Click("Connect a utility")
	b.Audit("connection-choose")
	b.Click("Green Button utility")
	require.Equal(t, h.SandboxURL.String()+"/#"+utility.Provider, b.Attr(`main a[target]`, "href"))
	for label, value := range map[string]string{
		"Name": utility.Lakeside.Name, "Client ID": utility.Lakeside.ID, "Client secret": utility.Lakeside.Secret, "Time zone": "Lakeside",
	} {
		b.Fill(label, value)
	}
	b.Click("Save")
	b.WaitText("Must be a time zone such as America/New_York.")
	b.Audit("connection-form")
	b.Fill("Time zone", utility.Lakeside.TimeZone)
	b.Fill("Client secret", utility.Lakeside.Secret)
	b.Click("Save")
	b.Click("Test")
	b.WaitText("The provider answered.")

	b.Click("Data needs")
	b.Click("New data need")
	b.Fill("Name", "Three months of electricity")
	b.Fill("Description", "For tariff advice")
	b.Fill("Purpose", "To find the tariff that suits how you really use electricity.")
	b.Fill("Privacy policy", "https://example.com/privacy")
	b.Fill("First day", "-P3M")
	b.Audit("need-form")
	b.Click("Create data need")
	b.WaitText("10 Aug 2026 to 9 Nov 2026")
	b.Audit("need")
	b.Click("New consent link")
	b.Fill("Customer", "customer-1")
	b.Click("Create link")
	b.Audit("link")

	b.Open(b.Text(".copy-field code"))
	b.Audit("consent")
	b.Click("Continue to your utility")
	b.Audit("sandbox")
	b.Click("Allow")
	require.Equal(t, "OK", b.Attr("#outcome", "data-state"))
	b.Audit("callback-ok")

	h.Settle()
	b.Open(h.PublicURL + "/permissions")
	b.Click("customer-1")
	b.WaitText("100% of the days so far have readings.")
	b.Audit("permission")
	b.Open(h.PublicURL + b.Attr(`main a[href^="/meters/"]`, "href"))
	require.Equal(t, "92", b.Attr(`busbar-chart[data-state="ready"]`, "data-points"), "a bar for each day")
	b.Audit("meter")
	b.Drag(".chart-plot .u-over", 0.5, 0.55)
	b.WaitText("per 15 minutes")
	points, err := strconv.Atoi(b.Attr(`busbar-chart[data-state="ready"]`, "data-points"))
	require.NoError(t, err)
	require.Greater(t, points, 300)

	b.Open(h.SandboxURL.String())
	sample := h.Visitor().Get(h.SandboxURL.String() + b.Attr("#e-invoice-list a[download]", "href")).Want(200).Body
	path := filepath.Join(t.TempDir(), "invoice.xml")
	require.NoError(t, os.WriteFile(path, []byte(sample), 0o600))
	b.Fill("Mode", "5xx")
	b.Click("Set fault")
	b.Open(h.PublicURL + "/invoices")
	b.Click("Upload invoices")
	b.Upload("Files", path)
	b.Click("Upload")
	b.WaitText("It matches no meter yet.")
	b.Click("Inbox")
	b.Fill("Meter", "Electricity 4100011001")
	b.Click("Assign")
	b.WaitText("The invoice is assigned.")
	h.Settle()
	b.Click("Findings")
	b.WaitText("RE2026")

	b.Click("Connections")
	b.Click(utility.Lakeside.Name)
	b.Click("Test")
	b.WaitText("The test failed")
	b.Click("Attention")
	b.WaitText("Failing connections: 1")
	b.Click(utility.Lakeside.Name)
	b.Open(h.PublicURL + b.Attr(`main a[href^="/calls/"]`, "href"))
	b.WaitText("Down for maintenance")
}

// TestOtherPagesInTheBrowser audits the pages that TestFirstSteps does not pass.
func TestOtherPagesInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	fulfilled := h.A.Ask(hub.Spec("-P9D", "-P2D")).Accept("solar")
	denied, waiting := h.A.Ask(hub.Spec("-P1M", "P1Y")), h.A.Ask(hub.Spec("-P1M", "P1Y"))
	h.Fault(utility.Provider, sandbox.Fault{Mode: sandbox.RateLimited, PathPrefix: "/api", RetryAfter: time.Hour})
	delayed := h.A.Ask(hub.Spec("-P9D", "-P2D")).Accept("house")
	invitation, err := h.Tenants.Invite(t.Context(), h.A.ID, "new@alpha.example", "viewer")
	require.NoError(t, err)

	b := signedInBrowser(t, h)
	b.ExpectStatus(404)
	callback := denied.Decide(utility.Choice{Household: "house"})
	call := hub.All[api.Call](h.API(h.A.Key), "/v1/external-connectors/"+h.A.Utility.String()+"/logs")[0]
	for _, page := range []struct{ name, address, says string }{
		{"callback-denied", callback, "Access refused"},
		{"callback-error", callback, "Nothing has changed"},
		{"consent-closed", h.PublicURL + "/consent/gone", "no longer open"},
		{"invitation", h.PublicURL + "/invitations/" + invitation, "Join Alpha Energy"},
		{"sign-in", h.PublicURL + "/sign-in", "Sign in"},
		{"dashboard", h.PublicURL, "Connection failing"},
		{"permission-delayed", h.PublicURL + "/permissions/" + delayed.ID.String(), "Try again now"},
		{"needs", h.PublicURL + "/data-needs", "1 month back to 1 year ahead"},
		{"meters", h.PublicURL + "/meters", "Electricity"},
		{"meter-form", h.PublicURL + "/meters/new", "Identifier"},
		{"connections", h.PublicURL + "/connections", "Failing"},
		{"connection", h.PublicURL + "/connections/" + h.A.Utility.String(), "Failing since"},
		{"calls", h.PublicURL + "/calls", "Exchange code"},
		{"call", h.PublicURL + "/calls/" + call.ID.String(), "HTTP 429"},
		{"users", h.PublicURL + "/users", "new@alpha.example"},
		{"keys", h.PublicURL + "/keys", "Test key"},
		{"tenants", h.PublicURL + "/tenants", "Beta Energy"},
		{"account", h.PublicURL + "/account", "Operator"},
		{"api-docs", h.PublicURL + "/api-docs", "/v1/consent-links"},
		{"not-found", h.PublicURL + "/meters/none", "Meter not found"},
		{"permissions", h.PublicURL + "/permissions", "Waiting for customer"},
	} {
		b.Open(page.address)
		b.WaitText(page.says)
		b.Audit(page.name)
	}

	b.Fill("Search", waiting.Load().Customer)
	b.WaitFor("#list tbody tr:only-child")
	require.Contains(t, b.URL(), "q="+waiting.Load().Customer)
	b.Select("Status", permission.Fulfilled.Label())
	b.WaitText("Nothing matches")

	raw := hub.JSON[api.List[struct{ Data permission.RawMessage }]](h.API(h.A.Key).Get("/v1/events?type=permission.raw-data&subject=" + fulfilled.ID.String()))
	file := filepath.Join(t.TempDir(), "download.xml")
	require.NoError(t, os.WriteFile(file, []byte(raw.Items[0].Data.RawPayload), 0o600))
	b.Open(h.PublicURL + "/meters/import")
	b.Upload("Files", file)
	b.Click("Import")
	b.WaitText("download.xml was imported")
	b.Audit("import")
	require.Equal(t, 1, h.Count("meters"), "the file is of the meter that the consent brought")
}

// TestManagingConsentsInTheBrowser follows one customer from a link made in bulk to their erasure.
func TestManagingConsentsInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Sandbox.Utility.Withhold(hub.Epoch.Add(-12*day), hub.Epoch.Add(-9*day))
	other := h.A.Ask(hub.Spec("-P45D", "P20D")).Accept("house")
	via := h.A.AddFooBar()
	consentAtFooBar(t, h, via, "Eva/7", "12345678", accountSpec())
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)
	b.WaitText("Consents that end within 30 days")
	b.Audit("dashboard-ending")
	b.Click("Renew")
	require.Equal(t, other.Load().Customer, b.Eval(`document.querySelector("textarea").value`))

	b.Open(h.PublicURL + "/data-needs/new")
	b.Check("Accounting point data")
	require.NotContains(t, b.Text("main"), "Energy type")
	b.Check("Readings")
	b.Fill("First day", "-P3D")
	b.Fill("Last day", "P1M")
	b.Select("Move the first day back to the start of its", "Week")
	b.Select("Offer it in", "Only some regions")
	b.Check("foo-bar")
	b.Click("Preview")
	b.WaitText("2 Nov 2026 to 10 Dec 2026")
	b.Audit("need-preview")
	for label, value := range map[string]string{"Name": "This month", "Description": "Trial", "Purpose": "To advise you.", "Privacy policy": "https://example.com"} {
		b.Fill(label, value)
	}
	b.Click("Create data need")
	b.WaitText("Only foo-bar")
	b.Click("New consent link")
	b.Fill("Customer", "Adam\nEva/7")
	b.Click("Create link")
	b.Audit("links")

	b.Open(strings.Split(strings.Split(b.Text(".copy-field code"), "\n")[2], "\t")[1])
	b.Fill("Metering point", "123")
	b.Click("Continue to your utility")
	b.WaitFor("[aria-invalid]")
	b.Audit("consent-field")
	b.Fill("Metering point", "12345678")
	b.Click("Continue to your utility")
	b.Click("Allow")
	b.Audit("callback-shares")
	h.Settle()

	b.Open(h.PublicURL + "/permissions/" + other.ID.String())
	b.Fill("First day", "2020-01-01")
	b.Click("Retransmit")
	b.WaitText("The retransmission was refused: the permission covers")
	b.Fill("First day", "2026-11-08")
	b.Click("Retransmit")
	b.WaitText("The utility was asked again.")
	b.Audit("permission-calendar")

	b.Click("Permissions")
	b.Check("Tick " + other.Load().Customer)
	b.Audit("permissions-bulk")
	b.Click("Terminate")
	b.WaitText("1 of 1 went ahead")
	require.Equal(t, permission.Terminated, other.Load().Ending)
	b.Click("Permissions")
	b.Check("Tick all on this page")
	b.Click("Retransmit")
	b.WaitText("1 of 3 went ahead")
	h.Settle()
	for _, page := range [][2]string{
		{"/commands", "Not active"}, {"/health", "Foo-Bar Grid"}, {"/data-needs/upload", "data-needs.json"},
		{"/connections/" + h.A.Utility.String(), "/notifications/" + h.A.Utility.String()},
	} {
		b.Open(h.PublicURL + page[0])
		b.WaitText(page[1])
		b.Audit("manage-" + strings.Split(page[0], "/")[1])
	}
	b.Click("Meters")
	b.Click("12345678")
	b.WaitText("Street")
	b.Audit("meter-account")

	b.Click("Eva/7")
	b.Click("All about Eva/7")
	customer := b.URL()
	b.Click("Create sharing link")
	b.Audit("customer")
	b.Open(b.Text(".copy-field code"))
	b.Audit("sharing")
	b.Click("Withdraw")
	require.NotContains(t, b.Text("main"), "You are sharing this")
	h.Settle()

	b.Open(customer)
	b.Click("Eva/7")
	b.WaitText("The utility has closed the consent")
	require.Contains(t, b.Text("main dl"), "The customer withdrew it.")
	b.Audit("permission-ended")
	b.Open(customer)
	b.Check("I understand that this cannot be undone")
	b.Click("Erase this customer")
	b.WaitText("The customer is erased.")
	require.NotContains(t, b.Text("main"), "Eva/7")
}
