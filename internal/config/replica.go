package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Role is the part of the work that a process does.
type Role string

// The roles.
const (
	All    Role = "all"
	Web    Role = "web"
	Worker Role = "worker"
)

func (s *Server) checkRole() (err error) {
	if (s.Role == Web || s.Role == Worker) && s.DatabaseURL == "" {
		err = fmt.Errorf("--role %s needs --database-url, the PostgreSQL that all processes share", s.Role)
	}
	if s.Role == Worker && s.PublicURL == "" {
		err = errors.Join(err, errors.New("--role worker needs --public-url, as its links and callbacks must lead to a web process"))
	}
	return err
}

// Network is one address, or a range in CIDR notation.
type Network struct{ net.IPNet }

// UnmarshalText reads a setting.
func (n *Network) UnmarshalText(text []byte) error {
	cidr := strings.TrimSpace(string(text))
	if address, err := netip.ParseAddr(cidr); err == nil {
		cidr = netip.PrefixFrom(address, address.BitLen()).String()
	}
	_, network, err := net.ParseCIDR(cidr)
	if err != nil {
		return fmt.Errorf("must be an IP address or a range, such as 10.0.0.5 or 10.0.0.0/24, not %q", text)
	}
	n.IPNet = *network
	return nil
}
