package attention

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNextDigestIsInTheUsersMorning(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		frequency Frequency
		now, want string
	}{
		{Daily, "2026-03-28T05:59:59Z", "2026-03-28T06:00:00Z"},
		{Daily, "2026-03-28T06:00:00Z", "2026-03-29T05:00:00Z"}, // the clocks go forward
		{Weekly, "2026-10-19T05:00:00Z", "2026-10-26T06:00:00Z"},
		{Weekly, "2026-10-25T23:30:00Z", "2026-10-26T06:00:00Z"}, // Monday already in Prague
		{Off, "2026-10-25T23:30:00Z", "0001-01-01T00:00:00Z"},
	} {
		now, err := time.Parse(time.RFC3339, c.now)
		require.NoError(t, err)
		require.Equal(t, c.want, Digest{Frequency: c.frequency, Zone: "Europe/Prague"}.next(now).UTC().Format(time.RFC3339))
	}
}

func TestUsersTextAddsNoLines(t *testing.T) {
	t.Parallel()
	m := new(Service).compose("a@example.com", []Report{{TenantName: "Alpha\r\nBcc: b@example.com", Groups: []Group{
		{Kind: SilentMeter, Items: []Item{{Name: "Pump\u2028== Beta ==\u202e", Detail: "one\n.\ntwo"}}},
	}}}, time.UTC)
	require.Equal(t, "Busbar: Alpha Bcc: b@example.com needs attention", m.Subject)
	require.Contains(t, m.Text, "Silent meters: 1\n- Pump == Beta ==: one . two\n")
}
