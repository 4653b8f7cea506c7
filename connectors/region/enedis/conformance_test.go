package enedis_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/region/enedis"
	standin "github.com/busbar-energy/busbar/connectors/sandbox/enedis"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/regiontest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	const prm = "20000000000010"
	regiontest.Run(t, regiontest.Region{
		ID: standin.Provider, Decode: enedis.Decode,
		Connect: func(c *regiontest.Case) uuid.UUID { return connect(c.T, c.Hub) },
		Decide: func(c *regiontest.Case, accept bool) string {
			callback, err := demo.Customer{}.Decide(c.T.Context(), c.URL, utility.Choice{Allow: accept, Account: prm})
			require.NoError(c.T, err)
			return callback
		},
		Revoke: func(c *regiontest.Case) { require.NoError(c.T, c.Hub.Sandbox.Enedis.Revoke(prm)) },
		Wh: func(_ *regiontest.Case, span calendar.Span) (wh int) {
			for at := span.From; at.Before(span.To); at = at.Add(30 * time.Minute) {
				wh += standin.Wh(prm, false, at)
			}
			return wh
		},
	})
}
