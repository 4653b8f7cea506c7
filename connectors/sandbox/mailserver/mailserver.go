// Package mailserver plays an SMTP server on a loopback port of its own. It keeps what it takes, and sends nothing on.
package mailserver

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// The credentials that it demands.
const (
	User     = "busbar@example.com"
	Password = "smtp-sandbox-password" //nolint:gosec // made up
)

const kept = 200

// Message is an e-mail that it has taken.
type Message struct {
	Recipients    []string // of the envelope
	Header        mail.Header
	Subject, Text string // decoded
}

// Server keeps its mail in memory. It knows no recipient whose address begins with "unknown".
type Server struct {
	Address string
	// Down makes it turn every client away for the time being.
	Down atomic.Bool
	io.Closer

	mu    sync.Mutex
	taken []Message
}

// Start listens. With a certificate it demands TLS: at once, or else by STARTTLS.
func Start(ctx context.Context, config *tls.Config, startTLS bool) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Address: listener.Addr().String()}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		if s.Down.Load() {
			return nil, &smtp.SMTPError{Code: 421, Message: "Service not available"}
		}
		return &session{server: s}, nil
	}))
	server.TLSConfig, server.AllowInsecureAuth, server.MaxMessageBytes, server.ErrorLog = config, config == nil, 1<<20, log.New(io.Discard, "", 0)
	if config != nil && !startTLS {
		listener = tls.NewListener(listener, config)
	}
	s.Closer = server
	go func() { _ = server.Serve(listener) }() // until Close
	return s, nil
}

// Messages returns the last 200, newest first.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.taken)
}

var page = web.Page(`{{define "title"}}Mail{{end}}{{define "main"}}<h1>Mail that Busbar has sent</h1>
	{{range .}}<section><h2>{{.Subject}}</h2><p>To {{range .Recipients}}{{.}} {{end}}</p><pre>{{.Text}}</pre></section>
	{{else}}<p>None yet. In Busbar, open Attention, E-mail digest, and press Send it now.</p>{{end}}{{end}}`)

// ServeHTTP shows the messages.
func (s *Server) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	web.Render(w, http.StatusOK, page, s.Messages())
}

type session struct {
	server     *Server
	signedIn   bool
	recipients []string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == User && password == Password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "unknown") {
		return &smtp.SMTPError{Code: 550, Message: "No such user"}
	}
	s.recipients = append(s.recipients, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	reader, err := mail.CreateReader(r)
	if err != nil {
		return err
	}
	subject, err := reader.Header.Subject()
	if err != nil {
		return err
	}
	part, err := reader.NextPart()
	if err != nil {
		return err
	}
	text, err := io.ReadAll(part.Body)
	if err != nil {
		return err
	}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.taken = slices.Insert(s.server.taken[:min(len(s.server.taken), kept-1)], 0, Message{s.recipients, reader.Header, subject, string(text)})
	return nil
}

func (s *session) Reset()      { s.recipients = nil }
func (*session) Logout() error { return nil }
