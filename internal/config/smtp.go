package config

import (
	"errors"
	"fmt"
	"net"
	"net/mail"
	"slices"
	"strconv"
	"strings"
)

// SMTP is the operator's mail server.
type SMTP struct {
	Server   string `placeholder:"HOST:PORT" help:"Mail server that takes the digests of the attention list. Without it, no e-mail is sent."`
	Security string `default:"starttls" enum:"starttls,tls,none" placeholder:"MODE" help:"starttls (usually port 587), tls (465), or none, which needs --allow-address."`
	From     string `placeholder:"ADDRESS" help:"The digests' sender, such as 'Busbar <busbar@example.com>'."`
	Username string `placeholder:"NAME" help:"User at the mail server, if it asks for one."`
	Password string `placeholder:"SECRET" help:"That user's password. Give it as the variable: other users of the machine can see flags."`
}

func (s SMTP) check(allowed []string) error {
	if s.Server == "" {
		if s.From+s.Username+s.Password != "" {
			return errors.New("--smtp-from, --smtp-username and --smtp-password need --smtp-server")
		}
		return nil
	}
	var errs []error
	host, portText, _ := net.SplitHostPort(s.Server)
	if port, err := strconv.ParseUint(portText, 10, 16); err != nil || port == 0 || host == "" || strings.ContainsAny(host, "@/") {
		return errors.New("--smtp-server must be HOST:PORT, such as smtp.example.com:587") // not quoted, as a URL may hold the password
	}
	if _, err := mail.ParseAddress(s.From); err != nil {
		errs = append(errs, fmt.Errorf("--smtp-from must be an e-mail address, not %q", s.From))
	}
	if (s.Username == "") != (s.Password == "") {
		errs = append(errs, errors.New("--smtp-username and --smtp-password go together"))
	}
	if s.Security == "none" && !slices.ContainsFunc(allowed, func(address string) bool { return strings.EqualFold(address, s.Server) }) {
		errs = append(errs, fmt.Errorf("--smtp-security none sends everything unencrypted; confirm that with --allow-address %s", s.Server))
	}
	return errors.Join(errs...)
}
