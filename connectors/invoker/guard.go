package invoker

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Guard keeps outbound connections on the public internet. It checks the
// address that is being dialled, so a name that resolves inwards gains nothing.
// Its elements are the HOST:PORT pairs that the operator exempts.
type Guard []string

// blockedError is the guard's refusal.
type blockedError struct{ address, reason string }

func (e *blockedError) Error() string {
	return fmt.Sprintf("%s %s; the operator can allow it with --allow-address", e.address, e.reason)
}

// HostPort returns the HOST:PORT that a URL connects to.
func HostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

func (g Guard) exempts(address string) bool {
	return slices.ContainsFunc(g, func(listed string) bool { return strings.EqualFold(listed, address) })
}

// checkScheme refuses to send anything unencrypted, except to an exempt address.
func (g Guard) checkScheme(u *url.URL) error {
	if u.Scheme != "https" && !g.exempts(HostPort(u)) {
		return &blockedError{HostPort(u), "would be called without TLS"}
	}
	return nil
}

// DialContext dials like a net.Dialer, but only what the guard lets through.
func (g Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 10 * time.Second, Control: func(_, resolved string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(resolved); g.exempts(address) || g.exempts(resolved) || (err == nil && isPublic(to.Addr())) {
			return nil
		}
		return &blockedError{address, "is not a public address"}
	}}
	return dialer.DialContext(ctx, network, address)
}

// reserved are the special-purpose ranges (IANA) that netip counts as global unicast.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) })
}
