package tennet_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/tennet"
)

func TestRefusalsAndQuotas(t *testing.T) {
	t.Parallel()
	const day, csv, key = "date_from=01-01-2025+00:00:00&date_to=02-01-2025+00:00:00", "text/csv", tennet.ProductionKey
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	api := tennet.New(tennet.Production, func() time.Time { return now })
	call := func(wait time.Duration, method, key, accept, query string) int {
		now = now.Add(wait)
		r, w := httptest.NewRequestWithContext(t.Context(), method, "/api/v1/settlement-prices?"+query, nil), httptest.NewRecorder()
		r.Header = http.Header{"Apikey": {key}, "Accept": {accept}}
		api.ServeHTTP(w, r)
		return w.Code
	}
	get := func(wait time.Duration) int { return call(wait, http.MethodGet, key, csv, day) }
	require.Equal(t, 405, call(0, http.MethodPost, key, csv, day))
	require.Equal(t, 401, call(0, http.MethodGet, tennet.AcceptanceKey, csv, day))
	require.Equal(t, 422, call(0, http.MethodGet, key, "", day))
	require.Equal(t, 422, call(time.Second, http.MethodGet, key, csv, "date_from=2025-01-01T00:00:00&date_to=2025-01-02T00:00:00"))
	require.Equal(t, 422, call(time.Second, http.MethodGet, key, csv, strings.Replace(day, "02-01", "02-02", 1)))
	require.Equal(t, []int{429, 200, 429}, []int{get(0), get(time.Second), get(time.Second)})
	for range 19 {
		require.Equal(t, 200, get(time.Minute))
	}
	require.Equal(t, []int{429, 200}, []int{get(time.Hour), get(23 * time.Hour)})
	require.Equal(t, 3, api.Refused())
}
