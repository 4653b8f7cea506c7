// Package regiontest is the conformance suite that every region passes, through the whole product and its stand-in.
// The test package that calls Run needs a TestMain that calls testdb.Main.
package regiontest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// Region adapts the suite to one region's stand-in. Each case has a hub of its own, and one customer with electricity.
type Region struct {
	ID string
	// Connect returns tenant A's connection to the stand-in.
	Connect func(c *Case) uuid.UUID
	// Values returns what the customer types. It is nil if there are no fields.
	Values func(c *Case) connection.Values
	// Decide answers at the administrator, and returns the address to which that sends the customer; "" in an Unprompted region.
	// It is nil where what the customer types is the consent. Refused then returns values that the administrator refuses.
	Decide  func(c *Case, accept bool) (callback string)
	Refused func(c *Case) connection.Values
	// SilentRejection says that the administrator never tells of a refusal, so that only the customer can.
	SilentRejection bool
	// Revoke withdraws the consent at the administrator.
	Revoke func(c *Case)
	// Ended reports whether the administrator has ended the consent. Only a Terminator needs it.
	Ended func(c *Case) bool
	// Wh returns what the customer has consumed in a span, by the stand-in's own account.
	Wh func(c *Case, span calendar.Span) int
	// Decode reads a raw message.
	Decode func(raw []byte) (meter.Payload, error)
}

// Case is one customer's request.
type Case struct {
	T   *testing.T
	Hub *hub.Hub
	// ID is the permission's, and URL where the consent page sent the customer. Both are set before Decide.
	ID  uuid.UUID
	URL string

	adapter Region
	region  permission.Region
	via     uuid.UUID
	typed   connection.Values
}

// Run puts a region through all cases.
func Run(t *testing.T, r Region) {
	t.Helper()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &Case{T: t, Hub: hub.New(t), adapter: r}
			var err error
			c.region, err = c.Hub.Permissions.Region(r.ID)
			require.NoError(t, err)
			if c.via = r.Connect(c); r.Values != nil {
				c.typed = r.Values(c)
			}
			run(c)
			c.requireNoCredential()
		})
	}
}

// Permission returns the permission as it is now.
func (c *Case) Permission() permission.Permission {
	p, err := c.Hub.Permissions.Get(c.T.Context(), c.Hub.A.ID, c.ID)
	require.NoError(c.T, err)
	return p
}

// ask makes a need and a consent link, and fills in its page. It returns what the form would show.
func (c *Case) ask(start, end string) error {
	h, ctx := c.Hub, c.T.Context()
	need := h.A.AddNeed(hub.Spec(start, end))
	link, err := h.Permissions.CreateLink(ctx, h.A.ID, "customer", need.String())
	require.NoError(c.T, err)
	proposal, err := h.Permissions.OpenLink(ctx, link.URL[len(h.PublicURL+"/consent/"):])
	require.NoError(c.T, err)
	next, refusal := h.Permissions.Choose(ctx, proposal, c.via, c.typed)
	made, err := h.Permissions.List(ctx, h.A.ID, permission.Filter{NeedID: need}, postgres.Paging{})
	require.NoError(c.T, err)
	require.Len(c.T, made.Items, 1, "the form said: %v", refusal)
	if c.ID = made.Items[0].ID; refusal == nil {
		c.URL = next.String()
	}
	return refusal
}

// answer decides at the administrator, comes back, and waits for the work that follows.
func (c *Case) answer(accept bool) {
	callback := c.URL
	if c.adapter.Decide != nil {
		if sentTo := c.adapter.Decide(c, accept); sentTo != "" {
			callback = sentTo
		}
	}
	c.Hub.Callback(callback)
	c.Hub.Settle()
}

func (c *Case) accept(start, end string) {
	require.NoError(c.T, c.ask(start, end))
	c.answer(true)
}

// await lets up to three days pass, until the permission has or has ended with a status.
func (c *Case) await(want permission.Status) {
	c.T.Helper()
	for range 3 {
		if p := c.Permission(); p.Status == want || p.Ending == want {
			return
		}
		c.Hub.Advance(25 * time.Hour)
	}
	c.require(want)
}

func (c *Case) require(want permission.Status) {
	c.T.Helper()
	if p := c.Permission(); p.Ending != want {
		require.Equal(c.T, want, p.Status, "%s %s %s", p.Message, p.Problem, p.Doubt)
	}
}

// emitted returns the series of the permission's readings messages, and those of its raw ones.
func (c *Case) emitted() (readings []permission.DeliveredSeries, raw []meter.Series) {
	for _, e := range hub.All[api.Event](c.Hub.API(c.Hub.A.Key), "/v1/events?limit=100&subject="+c.ID.String()) {
		var message struct {
			Series     []permission.DeliveredSeries
			RawPayload string
		}
		require.NoError(c.T, json.Unmarshal(e.Data, &message))
		if readings = append(readings, message.Series...); message.RawPayload != "" {
			payload, err := c.adapter.Decode([]byte(message.RawPayload))
			require.NoError(c.T, err)
			raw = append(raw, payload.Series...)
		}
	}
	return readings, raw
}

// requireExactly checks that each instant of a span was emitted once, with the right energy, and nothing else in any form.
func (c *Case) requireExactly(span calendar.Span) {
	c.T.Helper()
	readings, raw := c.emitted()
	var (
		covered calendar.Spans
		length  time.Duration
		kWh     decimal.Decimal
		count   int
	)
	meters := map[string]bool{}
	for _, s := range readings {
		meters[s.Meter], count = true, count+len(s.Points)
		for _, p := range s.Points {
			require.True(c.T, span.Contains(calendar.Span{From: p.Start, To: p.End}), "a reading from %s is outside the consent", p.Start)
			if s.Direction == meter.Consumption && s.Quantity == meter.ActiveEnergy {
				covered, length, kWh = covered.With(calendar.Span{From: p.Start, To: p.End}), length+p.End.Sub(p.Start), kWh.Add(p.Value)
			}
		}
	}
	require.Len(c.T, meters, 1)
	require.Equal(c.T, 1, c.Hub.Count("meters"), "no other meter is stored")
	require.Empty(c.T, covered.Gaps(span))
	require.Equal(c.T, span.To.Sub(span.From), length, "each reading is emitted once")
	require.Equal(c.T, decimal.New(int64(c.adapter.Wh(c, span)), -3).String(), kWh.String(), "kWh")
	for _, s := range raw {
		for _, p := range s.Points {
			require.True(c.T, meters[s.Meter.Identifier] && span.Contains(calendar.Span{From: p.Start, To: p.End}), "a raw message has %s at %s", s.Meter.Identifier, p.Start)
			count--
		}
	}
	require.Zero(c.T, count, "the raw messages hold the same readings")
}

// requireNoCredential checks that nothing is left of a permission that has ended, and that no secret was ever written in the clear.
func (c *Case) requireNoCredential() {
	h := c.Hub
	require.Zero(c.T, h.Count("credentials WHERE owner_id IN (SELECT id FROM permissions)"))
	require.Zero(c.T, h.Count("permissions WHERE due_at IS NOT NULL"))
	target, err := h.Connections.Open(c.T.Context(), h.A.ID, c.via)
	require.NoError(c.T, err)
	written := h.Dump() + h.Logs.String() + h.Seen.String()
	for name, secret := range target.Secrets {
		require.False(c.T, secret != "" && strings.Contains(written, secret), "%s was written in the clear", name)
	}
	for _, f := range c.region.Info().Fields {
		require.False(c.T, f.Secret() && c.typed[f.Name] != "" && strings.Contains(written, c.typed[f.Name]), "%s was written in the clear", f.Name)
	}
}
