package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSMTPSettings(t *testing.T) {
	t.Parallel()
	const server, from = "127.0.0.1:2525", "Busbar <busbar@example.com>"
	require.NoError(t, SMTP{Security: "starttls"}.check(nil))
	require.NoError(t, SMTP{Server: server, From: from, Security: "none"}.check([]string{server}))
	for want, settings := range map[string]SMTP{
		"need --smtp-server":        {Password: "hunter2"},
		"must be HOST:PORT":         {Server: "smtp://me:hunter2@127.0.0.1:587", From: from},
		"must be an e-mail address": {Server: server},
		"go together":               {Server: server, From: from, Password: "hunter2"},
		"--allow-address " + server: {Server: server, From: from, Security: "none"},
	} {
		err := settings.check(nil)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
