package kit_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a-h/templ"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/browser"
	"github.com/busbar-energy/busbar/static"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/kit/testdata/gallery"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// longDay is midnight in Prague before a day of 25 hours.
var longDay = time.Date(2026, 10, 24, 22, 0, 0, 0, time.UTC).Unix()

// chartData has quarter hours with a gap of two hours, and hourly prices that dip below zero.
func chartData(r *http.Request) kit.ChartData {
	end := longDay + 25*3600
	data := kit.ChartData{TimeZone: "Europe/Prague", From: longDay, To: end, Now: longDay + 15*3600, Resolution: "per quarter hour"}
	for name, bound := range map[string]*int64{"from": &data.From, "to": &data.To} {
		if at, err := time.Parse(time.RFC3339, r.URL.Query().Get(name)); err == nil {
			*bound = at.Unix()
		}
	}
	points := func(step int64, value func(hour float64) float64) (points []kit.ChartPoint) {
		for start := longDay; start < end; start += step {
			hour := float64(start-longDay) / 3600
			if start+step > data.From && start < data.To && (step == 3600 || hour < 8 || hour >= 10) {
				points = append(points, kit.ChartPoint{Start: start, End: start + step, Value: fmt.Sprintf("%.2f", value(hour))})
			}
		}
		return points
	}
	data.Series = []kit.ChartSeries{
		{Label: "Consumption", Unit: "kWh", Total: "1204.5", Style: kit.ChartArea, Points: points(900, func(h float64) float64 { return 12 + 8*math.Sin(h/2) })},
		{Label: "Price", Unit: "EUR/MWh", Style: kit.ChartLine, Points: points(3600, func(h float64) float64 { return 50 + 80*math.Cos(h/4) })},
	}
	return data
}

// serveGallery returns the gallery's address, and a function that lets a handler answer in its place, until it is given nil.
func serveGallery(t *testing.T) (string, func(http.HandlerFunc)) {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Prague")
	require.NoError(t, err)
	shell := kit.Shell{
		User: "admin@example.com", TenantID: "t1", TenantName: "Example Energy", Zone: zone,
		Tenants: []kit.Option{{Value: "t1", Label: "Example Energy"}, {Value: "t2", Label: "Second tenant"}},
		Nav: []kit.NavGroup{
			{Items: []kit.NavItem{{Label: "Dashboard", Href: "/", Icon: kit.IconDashboard, Current: true}}},
			{Label: "Data", Items: []kit.NavItem{{Label: "Permissions", Href: "/", Icon: kit.IconShield}, {Label: "Meters", Href: "/", Icon: kit.IconMeter}}},
		},
	}
	var standIn atomic.Value
	var loads atomic.Int64
	mux := http.NewServeMux()
	mux.Handle("GET /static/", static.Handler())
	mux.Handle("GET /plain", templ.Handler(gallery.Plain("You can close this page.")))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		form := kit.Form{Values: r.URL.Query(), Errors: map[string]string{"name": "Enter a name."}}
		templ.Handler(gallery.Admin(form, fmt.Sprint("Load ", loads.Add(1)))).ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /chart", func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(chartData(r)))
	})
	mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
		sent := r.URL.Path
		if _, file, err := r.FormFile("file"); err == nil {
			sent += " " + file.Filename
		}
		templ.Handler(gallery.Plain(sent+" "+r.PostForm.Encode())).ServeHTTP(w, r)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		if handler, _ := standIn.Load().(http.HandlerFunc); handler != nil && r.URL.Path != "/plain" && !strings.HasPrefix(r.URL.Path, "/static/") {
			handler(w, r)
			return
		}
		mux.ServeHTTP(w, r.WithContext(kit.WithShell(r.Context(), shell)))
	}))
	t.Cleanup(server.Close)
	return server.URL, func(handler http.HandlerFunc) { standIn.Store(handler) }
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, http.StatusText(code), code) }
}

func TestGallery(t *testing.T) {
	t.Parallel()
	address, answer := serveGallery(t)
	page := browser.New(t)
	page.Open(address)
	page.Audit("gallery")
	require.Equal(t, "25 Oct 2026, 12:00 CET", page.Text("td time"))
	require.Contains(t, page.Eval("document.cookie"), "tz=")

	t.Log("the chart zooms and pans")
	require.Equal(t, "117", page.Attr("busbar-chart", "data-points"))
	require.Equal(t, "25 Oct 2026 CEST/CET · per quarter hour", page.Text(".chart-caption"))
	page.Drag(".u-over", 0.1, 0.1)
	require.Contains(t, page.Text(".chart-tooltip"), "25 Oct 2026, 02:00 CEST – 02:00 CET")
	page.Click("Zoom in")
	require.Contains(t, page.Text(".chart-caption"), "05:15 – 17:45 CET")
	page.Drag(".u-over", 0.5, 0.51)
	require.Regexp(t, `11:0\d – 12:0\d CET`, page.Text(".chart-caption"))
	page.Click("Reset zoom")
	page.Click("Later")
	page.Click("Later")
	page.WaitText("No data in this period")

	t.Log("htmx filters and refreshes")
	before := page.Text("#timeline")
	page.Fill("Search", "<pump>")
	page.WaitText("Nothing matches <pump>")
	require.Contains(t, page.URL(), "q=%3Cpump%3E")
	page.Eval(`document.getElementById("timeline").dataset.old = ""`)
	page.WaitFor("#timeline:not([data-old])")
	require.NotEqual(t, before, page.Text("#timeline"))

	t.Log("failures are visible")
	page.ExpectStatus(http.StatusServiceUnavailable)
	answer(status(http.StatusServiceUnavailable))
	page.Click("Reset zoom")
	page.WaitText("The chart could not be loaded")
	page.Fill("Search", "")
	page.WaitText("This page could not be updated")
	answer(nil)

	t.Log("the theme is remembered")
	page.Click("Switch theme")
	page.Open(address)
	require.Equal(t, "dark", page.Attr("html", "data-theme"))
	page.Click("Switch theme")
	page.Click("Copy")
	page.WaitFor(".copy-field [role=status]:not(:empty)")

	t.Log("forms send their fields and the tenant")
	sample := filepath.Join(t.TempDir(), "sample.xml")
	require.NoError(t, os.WriteFile(sample, []byte("<feed/>"), 0o600))
	page.Fill("Name", "Depot")
	page.Fill("Start", "2026-10-25")
	page.Select("Grid", "South Grid")
	page.Check("North Grid")
	page.Check("Enabled")
	page.Upload("Sample", sample)
	page.Click("Save")
	page.WaitText("sample.xml also=north&enabled=true&grid=south&mapping=&name=Depot&secret=&start=2026-10-25&tenant=t1")
	page.Open(address)
	page.Click("Revoke")
	page.WaitText("/echo tenant=t1")
	page.Open(address)
	page.Click("Example Energy")
	page.Eval(`document.querySelector("[popovertarget]").click()`) // The phone's menu, whose button a desktop hides.
	page.Audit("menu")
	page.Click("Second tenant")
	page.WaitText("/switch-tenant to=t2")

	page.Open(address + "/plain")
	page.Check("North Grid")
	page.Audit("plain")
}

func TestUpdatesInTheBrowser(t *testing.T) {
	t.Parallel()
	address, answer := serveGallery(t)
	page := browser.New(t)
	page.ExpectStatus(http.StatusInternalServerError)
	page.ExpectError("net::ERR_EMPTY_RESPONSE")
	page.Open(address)
	// send fires an element's trigger, without its wait, and tells whether the target was replaced.
	send := func(source, event, target string) bool {
		page.WaitUntil("probe.settled()")
		return page.Eval(fmt.Sprintf(`(async () => {
			const old = document.querySelector(%q);
			document.querySelector(%q).dispatchEvent(new Event(%q, {cancelable: true}));
			do await new Promise((done) => setTimeout(done, 5)); while (!probe.settled());
			return !old.isConnected;
		})()`, target, source, event)) == "true"
	}
	refresh := func() bool { return send("#timeline", "every", "#timeline") }
	filter := func(query string) bool {
		page.Eval(fmt.Sprintf(`document.querySelector("[name=q]").value = %q`, query))
		return send(".filters", "submit", "#results")
	}
	failed := func() bool { return page.Eval(`document.getElementById("request-failed").checkVisibility()`) == "true" }

	t.Log("a refresh waits for the user")
	for reason, scripts := range map[string][2]string{
		"selection":  {`getSelection().selectAllChildren(timeline)`, `getSelection().empty()`},
		"focus":      {`timeline.appendChild(document.createElement("input")).focus()`, `document.activeElement.blur()`},
		"hidden tab": {`Object.defineProperty(document, "hidden", {value: true, configurable: true}).hidden`, `delete document.hidden`},
	} {
		page.WaitUntil("probe.settled() && (" + scripts[0] + ", true)")
		require.False(t, refresh(), reason)
		page.Eval(scripts[1])
		require.True(t, refresh(), reason)
	}

	t.Log("no content and failures leave the page and its address")
	answer(status(http.StatusNoContent))
	require.False(t, filter("pump"))
	require.False(t, failed())
	for _, failure := range []http.HandlerFunc{status(http.StatusInternalServerError), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }} {
		answer(failure)
		require.False(t, filter("pump"))
		require.True(t, failed())
		require.Equal(t, address+"/", page.URL())
		answer(nil)
		require.True(t, refresh())
		require.False(t, failed())
	}

	t.Log("a filter waits for valid fields, and leaves the focus")
	page.Eval(`document.querySelector("[name=q]").required = true`)
	require.False(t, filter(""))
	require.Equal(t, "BODY", page.Eval("document.activeElement.tagName"))

	t.Log("a filter finds a list that was refreshed meanwhile")
	page.Eval(`document.addEventListener("htmx:before:request", ({target}) => target.matches(".filters") && results.replaceWith(results.cloneNode()))`)
	filter("pump")
	require.Contains(t, page.Text("#results"), "Nothing matches pump")

	t.Log("the back button undoes a filter")
	filter("valve")
	page.Eval("history.back()")
	page.WaitText("Nothing matches pump")
	page.WaitUntil("probe.settled()")
	page.Eval("history.back()")
	page.WaitText("Warehouse 1")
	require.Equal(t, address+"/", page.URL())

	t.Log("a chart that is swapped in is drawn")
	page.WaitUntil("probe.settled()")
	page.Eval(`htmx.ajax("GET", "/", {target: "busbar-chart", select: "busbar-chart", swap: "outerHTML"})`)
	page.WaitFor("busbar-chart[data-state=ready] canvas")

	t.Log("a redirect leaves the page")
	for _, redirect := range []http.HandlerFunc{
		http.RedirectHandler("/plain", http.StatusSeeOther).ServeHTTP,
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("HX-Redirect", "/plain")
			w.WriteHeader(http.StatusNoContent)
		},
	} {
		answer(nil)
		page.Open(address)
		answer(redirect)
		page.Eval(`timeline.dispatchEvent(new Event("every"))`)
		page.WaitText("You can close this page.")
		require.Equal(t, address+"/plain", page.URL())
	}
}

func TestPasswordIsNotShownAgain(t *testing.T) {
	t.Parallel()
	form := kit.Form{Values: map[string][]string{"secret": {"hunter2"}}, Errors: map[string]string{"secret": "Too short."}}
	var html strings.Builder
	require.NoError(t, kit.Input(form, kit.Field{Name: "secret", Type: kit.TypePassword}).Render(t.Context(), &html))
	require.NotContains(t, html.String(), "hunter2")
	require.Contains(t, html.String(), `aria-describedby="field-secret-error" aria-invalid="true"`)
}

func TestNumber(t *testing.T) {
	t.Parallel()
	for decimal, want := range map[string]string{
		"": "", "999": "999", "-100": "-100", "1000": "1,000", "-1234567.12340": "-1,234,567.12340", "n/a 1000": "n/a 1000",
	} {
		require.Equal(t, want, kit.Number(decimal))
	}
}
