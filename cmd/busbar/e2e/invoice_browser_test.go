package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

// TestInvoicesInTheBrowser takes a plain PDF to the books, and empties the inbox.
func TestInvoicesInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	c.Send(http.MethodPost, "/v1/meters", `{"identifier": "shop-1", "name": "Corner shop"}`).Want(201)
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)

	b.Click("Invoices")
	b.Click("Upload invoices")
	b.Upload("Files", reference.Path(t, "invoices/samples/pdf-without-xml.pdf"))
	b.Click("Upload")
	b.WaitText("pdf-without-xml.pdf")
	for label, value := range map[string]string{
		"Supplier": "Volt", "Number": "7", "Issued on": "2026-02-03", "Currency": "EUR", "Gross total": "12 100,x", "Delivery points": shopEAN,
		"Text": "Energy", "Quantity": "4,2", "Unit": "MWh", "Notes and references": "Period 1.1.2026 - 31.1.2026",
	} {
		b.Fill(label, value)
	}
	b.Click("Add a line")
	b.Click("Remove line 2")
	b.Click("Save invoice")
	b.WaitText("Correct the marked fields")
	b.Audit("invoice-form")
	b.Fill("Gross total", "12 100,50")
	b.Click("Save invoice")
	b.WaitText("12,100.50 EUR")
	b.Audit("invoice-unmatched")

	c.Send(http.MethodPost, "/v1/invoices", invoiceJSON("Volt", "7", "99", "")).Want(409)
	b.Click("Dashboard")
	b.Click("2 invoices in the inbox")
	b.Audit("invoice-inbox")
	b.Fill("Meter", "corner")
	b.WaitFor(`#meters option[value="shop-1"]`)
	b.Click("Assign")
	b.Click("Assign to Corner shop (shop-1)")
	require.Len(t, hub.All[api.Meter](c, "/v1/meters?identifier="+shopEAN), 1)
	b.Click("Compare")
	b.Audit("invoice-conflict")
	b.Click("Keep the first")
	b.WaitText("Nothing to follow up")

	b.Click("Invoices")
	b.Click("Upload invoices")
	b.Upload("Files", reference.Path(t, "invoices/samples/made-isdoc-electricity-overpaid.isdoc"))
	b.Click("Upload")
	b.WaitText("1 added")
	b.Audit("invoice-upload")
	b.Click(b.Text("td a"))
	b.Click("Create the meter")
	b.WaitText("the invoice is assigned to it")
	b.Audit("invoice-matched")

	b.Click("Suppliers")
	b.Click("Volt")
	b.Fill("Patterns", "Period {start} - {end}")
	b.Click("Save")
	b.Audit("supplier")
	b.Click("Invoices")
	b.Audit("invoice-list")
	b.Fill("Search", "volt")
	b.WaitUntil(`document.querySelectorAll("tbody tr").length === 1`)
	b.WaitText("1 Jan 2026 to 31 Jan 2026")
}
