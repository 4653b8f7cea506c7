package e2e

import (
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// copyInvoices makes so many more of the one invoice that there is, with other days and amounts.
func copyInvoices(t *testing.T, h *hub.Hub, n int) {
	t.Helper()
	_, err := h.DB.ExecContext(t.Context(), `
		INSERT INTO invoices SELECT (jsonb_populate_record(i, jsonb_build_object('id', gen_random_uuid(), 'number_key', n, 'issued_on', issued_on + n % 9,
			'cost_gross', n * 0.37, 'cost_net', CASE WHEN n % 3 = 0 THEN n * 0.31 END))).* FROM invoices i, generate_series(1, ?) AS n`, n)
	require.NoError(t, err)
}

// A search that all invoices match is added up row by row, so it checks the kept totals.
func TestKeptSumsEqualThoseOfTheRows(t *testing.T) {
	t.Parallel()
	h, ctx, random := hub.New(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	postInvoice(h.API(h.A.Key), "Acme", "1", "10.00", "")
	copyInvoices(t, h, 60)
	postInvoice(h.API(h.B.Key), "Acme", "1", "99.00", "")
	suppliers, err := h.Invoices.Suppliers(ctx, h.A.ID)
	require.NoError(t, err)
	changes := []string{
		"UPDATE invoices SET cost_gross = -cost_gross", "UPDATE invoices SET cost_net = NULL", "UPDATE invoices SET currency = 'CZK'", "UPDATE invoices SET status = 'matched'",
		"UPDATE invoices SET cost_gross = NULL", "UPDATE invoices SET issued_on = NULL", "UPDATE invoices SET text = 'x'", "DELETE FROM invoices",
	}
	for step := range 3 * len(changes) {
		_, err := h.DB.ExecContext(ctx, changes[step%len(changes)]+" WHERE number_key::int % 11 = ?", random.IntN(11))
		require.NoError(t, err)
		if random.IntN(2) == 0 {
			require.NoError(t, h.DB.FoldTotals(ctx))
		}
		for _, f := range []invoice.Filter{{}, {Status: invoice.Matched}, {SupplierID: suppliers[0].ID}, {From: "2026-02-05", To: "2026-02-09"}, {To: "2026-02-06"}} {
			kept, err := h.Invoices.Sums(ctx, h.A.ID, f)
			require.NoError(t, err)
			f.Search = "acme"
			added, err := h.Invoices.Sums(ctx, h.A.ID, f)
			require.NoError(t, err)
			require.Equal(t, added, kept, "step %d, %+v", step, f)
			require.True(t, len(kept) > 0 || f.Status != "")
		}
	}
}

func TestManyFoundInvoicesAreAddedUpOnRequest(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	postInvoice(h.API(h.A.Key), "Acme", "1", "10.00", "")
	copyInvoices(t, h, invoice.QuickSum)
	user := h.SignIn(h.A.Admin)
	require.Contains(t, user.Get("/invoices").Want(http.StatusOK).Body, "Gross in EUR")

	found := user.Get("/invoices?q=acme").Want(http.StatusOK)
	require.NotContains(t, found.Body, "Gross in EUR")
	require.Contains(t, user.Get(found.Page().Find(`a:contains("Add them up")`).AttrOr("href", "")).Want(http.StatusOK).Body, "Gross in EUR")
}
