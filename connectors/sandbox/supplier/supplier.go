// Package supplier plays the billing APIs of four suppliers: UtilityAPI, Fakturoid, a list of e-invoice files and a made-up
// GraphQL service. Each answers under /{provider}/api. Invoices are a pure function of the month, and the clock decides how many are out.
package supplier

import (
	"cmp"
	"crypto/rand"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// The ids that the stand-ins are mounted at.
const (
	UtilityAPI   = "utilityapi"
	Fakturoid    = "fakturoid"
	EInvoiceList = "e-invoice-list"
	Example      = "example-supplier"
)

// The credentials and accounts that the stand-ins accept.
//
//nolint:gosec // made up, and shown on the index page
const (
	UtilityAPIToken   = "utilityapi-sandbox-token"
	UtilityAPIMeter   = "501"
	FakturoidAccount  = "vzorova-energie"
	FakturoidClientID = "fakturoid-sandbox"
	FakturoidSecret   = "fakturoid-sandbox-secret"
	EInvoiceToken     = "e-invoice-sandbox-token"
	ExampleAccount    = "A-1001"
	ExampleKey        = "example-supplier-sandbox-key"
)

// The delivery points that they bill.
const (
	UtilityAPIPoint      = "5550001111"
	FakturoidPoint       = "859182400100001018"
	FakturoidSecondPoint = "859182400100001025"
	EInvoicePoint        = "859182400100002015"
	ExamplePoint         = "1200023305967"
)

// Supplier plays one provider. It is safe for concurrent use.
type Supplier struct {
	ID, Title string
	http.Handler

	usage  string // for the index page
	prefix string // of its numbers
	points []string
	extras []Kind // what it issues besides regular invoices
	now    func() time.Time

	mu       sync.Mutex
	pageSize int
	put      map[string]Invoice // by number
	asked    map[string]int     // downloads, by number
	sessions map[string]time.Time
}

// Suppliers are the stand-ins.
type Suppliers struct{ UtilityAPI, Fakturoid, EInvoiceList, Example *Supplier }

// New returns the stand-ins with every switch off.
func New(now func() time.Time) Suppliers {
	ready := func(s *Supplier, routes func(*Supplier, *http.ServeMux)) *Supplier {
		mux := http.NewServeMux()
		routes(s, mux)
		s.Handler, s.now, s.put, s.asked, s.sessions = mux, now, map[string]Invoice{}, map[string]int{}, map[string]time.Time{}
		return s
	}
	return Suppliers{
		ready(&Supplier{
			ID: UtilityAPI, Title: "UtilityAPI", prefix: "9", points: []string{UtilityAPIPoint}, extras: []Kind{CreditNote}, pageSize: 1000,
			usage: "GET /api/bills?meters=" + UtilityAPIMeter + " with the bearer token " + UtilityAPIToken,
		}, (*Supplier).utilityAPI),
		ready(&Supplier{
			ID: Fakturoid, Title: "Fakturoid", prefix: "FV", points: []string{FakturoidPoint, FakturoidSecondPoint}, extras: []Kind{CreditNote, ProForma}, pageSize: 40,
			usage: "GET /api/accounts/" + FakturoidAccount + "/invoices.json with a token from POST /token for " + FakturoidClientID + ":" + FakturoidSecret,
		}, (*Supplier).fakturoid),
		ready(&Supplier{
			ID: EInvoiceList, Title: "List of e-invoices", prefix: "RE", points: []string{EInvoicePoint}, extras: []Kind{CreditNote, ProForma}, pageSize: 10,
			usage: "GET /api with the bearer token " + EInvoiceToken + ", or " + SpotToken + " for bills with mistakes",
		}, (*Supplier).eInvoiceList),
		ready(&Supplier{
			ID: Example, Title: "Example supplier", prefix: "EX", points: []string{ExamplePoint}, extras: []Kind{CreditNote, ProForma}, pageSize: 5,
			usage: "POST /api/graphql for the account " + ExampleAccount + ", after a login with the key " + ExampleKey,
		}, (*Supplier).example),
	}
}

// All lists them.
func (s Suppliers) All() []*Supplier {
	return []*Supplier{s.UtilityAPI, s.Fakturoid, s.EInvoiceList, s.Example}
}

// Close does nothing: the suppliers keep no files.
func (*Supplier) Close() error { return nil }

// Control serves the latest regular invoice as a UBL file. The switches in Go are Put, SetPageSize and EndSessions.
func (s *Supplier) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /invoice.xml", func(w http.ResponseWriter, _ *http.Request) {
		regular := slices.DeleteFunc(s.Invoices(), func(i Invoice) bool { return i.Kind != "" })
		w.Header().Set("Content-Type", "application/xml")
		_, _ = w.Write(s.ubl(regular[len(regular)-1])) // the client has gone
	})
	return mux
}

// Panel says how the stand-in is called.
func (s *Supplier) Panel() (template.HTML, error) {
	sample := `<p><a href="/_control/` + s.ID + `/invoice.xml" download>Download an invoice</a> to upload by hand.</p>`
	return template.HTML("<p><code>" + template.HTMLEscapeString(s.usage) + "</code></p>" + sample), nil //nolint:gosec // escaped
}

// SetPageSize changes how many records a page has.
func (s *Supplier) SetPageSize(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageSize = size
}

// EndSessions makes every token that a login or token call has given invalid.
func (s *Supplier) EndSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

func (s *Supplier) startSession(lifetime time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := rand.Text()
	s.sessions[token] = s.now().Add(lifetime)
	return token
}

// inSession reports whether a header has the prefix and a token that is still good.
func (s *Supplier) inSession(header, prefix string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	token, ok := strings.CutPrefix(header, prefix)
	return ok && s.now().Before(s.sessions[token])
}

func (s *Supplier) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pageSize
}

// page returns the invoices from an offset on that fill a page, and whether more follow.
func (s *Supplier) page(all []Invoice, offset int) ([]Invoice, bool) {
	rest := all[min(offset, len(all)):]
	size := min(s.size(), len(rest))
	return rest[:size], size < len(rest)
}

// link returns the absolute address of one of the stand-in's paths.
func (s *Supplier) link(r *http.Request, path string) string {
	return "http://" + r.Host + "/" + s.ID + path
}

// bearer refuses a request without the token.
func bearer(token string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			refuse(w, http.StatusUnauthorized, "the token is missing or wrong")
			return
		}
		serve(w, r)
	}
}

func refuse(w http.ResponseWriter, status int, why string) {
	web.JSON(w, status, map[string]string{"error": why})
}

// number reads an optional query parameter that is at least least.
func number(r *http.Request, name string, least int) (int, bool) {
	n, err := strconv.Atoi(cmp.Or(r.URL.Query().Get(name), strconv.Itoa(least)))
	return n, err == nil && n >= least
}

// instant reads an optional time in one of the layouts.
func instant(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, text == ""
}

// object is a JSON object of a reply.
type object = map[string]any
