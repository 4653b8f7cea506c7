// Package mailbox plays an IMAP server with one user, on a loopback port of its own.
package mailbox

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/emersion/go-message/mail"
)

// The user's credentials.
const (
	User     = "invoices@example.com"
	Password = "mailbox-sandbox-password"
)

// Server keeps its mail in memory.
type Server struct {
	Address string
	*imapmemserver.User
	io.Closer
}

// Start serves an empty INBOX. With a certificate it demands TLS: at once, or else by STARTTLS.
func Start(ctx context.Context, config *tls.Config, startTLS bool) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	store, user := imapmemserver.New(), imapmemserver.NewUser(User, Password)
	store.AddUser(user)
	server := imapserver.New(&imapserver.Options{
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return store.NewSession(), nil, nil
		},
		TLSConfig: config, InsecureAuth: config == nil, Logger: log.New(io.Discard, "", 0),
	})
	if config != nil && !startTLS {
		listener = tls.NewListener(listener, config)
	}
	go func() { _ = server.Serve(listener) }() // until Close
	return &Server{listener.Addr().String(), user, server}, user.Create("INBOX", nil)
}

// Deliver puts a message into INBOX, with files by their names.
func (s *Server) Deliver(subject string, files map[string][]byte) error {
	var message bytes.Buffer
	var header mail.Header
	header.SetSubject(subject)
	header.SetAddressList("From", []*mail.Address{{Address: "billing@supplier.example"}})
	parts, err := mail.CreateWriter(&message, header)
	if err != nil {
		return err
	}
	for name, content := range files {
		var about mail.AttachmentHeader
		about.SetFilename(name)
		about.SetContentType("application/octet-stream", nil)
		part, err := parts.CreateAttachment(about)
		if err != nil {
			return err
		}
		_, _ = part.Write(content) // into memory
		_ = part.Close()
	}
	_ = parts.Close()
	_, err = s.Append("INBOX", bytes.NewReader(message.Bytes()), &imap.AppendOptions{})
	return err
}
