package greenbutton_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/regiontest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	const household = "dual" // its gas must be dropped
	regiontest.Run(t, regiontest.Region{
		ID:      greenbutton.ID,
		Connect: func(c *regiontest.Case) uuid.UUID { return c.Hub.A.Utility },
		Decide: func(c *regiontest.Case, accept bool) string {
			callback, err := demo.Customer{}.Decide(c.T.Context(), c.URL, utility.Choice{Allow: accept, Household: household})
			require.NoError(c.T, err)
			return callback
		},
		Revoke: func(c *regiontest.Case) {
			standIn := c.Hub.Sandbox.Utility
			require.NoError(c.T, standIn.Revoke(standIn.Authorizations()[0].Subscription))
		},
		Ended: func(c *regiontest.Case) bool { return c.Hub.Sandbox.Utility.Authorizations()[0].Revoked },
		Wh: func(c *regiontest.Case, span calendar.Span) int {
			totals, err := utility.Expected(utility.Lakeside, utility.Choice{Household: household}, span.From, span.To, 15*time.Minute)
			require.NoError(c.T, err)
			return int(totals.Wh)
		},
		Decode: espi.Decode,
	})
}
