package attention

import (
	"net/url"

	"github.com/busbar-energy/busbar/domain/tenant"
)

// Link returns the address that opens a page of a tenant, whichever tenant the user is working in.
func Link(t tenant.ID, path string) string {
	return "/attention/open?in=" + t.String() + "&to=" + url.QueryEscape(path)
}
