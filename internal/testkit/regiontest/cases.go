package regiontest

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// Each case ends its permission, after which no credential may be left.
var cases = map[string]func(*Case){
	"accept and clip, as clocks go back":    func(c *Case) { c.fulfil(c.clockChange(hub.Epoch)) },
	"accept and clip, as clocks go forward": func(c *Case) { c.fulfil(c.clockChange(hub.Epoch.AddDate(0, -4, 0))) },
	"reject":                                (*Case).reject,
	"time out":                              (*Case).timeOut,
	"revoke":                                (*Case).revoke,
	"terminate":                             (*Case).terminate,
	"outage":                                (*Case).outage,
}

// clockChange returns the day of the region's last clock change before an instant, or that instant's day if it has none.
func (c *Case) clockChange(before time.Time) calendar.Date {
	before = before.In(calendar.ZoneOrUTC(c.region.Info().Zone))
	if changed, _ := before.ZoneBounds(); changed.After(before.AddDate(-1, 0, 0)) {
		return calendar.DateOf(changed)
	}
	return calendar.DateOf(before).AddDays(-7)
}

func (c *Case) fulfil(day calendar.Date) {
	c.accept(string(day.AddDays(-1)), string(day.AddDays(1)))
	c.require(permission.Fulfilled)
	c.requireExactly(c.Permission().Span())
}

func (c *Case) reject() {
	if c.adapter.Decide == nil {
		c.typed = c.adapter.Refused(c)
		require.Equal(c.T, fault.Invalid, fault.KindOf(c.ask("-P3D", "P30D")), "the form says so")
		c.require(permission.Invalid)
	} else {
		require.NoError(c.T, c.ask("-P3D", "P30D"))
		if c.answer(false); c.adapter.SilentRejection {
			c.require(permission.Sent)
			_, err := c.Hub.Permissions.Decline(c.T.Context(), c.adapter.ID, c.ID)
			require.NoError(c.T, err)
		}
		c.require(permission.Rejected)
	}
	require.Zero(c.T, c.Hub.Count("meters"))
}

func (c *Case) timeOut() {
	if c.adapter.Decide == nil { // only an administrator that stays away leaves such a request open
		c.Hub.Fault(c.adapter.ID, sandbox.Fault{Mode: sandbox.ServerError})
	}
	require.NoError(c.T, c.ask("-P3D", "P30D"))
	c.Hub.Advance(c.Hub.PermissionTimeout - 2*time.Hour)
	require.True(c.T, c.Permission().Status.Waiting())
	c.Hub.Advance(4 * time.Hour)
	c.require(permission.TimedOut)
	require.Zero(c.T, c.Hub.Count("meters"))
}

func (c *Case) revoke() {
	c.accept("-P3D", "P30D")
	c.require(permission.Accepted)
	before, _ := c.emitted()
	c.adapter.Revoke(c)
	c.await(permission.Revoked)
	after, _ := c.emitted()
	require.NotEmpty(c.T, before)
	require.Len(c.T, after, len(before))
}

func (c *Case) terminate() {
	c.accept("-P3D", "P30D")
	c.end()
	asked := len(c.Hub.Sandbox.Requests(c.adapter.ID))
	c.Hub.Advance(48 * time.Hour)
	require.Len(c.T, c.Hub.Sandbox.Requests(c.adapter.ID), asked, "nothing is asked after the end")
}

func (c *Case) end() {
	cmd, err := c.Hub.Permissions.Submit(c.T.Context(), c.Hub.A.ID, permission.Order{Kind: permission.Termination, PermissionID: c.ID.String()})
	require.NoError(c.T, err)
	require.Equal(c.T, permission.Success, cmd.Result, cmd.Reason)
	c.Hub.Settle()
	c.require(permission.Terminated)
	if _, able := c.region.(permission.Terminator); able {
		c.require(permission.ExternallyTerminated)
		require.True(c.T, c.adapter.Ended(c), "the administrator was told")
	}
}

// outage takes the administrator away while future data falls due.
func (c *Case) outage() {
	c.accept("-P3D", "P1D")
	c.Hub.Fault(c.adapter.ID, sandbox.Fault{Mode: sandbox.ServerError})
	c.Hub.Advance(48 * time.Hour)
	c.require(permission.Accepted)
	require.NotEmpty(c.T, c.Permission().Problem)
	c.Hub.Sandbox.ClearFault(c.adapter.ID)
	c.await(permission.Fulfilled)
	c.requireExactly(c.Permission().Span())
}
