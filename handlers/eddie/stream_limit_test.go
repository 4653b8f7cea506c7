package eddie

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/fault"
)

func TestOpenStreamsAreCappedForEachAddress(t *testing.T) {
	t.Parallel()
	limit := limitStreams(2)
	// open holds a stream for each address, all at the same time.
	var open func(addresses ...string) error
	open = func(addresses ...string) error {
		if len(addresses) == 0 {
			return nil
		}
		req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, statusPath, nil)
		req.RemoteAddr = addresses[0] + ":1234"
		return limit(func(echo.Context) error { return open(addresses[1:]...) })(echo.New().NewContext(req, httptest.NewRecorder()))
	}
	const one, other = "127.0.0.1", "127.0.0.2"
	require.Equal(t, fault.Throttled, fault.KindOf(open(one, other, one, one)))
	require.NoError(t, open(one, one, other, other), "closed and refused streams do not count")
}
