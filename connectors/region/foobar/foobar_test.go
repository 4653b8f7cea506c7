package foobar_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/region/foobar"
	standin "github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/regiontest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	const point, neighbour = "12345678", "12345679"
	regiontest.Run(t, regiontest.Region{
		ID:      standin.Provider,
		Connect: func(c *regiontest.Case) uuid.UUID { return c.Hub.A.AddFooBar() },
		Values:  func(*regiontest.Case) connection.Values { return connection.Values{"meteringPointId": point} },
		Decide: func(c *regiontest.Case, accept bool) string {
			callback, err := demo.Customer{MeteringPoint: point}.Decide(c.T.Context(), c.URL, utility.Choice{Allow: accept})
			require.NoError(c.T, err)
			return callback
		},
		Revoke: func(c *regiontest.Case) { require.NoError(c.T, c.Hub.Sandbox.FooBar.Revoke(c.ID.String())) },
		Ended:  func(c *regiontest.Case) bool { return c.Hub.Sandbox.FooBar.Status(c.ID.String()) == "terminated" },
		Wh: func(_ *regiontest.Case, span calendar.Span) (wh int) {
			for at := span.From; at.Before(span.To); at = at.Add(15 * time.Minute) {
				wh += standin.Wh(point, at)
			}
			return wh
		},
		Decode: func(raw []byte) (meter.Payload, error) {
			require.NotContains(t, string(raw), neighbour)
			payload, _, err := foobar.Clip(raw, point, func(*meter.Series, meter.Point) bool { return true })
			return payload, err
		},
	})
}
