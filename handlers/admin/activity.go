package admin

import (
	"cmp"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

func (r *request) note() *web.Note { return web.NoteOf(r.ctx) }

// noteForm begins the activity log's note of a form that a signed-in user has posted.
func (r *request) noteForm(who audience) {
	action, known := Actions[r.Path()]
	if who == anyone || known && action == "" {
		return
	}
	note := r.note()
	note.Action, note.ActorKind, note.ActorID, note.Actor = action, activity.ByUser, r.session.User.ID, r.session.User.Email
	switch who {
	case operators:
		note.Tenants = []tenant.ID{tenant.Installation}
	case users:
		note.Tenants = r.session.Places()
	default:
		note.Tenants = []tenant.ID{r.tenant}
	}
	note.AddForm(r.Request())
}

// noteCreated takes the record from a redirect that leads from a list to one of its items.
func (r *request) noteCreated(to string) {
	if id, below := strings.CutPrefix(to, r.Path()+"/"); below {
		r.note().Record = id
	}
}

// noteEntry records that a session has begun.
func (s *Site) noteEntry(r *request, token, action string) error {
	session, err := s.tenants.Session(r.ctx, token)
	if err == nil {
		note := r.note()
		note.Tenants, note.Action, note.ActorKind, note.ActorID, note.Actor = session.Places(), action, activity.ByUser, session.User.ID, session.User.Email
	}
	return err
}

// noteRefusal records a failed sign-in. An address that is no user's is left out, as it may be a password in the wrong field.
func (s *Site) noteRefusal(r *request, email string, reason error) error {
	account, err := s.tenants.Account(r.ctx, email)
	if err == nil {
		note := r.note()
		note.Tenants, note.Always, note.Action, note.Detail = account.Places(), true, "Fail to sign in", page.Sentence(reason.Error())
		note.ActorKind, note.ActorID, note.Actor = activity.ByVisitor, account.User.ID, cmp.Or(account.User.Email, "Unknown")
	}
	return err
}

// Activity registers the page of the activity log.
func (s *Site) Activity(log *activity.Log) {
	s.route(editors, "GET /activity", func(r *request) error {
		span, err := web.Range("", r.QueryParam("until"), cmp.Or(kit.ShellOf(r.ctx).Zone, time.UTC))
		if err != nil {
			return fault.New(fault.Invalid, "the last day must be a date such as 2026-10-25")
		}
		if !span.To.IsZero() {
			span.To = span.To.AddDate(0, 0, 1)
		}
		filter := activity.Filter{Actor: r.QueryParam("actor"), Action: r.QueryParam("action"), Record: r.QueryParam("record"), Span: span}
		found, err := log.List(r.ctx, r.tenant, filter, r.paging())
		if err != nil {
			return err
		}
		v := page.ActivityView{Days: log.Days, Filter: r.form(nil), Entries: found.Items, Pager: r.pager(found.Next)}
		if v.Actors, v.Actions, err = log.Choices(r.ctx, r.tenant); err != nil {
			return err
		}
		return r.show(page.Activity(v))
	})
}
