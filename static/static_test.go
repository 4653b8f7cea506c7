package static_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/static"
)

func TestHandler(t *testing.T) {
	t.Parallel()
	get := func(url, etag string) *httptest.ResponseRecorder {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		request.Header.Set("Accept-Encoding", "gzip")
		request.Header.Set("If-None-Match", etag)
		reply := httptest.NewRecorder()
		static.Handler().ServeHTTP(reply, request)
		return reply
	}

	header := get(static.URL("app.css"), "").Header()
	require.Contains(t, header.Get("Content-Type"), "text/css")
	require.Equal(t, "gzip", header.Get("Content-Encoding"))
	require.Contains(t, header.Get("Cache-Control"), "immutable")
	require.Equal(t, http.StatusNotModified, get(static.URL("app.css"), header.Get("ETag")).Code)
	require.Equal(t, "no-cache", get("/static/app.css?v=old", "").Header().Get("Cache-Control"))
	for _, url := range []string{"/static/", "/static/vendor", "/static/static.go"} {
		require.Equal(t, http.StatusNotFound, get(url, "").Code, url)
	}
}
