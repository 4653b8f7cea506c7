package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const aFinding = "SELECT id FROM findings WHERE tenant_id = ?"

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /findings":               {access: member},
		"GET /findings/:id":           {access: member, record: aFinding},
		"GET /findings/tolerances":    {access: member},
		"POST /findings":              {access: admin},
		"POST /findings/:id":          {admin, aFinding, "to=resolved"},
		"POST /findings/tolerances":   {access: admin},
		"GET /v1/findings":            {access: readKey},
		"GET /v1/findings/sums":       {access: readKey},
		"GET /v1/findings/tolerances": {access: readKey},
		"GET /v1/findings/:id":        {access: readKey, record: aFinding},
		"GET /v1/invoices/:id/audit":  {access: readKey, record: anInvoice},
		"PATCH /v1/findings/:id":      {writeKey, aFinding, `{"status": "resolved"}`},
		"POST /v1/findings/settle":    {access: writeKey},
		"PUT /v1/findings/tolerances": {access: writeKey},
	})
}

// addFinding posts an invoice whose total is more than its one line of 100 EUR.
func addFinding(h *hub.Hub, number, net string) {
	h.API(h.A.Key).Send(http.MethodPost, "/v1/invoices", fmt.Sprintf(
		`{"supplier": "Alpha Power", "number": %q, "issuedOn": "2026-02-03", "currency": "EUR", "net": %q, "vat": "0", "lines": [{"text": "Energy", "net": "100"}]}`,
		number, net)).Want(http.StatusCreated)
	h.Settle()
}

func TestFindingsInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	addFinding(h, "F-1", "105")
	addFinding(h, "F-2", "1350")
	findings := func(status string) []audit.Finding { return hub.All[audit.Finding](c, "/v1/findings?status="+status) }
	large, small := findings("open")[0].ID.String(), findings("open")[1].ID.String()
	require.Equal(t, []audit.Stake{{Currency: "EUR", Count: 2, Overbilled: "1255.00"}}, hub.All[audit.Stake](c, "/v1/findings/sums"))
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)

	b.WaitText("1,250.00 EUR")
	b.Audit("findings-dashboard")
	b.Click("See all findings")
	b.Fill("Note", "Agreed by phone")
	b.Click("Dismiss ticked")
	b.WaitText("ick at least one finding")
	b.Check("Tick all on this page")
	b.Audit("findings")
	b.Click("Dismiss ticked")
	b.WaitText("Marked 2 of 2 as dismissed")
	require.Equal(t, "Agreed by phone", findings("dismissed")[1].Note)

	b.Open(h.PublicURL + "/findings/" + large)
	b.Click("Reopen")
	b.WaitText("The finding is open")
	b.Audit("finding")
	b.Click("F-2")
	b.WaitText("It matches no meter")
	b.Audit("finding-invoice")

	bulk := `{"ids": ["` + small + `"], "status": "open"}`
	require.NotContains(t, h.API(h.B.Key).Send(http.MethodPost, "/v1/findings/settle", bulk).Want(200).Body, small)
	require.Contains(t, c.Send(http.MethodPost, "/v1/findings/settle", bulk).Want(200).Body, small)
	b.Click("Findings")
	b.Click("Tolerances")
	b.Fill("Amount, in money", "-1")
	b.Click("Save tolerances")
	b.WaitText("not negative")
	b.Audit("tolerances")
	b.Fill("Amount, in money", "7,5")
	b.Click("Save tolerances")
	b.WaitText("The tolerances are saved")
	h.Settle()
	require.Equal(t, small, findings("cleared")[0].ID.String())
	c.Send(http.MethodPatch, "/v1/findings/"+small, `{"status": "resolved"}`).Want(409)
	c.Send(http.MethodPatch, "/v1/findings/"+large, `{"status": "resolved"}`).Want(200)
	require.Empty(t, findings("open"))
}
