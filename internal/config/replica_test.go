package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNetwork(t *testing.T) {
	t.Parallel()
	var n Network
	for text, want := range map[string]string{"10.0.0.5": "10.0.0.5/32", " 10.0.0.5/24": "10.0.0.0/24", "::1": "::1/128"} {
		require.NoError(t, n.UnmarshalText([]byte(text)))
		require.Equal(t, want, n.String())
	}
	for _, text := range []string{"", "proxy.example", "10.0.0.5:80", "10.0.0.0/33"} {
		require.ErrorContains(t, n.UnmarshalText([]byte(text)), "must be an IP address or a range")
	}
}

func TestARoleNeedsWhatProcessesShare(t *testing.T) {
	t.Parallel()
	err := (&Server{Role: Worker}).checkRole()
	require.ErrorContains(t, err, "--database-url")
	require.ErrorContains(t, err, "--public-url")
	require.NoError(t, (&Server{Role: All}).checkRole())
}
