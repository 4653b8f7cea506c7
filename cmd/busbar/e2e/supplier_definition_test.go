package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

// ownSupplier is a hub that may call a server of the test's.
type ownSupplier struct {
	*hub.Hub
	*http.ServeMux
	t   *testing.T
	url string
}

func newOwnSupplier(t *testing.T, alsoAllowed ...string) ownSupplier {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	h := hub.New(t, func(o *app.Options) { o.AllowAddress = append(alsoAllowed, server.Listener.Addr().String()) })
	return ownSupplier{h, mux, t, server.URL}
}

func ownDefinition(id, url, paging string) string {
	return fmt.Sprintf(`id: %s
name: Own
category: billing
urls: {api: "%s/%[1]s"}
auth: {type: api-key, header: Authorization, prefix: "Token "}
headers: {X-Copy: "{apiKey}"}
errors: .error | values
invoices:
  %[3]s
  records: .rows[]
  id: .n
  files: '{url: .file}'
  mapping: '{supplier: {name: "%[1]s"}, number: .n, issuedOn: "2026-11-01", currency: "EUR", gross: (.gross // 1)} + .more'
`, id, url, paging)
}

func (s ownSupplier) connect(id, paging string, serve http.HandlerFunc) supplierFeed {
	s.HandleFunc("/"+id, serve)
	_, err := s.Connections.AddProvider(s.t.Context(), ownDefinition(id, s.url, paging))
	require.NoError(s.t, err)
	f := supplierFeed{s.t, s.Hub, s.A.Connect(id, id, connection.Values{"apiKey": "own-secret"})}
	s.Settle()
	return f
}

// rowsFrom returns up to two of five rows, from an offset on.
func rowsFrom(offset int) string {
	var rows []string
	for n := offset; n < min(offset+2, 5); n++ {
		rows = append(rows, fmt.Sprintf(`{"n": %d, "at": "2026-11-0%d"}`, n, 9-n))
	}
	return `"rows": [` + strings.Join(rows, ",") + "]"
}

func queryNumber(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(name))
	return n
}

func TestPagingStyles(t *testing.T) {
	t.Parallel()
	s := newOwnSupplier(t)
	for id, tc := range map[string]struct {
		query, paging   string
		offset          func(at int) int
		calls, invoices int
		failure         string
	}{
		"until-empty": {"{page}", "type: page", func(at int) int { return 2 * (at - 1) }, 4, 5, ""},
		"until-short": {"{page}", "type: page, first: 0, size: 2", func(at int) int { return 2 * at }, 3, 5, ""},
		"until-told":  {"{page}", "type: page, next: .next", func(at int) int { return 2 * (at - 1) }, 3, 5, ""},
		"offset":      {"{offset}", "type: offset", func(at int) int { return at }, 4, 5, ""},
		"cursor":      {"{cursor}", "type: cursor, next: .next", func(at int) int { return at }, 3, 5, ""},
		"link":        {"", `type: link, next: '.next | values | "?at=\(.)"'`, func(at int) int { return at }, 3, 5, ""},
		"same-page":   {"{page}", "type: page", func(int) int { return 0 }, 2, 2, "in a loop at page 2"},
		"circle":      {"{cursor}", "type: cursor, next: .next", func(at int) int { return at % 4 }, 3, 4, "in a loop at page 3"},
		"endless":     {"{offset}", "type: offset, maxPages: 2", func(at int) int { return at }, 2, 4, "more than 2 pages"},
	} {
		var calls atomic.Int64
		f := s.connect(id, fmt.Sprintf("list: {query: {at: %q}}\n  paging: {%s}", tc.query, tc.paging), func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			assert.Equal(t, "Token own-secret", r.Header.Get("Authorization"))
			offset, next := tc.offset(queryNumber(r, "at")), "null"
			if offset+2 < 5 {
				next = strconv.Itoa(offset + 2)
			}
			_, _ = fmt.Fprintf(w, `{%s, "next": %s}`, rowsFrom(offset), next)
		})
		require.Len(t, f.invoices(), tc.invoices, id)
		require.EqualValues(t, tc.calls, calls.Load(), id)
		require.Equal(t, tc.failure == "", f.state().Failure == "", id)
		require.Contains(t, f.state().Failure, tc.failure, id)
	}
}

func TestARunKeepsItsPlaceAndMovesTheCursorOnlyAtItsEnd(t *testing.T) {
	t.Parallel()
	s := newOwnSupplier(t)
	var trouble atomic.Value
	trouble.Store("retry")
	asked := make(chan string, 100)
	f := s.connect("newest-first", "list: {query: {at: '{offset}', from: '{from}'}}\n  paging: {type: offset, size: 2}\n  cursor: {field: .at, overlap: P2D}",
		func(w http.ResponseWriter, r *http.Request) {
			if asked <- r.URL.RawQuery; queryNumber(r, "at") == 2 && trouble.Load() != "" {
				_, _ = fmt.Fprintf(w, `{"error": {"message": "Not now.", "action": %q}}`, trouble.Load())
				return
			}
			_, _ = fmt.Fprintf(w, "{%s}", rowsFrom(queryNumber(r, "at")))
		})
	calls := func() (all string) {
		for len(asked) > 0 {
			all += strings.NewReplacer("at=", " ", "&from=", ":").Replace(<-asked)
		}
		return all
	}
	require.Equal(t, " 0:2025-11-10 2:2025-11-10 2:2025-11-10 2:2025-11-10", calls())
	require.Equal(t, "the provider reports an error: Not now.", f.state().Failure)
	require.Len(t, f.invoices(), 2)

	trouble.Store("fail")
	s.Advance(time.Minute)
	require.Equal(t, " 2:2025-11-10", calls(), "an outage does not lose the place")
	trouble.Store("")
	f.run()
	require.Equal(t, " 0:2025-11-10 2:2025-11-10 4:2025-11-10", calls(), "a refusal does, but the cursor has not moved")
	require.Len(t, f.invoices(), 5)
	f.run()
	require.Equal(t, " 0:2026-11-07 2:2026-11-07 4:2026-11-07", calls())
}

func TestLinksToOtherHostsAndFailedRecords(t *testing.T) {
	t.Parallel()
	pdf := supplier.Invoice{Number: "1"}.PDF()
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.Header), "own-secret")
		assert.Equal(t, "z=1&signature=a%2fb", r.URL.RawQuery)
		_, _ = w.Write(pdf)
	}))
	defer bucket.Close()
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the guard let a call through") }))
	defer unlisted.Close()
	s, signed := newOwnSupplier(t, bucket.Listener.Addr().String()), bucket.URL+"/a.pdf?z=1&signature=a%2fb"
	s.HandleFunc("/links/moved", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Token own-secret", r.Header.Get("Authorization"))
		w.Header().Set("Location", signed)
		w.WriteHeader(http.StatusFound)
	})
	var mended atomic.Bool
	s.HandleFunc("/links/late", func(w http.ResponseWriter, _ *http.Request) {
		if mended.Load() {
			_, _ = w.Write(pdf)
		}
	})
	f := s.connect("links", "list: {}", func(w http.ResponseWriter, _ *http.Request) {
		if mended.Load() {
			_, _ = fmt.Fprint(w, `{"rows": []}`)
			return
		}
		_, _ = fmt.Fprintf(w, `{"rows": [{"n": "signed", "file": %q}, {"n": "moved", "file": "moved"}, {"n": "inward", "file": %q}, {"n": "late", "file": "late"},
			{"n": "words", "gross": "a lot"}, {"n": "typo", "more": {"grross": 1}}, {"n": "stray", "more": {"meterIds": ["00000000-0000-0000-0000-000000000001"]}},
			{"n": 12345678901234567890123, "gross": 123456789012345.678901}, {"n": "small", "gross": 1.5e-7}]}`, signed, unlisted.URL)
	})
	stored, failed := f.invoices(), f.failed()
	require.Len(t, stored, 4)
	require.Equal(t, 2, s.Count("files WHERE name IN ('a.pdf', 'moved')"))
	require.EqualValues(t, "123456789012345.678901", stored["12345678901234567890123"].Gross)
	require.EqualValues(t, "0.00000015", stored["small"].Gross)
	for number, cause := range map[string]string{
		"inward": "--allow-address", "late": "it is empty", "words": "gross: must be a decimal", "typo": `unknown field "grross"`, "stray": "meter that does not exist",
	} {
		require.Contains(t, failed[number], cause)
	}
	require.NotContains(t, s.Dump(), "signature")

	mended.Store(true)
	f.run()
	require.Contains(t, f.invoices(), "late", "though it is no longer listed")
	require.Len(t, f.failed(), 4)
}

func TestAFaultySupplierDefinitionIsRefused(t *testing.T) {
	t.Parallel()
	h := hub.Empty(t)
	for _, tc := range []struct{ old, new, says string }{
		{"category: billing", "category: open-data", "line 21, invoices: is only for billing"},
		{`"{cursor}"`, `"{page}"`, "line 25, invoices.list.body: {page} is no field"},
		{`"{cursor}"`, `null`, "line 22, invoices.list: must use {cursor}"},
		{`"{from}"`, `null`, "line 34, invoices.cursor: has no effect"},
		{"type: cursor", "type: scroll", "line 29, invoices.paging.type: value must be one of"},
		{"    next: ", "    # ", "line 28, invoices.paging.next: is missing"},
		{"  id: .id\n", "", "line 21, invoices.id: is missing"},
		{"P14D", "two weeks", "line 34, invoices.cursor.overlap"},
		{"  list:\n", "  list:\n    mapping: .\n", "line 23, invoices.list.mapping: cannot be used here"},
		{"  token: .data.login.token\n", "", "line 9, auth.token: is missing"},
		{"type: login", "type: bearer", "line 11, auth.login"},
		{".errors[]?", ".errors[", "line 19, errors:"},
	} {
		_, err := h.Connections.Parse(strings.Replace(catalogue.ExampleSupplier, tc.old, tc.new, 1))
		require.ErrorContains(t, err, tc.says)
	}
}

func TestSupplierSamplesThroughTheirDefinitions(t *testing.T) {
	t.Parallel()
	bills, invoices := reference.Read(t, "suppliers/samples/made-utilityapi-bills.json"), reference.Read(t, "suppliers/samples/made-fakturoid-invoices.json")
	h := hub.New(t)
	client := h.API(h.Installation().Key)
	try := func(id string, reply []byte) (invoice.Document, []api.PreviewFile) {
		p, err := h.Connections.Provider(t.Context(), id)
		require.NoError(t, err)
		request := api.PreviewRequest{Definition: p.Source, Reply: string(reply)}
		records := hub.JSON[api.Preview](client.Send(http.MethodPost, "/v1/providers/preview", asJSON(t, request)).Want(200)).Records
		require.Len(t, records, 1)
		require.Empty(t, records[0].Error)
		return *records[0].Invoice, records[0].Files
	}
	d, files := try(supplier.UtilityAPI, bills)
	require.Equal(t, "9001b 2025-01-07 2025-02-05 100.35 USD 500 [5550001111] 2\n",
		fmt.Sprintln(d.Number, d.PeriodStart, d.PeriodEnd, d.Gross, d.Currency, d.Energy, d.DeliveryPoints, len(d.Lines)))
	require.Equal(t, []api.PreviewFile{{URL: "https://supplier.example/api/v2/files/f1", Name: "9001b.pdf"}}, files)

	d, files = try(supplier.Fakturoid, invoices)
	require.Equal(t, invoice.Totals{Net: "6400.00", VAT: "1344.00", Gross: "7744.00", Advances: "0.00", Payable: "7744.00"}, d.Totals)
	require.Equal(t, []string{"859182400000000012"}, d.DeliveryPoints)
	require.Equal(t, invoice.Party{Name: "Vzorová energie, a.s.", VATID: "CZ12345679", RegistrationID: "12345679"}, d.Supplier)
	require.Equal(t, "2026-0041.pdf", files[0].Name)
}
