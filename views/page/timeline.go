package page

import (
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/views/kit"
)

// PermissionView is one permission with all that happened to it.
type PermissionView struct {
	permission.Permission
	Names     Names
	History   []permission.Entry
	Calls     []connection.Call // the latest
	MoreCalls bool
	Meters    []meter.Meter
	Now       time.Time
}

// moment is a change of status or a call.
type moment struct {
	at            time.Time
	tone          kit.Tone
	title, detail string
	href          string
}

// timeline returns the changes of status and the calls together, newest first.
func (v PermissionView) timeline() []moment {
	var all []moment
	for _, e := range slices.Backward(v.History) {
		all = append(all, moment{at: e.At, tone: statusTone(e.Status), title: e.Status.Label(), detail: e.Message})
	}
	for _, c := range v.Calls {
		m := moment{at: c.StartedAt, title: "Call: " + c.Operation, detail: Sentence(c.Cause), href: at("/calls", c.ID)}
		if c.Outcome != connection.Succeeded {
			m.tone = outcomeTones[c.Outcome]
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b moment) int { return b.at.Compare(a.at) })
	return all
}

// received returns how many of the hours that can have data by now have it, and the gaps.
func (v PermissionView) received() (hours, of int, gaps calendar.Spans) {
	published := v.Published(v.Now)
	gaps = v.Progress.Gaps(published)
	whole := max(published.To.Sub(published.From), 0)
	return int((whole - gaps.Length()).Hours()), int(whole.Hours()), gaps
}

// liveSource is empty once nothing more will happen by itself.
func (v PermissionView) liveSource() string {
	if v.DueAt.IsZero() {
		return ""
	}
	return at("/permissions", v.ID)
}
