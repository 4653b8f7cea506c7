package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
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
	Commands  CommandList // the latest
	Deadline  time.Time   // for the customer's answer
	Form      kit.Form
	Now       time.Time

	BackfillEnd time.Time // zero if there is no backfill
}

// moment is a change of status or a call.
type moment struct {
	at            time.Time
	tone          kit.Tone
	title, detail string
	href          string
}

// statusTexts explain the statuses that come without a message of their own.
var statusTexts = map[permission.Status]string{
	permission.UnableToSend:                "The request could not be sent. Busbar keeps trying.",
	permission.RequiresExternalTermination: "No more data is collected. Busbar asks the utility to close the consent too.",
	permission.FailedToTerminate:           "The utility did not close the consent. Busbar tries for a week.",
	permission.ExternallyTerminated:        "The utility has closed the consent, and the credentials are deleted.",
}

// endingMessage returns what the history says about the ending, or else about the present status.
func (v PermissionView) endingMessage() string {
	if i := slices.IndexFunc(v.History, func(e permission.Entry) bool { return e.Status == v.Ending }); i >= 0 {
		return v.History[i].Message
	}
	return v.Message
}

// timeline returns the changes of status and the calls together, newest first.
func (v PermissionView) timeline() []moment {
	var all []moment
	for _, e := range slices.Backward(v.History) {
		all = append(all, moment{at: e.At, tone: statusTone(e.Status), title: e.Status.Label(), detail: cmp.Or(e.Message, statusTexts[e.Status])})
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

// liveSource is empty once nothing more will happen by itself.
func (v PermissionView) liveSource() string {
	if v.DueAt.IsZero() && !v.Commands.pending() {
		return ""
	}
	return at("/permissions", v.ID)
}
