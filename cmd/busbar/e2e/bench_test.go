package e2e

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// BenchmarkConsent times a whole consent, from the link to FULFILLED, the sandbox's work included.
func BenchmarkConsent(b *testing.B) {
	for _, period := range []string{"-P3D", "-P31D", "-P367D"} {
		b.Run(period, func(b *testing.B) {
			h := hub.New(b)
			account := 100
			for b.Loop() {
				r, choice := h.A.Ask(hub.Spec(period, "-P2D")), allow
				account++
				choice.Account = strconv.Itoa(account) // a new meter each time
				h.Callback(r.Decide(choice))
				for r.Load().Status == permission.Accepted {
					time.Sleep(time.Millisecond)
				}
				require.Equal(b, permission.Fulfilled, r.Load().Status)
			}
		})
	}
}

// BenchmarkGet times pages and routes over HTTP, for a meter with a year of quarter hours.
func BenchmarkGet(b *testing.B) {
	h := hub.New(b)
	r := h.A.Ask(hub.Spec("-P367D", "-P2D")).Accept("house")
	client := h.SignIn(h.A.Admin).Unrecorded()
	client.Header.Set("Authorization", "Bearer "+h.A.Key)
	ids := strings.NewReplacer(":meter", hub.All[api.Meter](client, "/v1/meters")[0].ID.String(), ":permission", r.ID.String())
	for _, path := range []string{
		"/", "/permissions/:permission", "/meters/:meter", "/meters/:meter/chart", "/v1/permissions/:permission",
		"/v1/meters/:meter/readings?from=2026-11-01&to=2026-11-02", "/v1/meters/:meter/readings?limit=100000", "/v1/events",
	} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				client.Get(ids.Replace(path)).Want(200)
			}
		})
	}
}
