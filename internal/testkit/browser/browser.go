// Package browser drives headless Chromium through pages as a user would.
// Helpers wait for what they need and fail the test when it does not come. A
// console error, an uncaught exception or a breach of the content policy fails it too.
package browser

import (
	"cmp"
	_ "embed" // for the scripts
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

//go:embed probe.js
var probeScript string

// Page is the one tab of a browser with an empty profile. It accepts every confirmation dialog.
type Page struct {
	t        testing.TB
	page     *rod.Page
	expected []string

	mu       sync.Mutex
	problems []string
}

// New starts Chromium, from BUSBAR_TEST_CHROMIUM or PATH, until the test ends. It can reach only loopback.
func New(t testing.TB) *Page {
	t.Helper()
	page, err := launch(t).Page(proto.TargetCreateTarget{})
	require.NoError(t, err)
	_, err = page.EvalOnNewDocument(probeScript)
	require.NoError(t, err)

	p := &Page{t: t, page: page}
	p.show(desktop)
	p.watch()
	return p
}

func launch(t testing.TB) *rod.Browser {
	t.Helper()
	shell, _ := exec.LookPath("chromium-headless-shell") // the same engine, which takes a third less time without the windows around it
	path, err := exec.LookPath(cmp.Or(os.Getenv("BUSBAR_TEST_CHROMIUM"), shell, "chromium"))
	if err != nil {
		reference.Missing(t, "install Chromium or set BUSBAR_TEST_CHROMIUM: "+err.Error())
	}
	// The launcher's guard process ends Chromium even when the test binary is killed.
	chromium := launcher.New().Bin(path).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").Set("hide-scrollbars").
		Set("js-flags", "--no-opt --no-maglev"). // no page lives long enough for them to pay
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1")
	address, err := chromium.Launch()
	require.NoError(t, err)
	t.Cleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	require.NoError(t, browser.Connect())
	return browser
}

// watch collects what goes wrong in the page, and reports it when the test ends.
func (p *Page) watch() {
	// Leaving a page aborts its polls, which htmx may log. Chromium logs a refused or failed request besides.
	p.expected = append(p.expected, "htmx:error: Failed to fetch")
	record := func(problem string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.problems = append(p.problems, problem)
	}
	go p.page.Context(p.t.Context()).EachEvent(
		func(e *proto.RuntimeConsoleAPICalled) {
			if e.Type == proto.RuntimeConsoleAPICalledTypeError && len(e.Args) > 0 {
				record("console.error: " + cmp.Or(e.Args[0].Description, e.Args[0].Value.String()))
			}
		},
		func(e *proto.RuntimeExceptionThrown) { record(describe(e.ExceptionDetails)) },
		func(e *proto.LogEntryAdded) {
			// Chromium asks for /favicon.ico unprompted, also of a utility's pages.
			if e.Entry.Level == proto.LogLogEntryLevelError && !strings.HasSuffix(e.Entry.URL, "/favicon.ico") {
				record(e.Entry.Text + " " + e.Entry.URL)
			}
		},
		func(*proto.PageJavascriptDialogOpening) {
			if err := (proto.PageHandleJavaScriptDialog{Accept: true}).Call(p.page); err != nil {
				record("accept dialog: " + err.Error())
			}
		},
	)()
	p.t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		assert.Empty(p.t, slices.DeleteFunc(p.problems, p.isExpected), "the browser reported errors")
	})
}

// ExpectStatus lets replies with this status, such as 422 for a refused form, pass throughout the test.
func (p *Page) ExpectStatus(status int) {
	p.expected = append(p.expected, fmt.Sprintf("status of %d", status))
}

// ExpectError lets errors that contain this text pass throughout the test.
func (p *Page) ExpectError(text string) { p.expected = append(p.expected, text) }

func (p *Page) isExpected(problem string) bool {
	return slices.ContainsFunc(p.expected, func(text string) bool { return strings.Contains(problem, text) })
}

func describe(details *proto.RuntimeExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	return details.Text + " " + details.Exception.Description
}
