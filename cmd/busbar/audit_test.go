package main

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// requireOnlyPlantedFindings holds the findings in all of the demo's invoices against the mistakes that the sandbox made.
func requireOnlyPlantedFindings(t *testing.T, client *hub.Client) {
	t.Helper()
	numbers, ids := map[uuid.UUID]string{}, map[string]string{}
	for _, inv := range hub.All[api.Invoice](client, "/v1/invoices") {
		numbers[inv.ID], ids[inv.Number] = inv.Number, inv.ID.String()
	}
	finds := map[supplier.Mistake]audit.Check{
		supplier.TooMuchEnergy: audit.Energy, supplier.WrongPrice: audit.Price, supplier.Overlap: audit.Period, supplier.Duplicate: audit.Duplicate, supplier.WrongTotal: audit.Totals,
	}
	var planted, found []string
	for i, bill := range supplier.SpotBills(time.Now()) {
		require.Contains(t, ids, bill.Number)
		if bill.Mistake != "" {
			planted = append(planted, bill.Number+" "+string(finds[bill.Mistake]))
			continue
		}
		report := hub.JSON[api.InvoiceAudit](client.Get("/v1/invoices/" + ids[bill.Number] + "/audit"))
		require.Len(t, slices.DeleteFunc(slices.Clone(report.Verdicts), func(v audit.Verdict) bool { return v.Check == audit.Overdue }), 5)
		for _, v := range report.Verdicts {
			require.True(t, v.Result == audit.Passed || (i == 0 && v.Check == audit.Period), "%s: %+v", bill.Number, v)
		}
	}
	for _, f := range hub.All[audit.Finding](client, "/v1/findings?status=open") {
		t.Logf("%s: %s against %s, %s at stake", numbers[f.InvoiceID], f.Billed, f.Expected, f.AtStake)
		found = append(found, numbers[f.InvoiceID]+" "+string(f.Check))
	}
	require.Len(t, planted, len(finds))
	require.ElementsMatch(t, planted, found)
}
