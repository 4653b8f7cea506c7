package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const (
	anInvoice    = "SELECT id FROM invoices WHERE tenant_id = ?"
	anAttachment = "SELECT f.id FROM files f JOIN invoices i ON i.id = owner_id WHERE i.tenant_id = ?"
	anIssuer     = "SELECT id FROM suppliers WHERE tenant_id = ?"

	shopEAN   = "859182400100000004"
	oneLister = "supplier,number,issuedOn,currency,gross\nVolt,L-1,2026-02-01,EUR,10.00\n"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /invoices":                  {access: member},
		"GET /invoices/export":           {access: member},
		"GET /invoices/:id":              {access: member, record: anInvoice},
		"GET /inbox":                     {access: member},
		"GET /attachments/:id":           {access: member, record: anAttachment},
		"GET /suppliers":                 {access: member},
		"GET /suppliers/:id":             {access: member, record: anIssuer},
		"GET /inbox/meters":              {access: admin},
		"GET /invoices/new":              {access: admin},
		"GET /invoices/import":           {access: admin},
		"POST /invoices/import":          {access: admin},
		"POST /invoices":                 {access: admin},
		"GET /invoices/:id/edit":         {access: admin, record: anInvoice},
		"POST /invoices/:id":             {access: admin, record: anInvoice},
		"POST /invoices/:id/delete":      {access: admin, record: anInvoice},
		"POST /invoices/:id/assign":      {access: admin, record: anInvoice},
		"POST /invoices/:id/rematch":     {access: admin, record: anInvoice},
		"POST /invoices/:id/meter":       {access: admin, record: anInvoice},
		"POST /invoices/:id/accept":      {access: admin, record: anInvoice},
		"POST /invoices/:id/attachments": {access: admin, record: anInvoice},
		"POST /attachments/:id/delete":   {access: admin, record: anAttachment},
		"POST /suppliers/:id":            {admin, anIssuer, "name=x"},
		"POST /suppliers/:id/merge":      {access: admin, record: anIssuer},

		"GET /v1/invoices":                  {access: readKey},
		"GET /v1/invoices/sums":             {access: readKey},
		"GET /v1/invoices/export":           {access: readKey},
		"GET /v1/invoices/:id":              {access: readKey, record: anInvoice},
		"GET /v1/attachments/:id":           {access: readKey, record: anAttachment},
		"GET /v1/suppliers":                 {access: readKey},
		"GET /v1/suppliers/:id":             {access: readKey, record: anIssuer},
		"POST /v1/invoices":                 {access: writeKey},
		"POST /v1/invoices/import":          {access: writeKey},
		"PUT /v1/invoices/:id":              {writeKey, anInvoice, invoiceJSON("Volt", "1", "1", "")},
		"DELETE /v1/invoices/:id":           {access: writeKey, record: anInvoice},
		"POST /v1/invoices/:id/assign":      {writeKey, anInvoice, `{"meterIds": []}`},
		"POST /v1/invoices/:id/accept":      {access: writeKey, record: anInvoice},
		"POST /v1/invoices/:id/attachments": {access: writeKey, record: anInvoice},
		"DELETE /v1/attachments/:id":        {access: writeKey, record: anAttachment},
		"PATCH /v1/suppliers/:id":           {writeKey, anIssuer, `{}`},
		"POST /v1/suppliers/:id/merge":      {writeKey, anIssuer, `{"into": "00000000-0000-0000-0000-000000000001"}`},
	})
}

// invoiceJSON takes further members, each after a comma.
func invoiceJSON(supplier, number, gross, more string) string {
	return fmt.Sprintf(`{"supplier": %q, "number": %q, "issuedOn": "2026-02-03", "currency": "EUR", "gross": %q%s}`, supplier, number, gross, more)
}

func postInvoice(c *hub.Client, supplier, number, gross, more string) api.Invoice {
	return hub.JSON[api.Invoice](c.Send(http.MethodPost, "/v1/invoices", invoiceJSON(supplier, number, gross, more)).Want(http.StatusCreated))
}

// postFiles sends a form with files, given as names and contents in turn.
func postFiles(t *testing.T, c *hub.Client, path string, values url.Values, files ...string) hub.Reply {
	t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name := range values {
		require.NoError(t, form.WriteField(name, values.Get(name)))
	}
	for pair := range slices.Chunk(files, 2) {
		part, err := form.CreateFormFile("file", pair[0])
		require.NoError(t, err)
		_, err = part.Write([]byte(pair[1]))
		require.NoError(t, err)
	}
	require.NoError(t, form.Close())
	return c.Do(http.MethodPost, path, form.FormDataContentType(), &body)
}

func TestInvoiceAPI(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key).Unrecorded()
	shop := hub.JSON[api.Meter](c.Send(http.MethodPost, "/v1/meters", `{"identifier": "shop"}`).Want(201))
	point := `, "deliveryPoints": ["` + shopEAN + `"]`
	first := postInvoice(c, "Volt", "1", "121", point+`, "attachments": [{"name": "big.bin", "data": "`+strings.Repeat("QUFB", 1<<19)+`"}]`)
	require.Equal(t, invoice.Unmatched, first.Status)
	require.Len(t, c.Get("/v1/attachments/"+first.Attachments[0].ID.String()).Want(200).Body, 3<<19)
	at := "/v1/invoices/" + first.ID.String()

	got := c.Get(at).Want(200).Body
	require.JSONEq(t, got, c.Send(http.MethodPost, "/v1/invoices", got).Want(200).Body)
	require.Len(t, hub.JSON[api.Invoice](c.Send(http.MethodPut, at, got).Want(200)).Attachments, 1)
	require.Contains(t, c.Send(http.MethodPost, "/v1/invoices", invoiceJSON("Volt", "2", "1,5", "")).Want(422).Body, `"location":"gross"`)

	refusal := c.Send(http.MethodPost, "/v1/invoices", invoiceJSON("Volt", "1", "242", point)).Want(409).Body
	flagged := hub.All[api.Invoice](c, "/v1/invoices?status=conflict")[0]
	require.Contains(t, refusal, flagged.ID.String())
	require.Equal(t, refusal, c.Send(http.MethodPost, "/v1/invoices", invoiceJSON("Volt", "1", "242", point)).Want(409).Body)
	accepted := hub.JSON[api.Invoice](c.Send(http.MethodPost, "/v1/invoices/"+flagged.ID.String()+"/accept", "").Want(200))
	require.Equal(t, first.ID, accepted.ID)

	credit := postInvoice(c, "Volt AG", "2", "42", point+`, "creditNote": true`)
	c.Send(http.MethodPost, at+"/assign", `{"meterIds": ["`+shop.ID.String()+`"]}`).Want(200)
	h.Settle()
	require.Empty(t, hub.All[api.Invoice](c, "/v1/invoices?status=inbox"), "the delivery point is remembered")
	require.Equal(t, []invoice.Sum{{Currency: "EUR", Count: 2, Gross: "200.00"}}, hub.All[invoice.Sum](c, "/v1/invoices/sums?meterId="+shop.ID.String()))
	require.Len(t, hub.All[api.Invoice](c, "/v1/invoices?q=t+ag&from=2026-02-03&to=2026-02-04"), 1)
	c.Get("/v1/invoices/export?from=soon").Want(422)

	supplier := "/v1/suppliers/" + credit.SupplierID.String()
	c.Send(http.MethodPatch, supplier, `{"patterns": ["no slot"]}`).Want(422)
	c.Send(http.MethodPatch, supplier, `{"patterns": ["from {start}"]}`).Want(200)
	merged := hub.JSON[invoice.Supplier](c.Send(http.MethodPost, supplier+"/merge", `{"into": "`+first.SupplierID.String()+`"}`).Want(200))
	require.Equal(t, []string{"Volt AG", "from {start}"}, append(merged.Aliases, merged.Patterns...))

	c.Send(http.MethodDelete, "/v1/attachments/"+first.Attachments[0].ID.String(), "").Want(200)
	c.Send(http.MethodDelete, at, "").Want(200)
	c.Get(at).Want(404)
	require.Zero(t, h.Count("files"))
}

func TestInvoiceUploadGoesOnAfterABadFile(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	out := hub.JSON[api.InvoiceImport](postFiles(t, c, "/v1/invoices/import", nil,
		"cut.xml", "<Invoice><ID>", "huge.pdf", strings.Repeat("x", invoice.MaxFileBytes+9), "list.csv", oneLister, "again.csv", oneLister).Want(200))
	var results []invoice.Result
	for _, r := range out.Results {
		results = append(results, r.Result)
	}
	require.Equal(t, []invoice.Result{invoice.Failed, invoice.Failed, invoice.Added, invoice.Repeated}, results)
	require.Contains(t, out.Results[1].Error, "50 MiB")
	require.Len(t, out.Invoices, 1)
	require.Contains(t, postFiles(t, c, "/v1/invoices/import", nil, "cut.xml", "<Invoice><ID>").Want(422).Body, "cut.xml: ")
	require.Contains(t, c.Send(http.MethodPost, "/v1/invoices/import", "{}").Want(422).Body, "multipart field")

	cut := "--b\r\nContent-Disposition: form-data; name=file; filename=a.csv\r\n\r\n" + oneLister
	out = hub.JSON[api.InvoiceImport](c.Do(http.MethodPost, "/v1/invoices/import", "multipart/form-data; boundary=b", strings.NewReader(cut+"\r\n"+cut)).Want(200))
	require.Contains(t, out.Results[1].Error, "cannot be read")
}

func TestInvoiceTextStaysText(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c, pages := h.API(h.A.Key), h.SignIn(h.A.Admin)
	inv := postInvoice(c, "=1+1 <script>x</script>", "@7", "-5", `, "deliveryPoints": ["a1", "b2"]`)
	inv = hub.JSON[api.Invoice](postFiles(t, c, "/v1/invoices/"+inv.ID.String()+"/attachments", nil, `ž";<b>.html`, "<html><script>x</script>").Want(200))
	file := "/attachments/" + inv.Attachments[0].ID.String()
	for _, reply := range []hub.Reply{pages.Get(file).Want(200), c.Get("/v1" + file).Want(200)} {
		require.Equal(t, "application/octet-stream", reply.Header.Get("Content-Type"))
		require.Equal(t, "attachment; filename*=utf-8''%C5%BE%22%3B%3Cb%3E.html", reply.Header.Get("Content-Disposition"))
		require.Contains(t, reply.Header.Get("Content-Security-Policy"), "sandbox")
	}
	for _, path := range []string{"/invoices", "/inbox", "/suppliers", "/invoices/" + inv.ID.String(), "/invoices/" + inv.ID.String() + "/edit"} {
		require.NotContains(t, pages.Get(path).Want(200).Body, "<script>x")
	}
	export := pages.Get("/invoices/export").Want(200).Body
	rows, err := csv.NewReader(strings.NewReader(export)).ReadAll()
	require.NoError(t, err)
	require.Equal(t, "'=1+1 <script>x</script>,,,'@7,invoice,true,2026-02-03,,,,EUR,,,-5.00,,,-5.00,,a1|b2,unmatched", strings.Join(rows[1], ","))
	again := hub.JSON[api.InvoiceImport](c.Upload("/v1/invoices/import", []byte(export)).Want(200))
	require.Equal(t, inv.ID, again.Results[0].ID, "an export reads back as the same invoice")
}

func TestAnExportCanBeImportedAgain(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	own, other := h.API(h.A.Key), h.API(h.B.Key)
	postInvoice(own, "Volt; Söhne, \"Nord\"", "007", "120.60", `, "net": "99.67", "advances": "100", "rounding": "0.40", "energy": "123.456", "deliveryPoints": ["`+shopEAN+`"]`)
	postInvoice(own, "Volt", "1E5", "1.234", `, "creditNote": true, "periodStart": "2026-01-01", "periodEnd": "2026-01-31", "deliveryPoints": ["a1"]`)
	postInvoice(own, "Volt", "1E5", "5", `, "kind": "proForma", "deliveryPoints": ["b2", "c3"]`)
	export := func(c *hub.Client) string { return c.Get("/v1/invoices/export").Want(200).Body }
	first := export(own)
	own.Upload("/v1/invoices/import", []byte(first)).Want(200)
	require.Equal(t, 3, h.Count("invoices"))
	other.Upload("/v1/invoices/import", []byte(first)).Want(200)
	require.ElementsMatch(t, strings.Split(first, "\n"), strings.Split(export(other), "\n"))
	require.Zero(t, h.Count("invoices WHERE cardinality(warnings) > 0"))
}

// invoiceForm returns what a browser would send from the page, and where to.
func invoiceForm(r hub.Reply) (string, url.Values) {
	form, values := r.Page().Find("main form"), url.Values{}
	form.Find("input:not([type=file], [type=checkbox]), :checked, textarea").Each(func(_ int, s *goquery.Selection) {
		values.Set(s.AttrOr("name", s.Parent().AttrOr("name", "")), s.AttrOr("value", s.Text()))
	})
	return form.AttrOr("action", ""), values
}

func TestInvoiceFormLosesNothing(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c, pages := h.API(h.A.Key), h.SignIn(h.A.Admin)

	action, values := invoiceForm(pages.Get("/invoices/new").Want(200))
	maps.Copy(values, url.Values{"supplier": {"Volt"}, "number": {"7"}, "issuedOn": {"2026-02-03"}, "currency": {"czk"}, "gross": {"1 234,50"}, "lines[0].net": {"much"}})
	refused := postFiles(t, pages, action, values, "scan.txt", "a scan").Want(422)
	require.Contains(t, refused.Page().Find(`[id="field-lines[0].net-error"]`).Text(), "much")
	action, values = invoiceForm(refused)
	values.Set("lines[0].net", "1 000")
	postFiles(t, pages, action, values).Want(303)
	saved := hub.All[api.Invoice](c, "/v1/invoices")[0]
	require.Equal(t, "1234.50 CZK 1000.00 scan.txt manual", fmt.Sprintf("%s %s %s %s %s", saved.Gross, saved.Currency, saved.Lines[0].Net, saved.Attachments[0].Name, saved.Channel))
	require.Equal(t, 1, h.Count("invoices"))

	for _, lines := range []int{1, 80, 81} {
		line := `{"text": "two\nlines", "quantity": "1.234", "unitPrice": "-123.456", "periodEnd": "2026-01-31"}`
		before := postInvoice(c, "Volt", fmt.Sprint("long-", lines), "12.345", `, "creditNote": true, "kind": "advance", "text": "a note", "warnings": ["From its file."],
			"parts": [`+strings.Repeat(`{"deliveryPoint": "p1", "energy": "100.001"},`, 24)+`{"deliveryPoint": "p2"}], "lines": [`+strings.Repeat(line+",", lines-1)+line+`]`)
		action, values = invoiceForm(pages.Get("/invoices/" + before.ID.String() + "/edit").Want(200))
		postFiles(t, pages, action, values).Want(303)
		require.Equal(t, before.Document, hub.JSON[api.Invoice](c.Get("/v1"+action)).Document)
	}

	odd := postInvoice(c, "Volt", "odd", "121", `, "net": "100", "vat": "12"`)
	require.Len(t, odd.Warnings, 1)
	action, values = invoiceForm(pages.Get("/invoices/" + odd.ID.String() + "/edit"))
	values.Set("vat", "21")
	postFiles(t, pages, action, values).Want(303)
	require.Empty(t, hub.JSON[api.Invoice](c.Get("/v1"+action)).Warnings)
}

// BenchmarkInvoices times pages and routes over HTTP, for a tenant with 100,000 invoices.
func BenchmarkInvoices(b *testing.B) {
	h := hub.New(b)
	c := h.SignIn(h.A.Admin).Unrecorded()
	c.Header.Set("Authorization", "Bearer "+h.A.Key)
	postInvoice(c, "Volt", "first", "121", `, "net": "100", "deliveryPoints": ["`+shopEAN+`"], "lines": [{"text": "Energy", "net": "100"}]`)
	_, err := h.DB.ExecContext(b.Context(), `
		CREATE TEMP TABLE copies AS SELECT i.*, n FROM invoices i, generate_series(1, 100000) n;
		UPDATE copies SET id = lpad(to_hex(n), 32, '0')::uuid, number = 'n-' || n, number_key = 'n-' || n, issued_on = issued_on - n % 1000,
			search_key = replace(search_key, 'first', 'n-' || n), waiting = NULL, status = CASE WHEN n % 100 = 0 THEN 'unmatched' ELSE 'matched' END;
		ALTER TABLE copies DROP n;
		INSERT INTO invoices SELECT * FROM copies;
		ANALYZE invoices`)
	require.NoError(b, err)
	for _, path := range []string{"/", "/inbox", "/invoices", "/invoices?q=n-4711", "/v1/invoices", "/v1/invoices?q=n-4711", "/v1/invoices?number=n-4711", "/v1/invoices/sums", "/v1/invoices/export"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				c.Get(path).Want(200)
			}
		})
	}
}
