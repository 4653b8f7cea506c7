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

// serveGallery returns the gallery's address, and a switch that takes its server down.
func serveGallery(t *testing.T) (string, *atomic.Bool) {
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
	var down atomic.Bool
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
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r.WithContext(kit.WithShell(r.Context(), shell)))
	}))
	t.Cleanup(server.Close)
	return server.URL, &down
}

func TestGallery(t *testing.T) {
	t.Parallel()
	address, down := serveGallery(t)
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
	down.Store(true)
	page.Click("Reset zoom")
	page.WaitText("The chart could not be loaded")
	page.Fill("Search", "")
	page.WaitText("This page could not be updated")
	down.Store(false)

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
