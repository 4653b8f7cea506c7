package smtp_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/mailserver"
	"github.com/busbar-energy/busbar/connectors/smtp"
	"github.com/busbar-energy/busbar/domain/attention"
)

func TestSend(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil) // only for its certificate
	certified.Close()
	certified.TLS.NextProtos = nil
	trusted := x509.NewCertPool()
	trusted.AddCert(certified.Certificate())
	start := func(certificate *tls.Config, security string) (*mailserver.Server, smtp.Mailer) {
		server, err := mailserver.Start(t.Context(), certificate, security == "starttls")
		require.NoError(t, err)
		t.Cleanup(func() { _ = server.Close() })
		return server, smtp.Mailer{Authorities: trusted,
			Server: server.Address, Security: security, From: "Busbar <busbar@example.com>", Username: mailserver.User, Password: mailserver.Password}
	}
	message := attention.Message{To: "a@example.com", Subject: "Účtárna\r\nBcc: b@example.com", Text: "one\r\n.\r\nQUIT\r\n"}

	for _, security := range []string{"tls", "starttls"} {
		server, mailer := start(certified.TLS, security)
		require.NoError(t, mailer.Send(t.Context(), message), security)
		got := server.Messages()[0]
		require.Equal(t, message, attention.Message{To: got.Recipients[0], Subject: got.Subject, Text: got.Text})
		require.False(t, got.Header.Has("Bcc"))
		require.ErrorIs(t, mailer.Send(t.Context(), attention.Message{To: "unknown@example.com"}), attention.ErrRefused)

		mailer.Password = "wrong"
		err := mailer.Send(t.Context(), message)
		require.ErrorContains(t, err, "535")
		require.NotErrorIs(t, err, attention.ErrRefused)
		mailer.Authorities = x509.NewCertPool()
		require.ErrorContains(t, mailer.Send(t.Context(), message), "unknown authority")
	}

	server, mailer := start(nil, "starttls")
	require.ErrorContains(t, mailer.Send(t.Context(), message), "does not support STARTTLS")
	require.Empty(t, server.Messages())
}
