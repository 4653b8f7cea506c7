package push_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/dexma"
	"github.com/busbar-energy/busbar/domain/tenant"
)

func TestAFullOutboxRefusesOnlyTheSourcesThatFillIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *app.Options) { o.PushBacklog = 3 })
	s.A.Connect(dexma.Provider, "DEXMA", nil)
	bad := s.forwarded("bad", "stale")
	values := make([]string, 30)
	for i := range values {
		values[i] = fmt.Sprintf("%d=1", i)
	}
	s.push(trend("bad/main"+kWh, values...))

	s.client = s.API(s.A.AddKey(tenant.ReadWrite)) // a new key measures the backlog anew
	require.Contains(t, s.send(trend("bad/main"+kWh, "30=1")).Want(http.StatusTooManyRequests).Body, "waiting to be forwarded")
	require.Equal(t, 1, s.push(trend("gw/main"+kWh, "0=1")).Stored)

	s.client.Send(http.MethodPatch, bad, `{"token": "token-mac-bad"}`).Want(http.StatusOK)
	s.Settle()
	s.client = s.API(s.A.AddKey(tenant.ReadWrite))
	s.push(trend("bad/main"+kWh, "30=1"))
	require.Len(t, s.inserted(), 31)
}
