// Package smtp sends e-mail through the operator's mail server.
package smtp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/internal/config"
)

const timeout = 20 * time.Second

// Mailer implements attention.Mailer.
type Mailer struct {
	config.SMTP
	// Authorities replace the system's, if they are set.
	Authorities *x509.CertPool
}

// Send delivers one message over a connection of its own.
func (m Mailer) Send(ctx context.Context, message attention.Message) error {
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(msg.From(m.From), msg.To(message.To)); err != nil {
		return fmt.Errorf("%w: %w", attention.ErrRefused, err)
	}
	msg.Subject(message.Subject)
	msg.SetGenHeader("Auto-Submitted", "auto-generated") // so that nobody's out-of-office reply answers it
	msg.SetBodyString(mail.TypeTextPlain, message.Text)
	client, err := m.client()
	if err != nil {
		return err
	}
	if err = client.DialAndSendWithContext(ctx, msg); err == nil || msg.IsDelivered() { // a failed goodbye is no reason to send it again
		return nil
	}
	cause := err.Error()
	if m.Password != "" {
		cause = strings.ReplaceAll(cause, m.Password, "[password]")
	}
	// A refused sender or sign-in is the operator's to mend, and the digest waits for that.
	if refusal, ok := errors.AsType[*mail.SendError](err); ok && refusal.Reason != mail.ErrSMTPMailFrom && refusal.ErrorCode() >= 500 {
		return fmt.Errorf("%w: %s", attention.ErrRefused, cause)
	}
	return fmt.Errorf("the mail server could not be used: %s", cause)
}

func (m Mailer) client() (*mail.Client, error) {
	host, portText, _ := net.SplitHostPort(m.Server) // config has checked both
	port, _ := strconv.Atoi(portText)
	options := []mail.Option{
		mail.WithPort(port), mail.WithTimeout(timeout),
		mail.WithTLSConfig(&tls.Config{ServerName: host, RootCAs: m.Authorities, MinVersion: tls.VersionTLS12}),
	}
	auth := mail.SMTPAuthAutoDiscover
	switch m.Security {
	case "tls":
		options = append(options, mail.WithSSL())
	case "none":
		options, auth = append(options, mail.WithTLSPolicy(mail.NoTLS)), mail.SMTPAuthPlainNoEnc
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if m.Username != "" {
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(m.Username), mail.WithPassword(m.Password))
	}
	return mail.NewClient(host, options...)
}
