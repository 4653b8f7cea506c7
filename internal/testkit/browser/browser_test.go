package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/browser"
)

// recorder keeps failures instead of reporting them.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Errorf(format string, args ...any) { r.failures += fmt.Sprintf(format, args...) }

func TestFaultyPageFails(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'unsafe-inline'")
		w.WriteHeader(http.StatusGone)
		_, _ = fmt.Fprint(w, `<!DOCTYPE html><input style="color:red"><hr width="900"><script>console.error("logged"); missing()</script>`)
	}))
	defer server.Close()

	var record recorder
	t.Run("visit", func(t *testing.T) {
		record.TB = t
		page := browser.New(&record)
		page.ExpectStatus(http.StatusGone)
		page.Open(server.URL)
		page.Audit("faulty")
	})
	for _, fault := range []string{"label: <input", "faulty-phone is too wide", "console.error: logged", "missing is not defined", "Content Security Policy"} {
		require.Contains(t, record.failures, fault)
	}
	require.NotContains(t, record.failures, "status of 410")
}
