// Package e2e tests the whole product, through HTTP, a browser and the built command.
package e2e

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) {
	// These tests wait a third of their time. A -parallel on the command line is read later, and wins.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+1))
	testdb.Main(m)
}

const day = 24 * time.Hour

var (
	allow = utility.Choice{Allow: true, Household: "house"}
	week  = connection.Values{"history": "P7D"}
)

// readingsOf returns all consumption of a permission's one meter.
func readingsOf(t *testing.T, c *hub.Client, permissionID string) []api.Reading {
	t.Helper()
	detail := hub.JSON[api.PermissionDetail](c.Get("/v1/permissions/" + permissionID).Want(200))
	require.Len(t, detail.MeterIDs, 1)
	return hub.All[api.Reading](c, "/v1/meters/"+detail.MeterIDs[0].String()+"/readings?direction="+string(meter.Consumption))
}

func total(readings []api.Reading) (sum decimal.Decimal) {
	for _, r := range readings {
		sum = sum.Add(decimal.RequireFromString(r.Value))
	}
	return sum
}

// requireWhole checks that a permission has brought each of the household's quarter hours, once, and no other.
func requireWhole(t *testing.T, h *hub.Hub, r hub.Request, household string) {
	t.Helper()
	span := r.Load().Span()
	want, err := utility.Expected(utility.Lakeside, utility.Choice{Household: household}, span.From, span.To, 15*time.Minute)
	require.NoError(t, err)
	readings := readingsOf(t, h.API(h.A.Key), r.ID.String())
	require.Len(t, readings, want.Intervals)
	require.Equal(t, decimal.New(want.Wh, -3).String(), total(readings).String())
	require.Equal(t, span.From, readings[0].Start)
	require.Equal(t, span.To, readings[len(readings)-1].End)
}
