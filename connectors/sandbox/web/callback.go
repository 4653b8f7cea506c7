package web

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Loopback parses the address that a caller gave as the named parameter. It refuses any that
// leads off this machine.
func Loopback(name, address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Fragment == "" {
		if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || u.Hostname() == "localhost" {
			return u, nil
		}
	}
	return nil, fmt.Errorf("%s must be an http or https address on loopback, with no fragment", name)
}

// SendBack redirects a customer to a callback that Loopback accepted, adding result to its query.
func SendBack(w http.ResponseWriter, r *http.Request, callback url.URL, result url.Values) {
	callback.RawQuery = strings.TrimPrefix(callback.RawQuery+"&"+result.Encode(), "&")
	http.Redirect(w, r, callback.String(), http.StatusSeeOther) //nolint:gosec // callbacks have passed Loopback
}
