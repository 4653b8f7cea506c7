package invoker

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzToken(f *testing.F) {
	fuzzcheck.Seed(f, `{"access_token":"s3cr3t","refresh_token":"r","expires_in":"3600","scope":"a"}`, `{"access_token":"a","expires_in":1e300}`, `{"access_token":["s3cr3t"]}`)
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, data []byte) {
		token, err := parseToken(data, now)
		if err != nil {
			require.NotContains(t, err.Error(), "s3cr3t")
			return
		}
		require.NotEmpty(t, token.Access)
		require.NotContains(t, token.Extra, "access_token")
		require.NotContains(t, token.Extra, "refresh_token")
		require.True(t, token.Expires.IsZero() || !token.Expires.Before(now))
		_, err = json.Marshal(token) // as the vault does
		require.NoError(t, err)
	})
}
