package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

var invoiceFixture, _ = filepath.Abs("../../connectors/einvoice/testdata/ubl.xml") // the command runs in another folder

func invoiceFile(t *testing.T, name, content string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

const (
	listWithBadRow = "supplier,number,date,currency,gross\nVolt,1,2026-01-31,EUR,5\nVolt,2,soon,EUR,5\n"
	plainPDF       = "%PDF-1.4\n%%EOF\n"
)

func TestInspectInvoice(t *testing.T) {
	t.Parallel()
	stdout, stderr, code := run(t, "inspect", "--as", "invoice", invoiceFixture)
	require.Zero(t, code, stderr)
	var out struct{ Invoices []map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(stdout), &out))
	require.Len(t, out.Invoices, 1)
	for name, want := range map[string]string{
		"number": `"U-17"`, "issuedOn": `"2026-02-03"`, "currency": `"EUR"`, "net": `"100.00"`, "gross": `"121.00"`, "payable": `"21.00"`, "creditNote": `false`,
		"deliveryPoints": `["859182400000000012"]`, "attachments": `[{"name":"detail.txt","mediaType":"text/plain; charset=utf-8","size":5}]`,
	} {
		require.JSONEq(t, want, string(out.Invoices[0][name]), name)
	}

	stdout, stderr, code = run(t, "inspect", "--as", "invoice", invoiceFile(t, "list.csv", listWithBadRow))
	require.Zero(t, code)
	require.Contains(t, stdout, `"number":"1"`)
	require.Contains(t, stderr, `row 3: column "date"`)

	for content, cause := range map[string]string{plainPDF: "no structured invoice", "<Invoice><ID>": "cut short", "Dear customer": "no invoice"} {
		stdout, stderr, code = run(t, "inspect", "--as", "invoice", invoiceFile(t, "file", content))
		require.Equal(t, 1, code)
		require.Empty(t, stdout)
		require.Contains(t, stderr, cause)
	}
}

func TestImportInvoicesGoesOnAfterABadOne(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	stdout, stderr, code := run(t, "import", "--as", "invoice", "--tenant", "alpha energy", "--database-url", h.DatabaseURL,
		invoiceFile(t, "list.csv", listWithBadRow), invoiceFixture, invoiceFixture, invoiceFile(t, "scan.pdf", plainPDF))
	require.Equal(t, 1, code)
	require.Contains(t, stderr, `list.csv: row 3: column "date"`)
	for _, line := range []string{`row 2: invoice "1": created, unmatched`, `"U-17": created, unmatched`, `"U-17": repeat, unmatched`, "scan.pdf: no data"} {
		require.Contains(t, stdout, line)
	}
}
