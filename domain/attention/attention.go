// Package attention gathers what has gone wrong in a user's tenants, or soon will, and mails it as a digest.
package attention

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

const (
	// MaxItems is where the counting of one kind in one tenant ends.
	MaxItems = 100
	// previewed is how many of those a page or a digest names.
	previewed = 5
)

// Service is the way to the list and its digests.
type Service struct {
	DB          *postgres.DB
	Queue       *queue.Queue
	Connections *connection.Service
	Deliveries  *delivery.Service
	Permissions *permission.Service
	// Mailer is nil if the operator has named no mail server.
	Mailer    Mailer
	PublicURL string
	Log       *slog.Logger
	Now       func() time.Time
}

// Kind is a reason to look at something.
type Kind string

// The kinds, the most urgent first.
const (
	FailingConnection Kind = "failing_connection"
	StuckDestination  Kind = "stuck_destination"
	DeadLetters       Kind = "dead_letters"
	DelayedPermission Kind = "delayed_permission"
	SilentMeter       Kind = "silent_meter"
	EndingConsent     Kind = "ending_consent"
)

// kinds has each kind's heading, and the page that lists all of it.
var kinds = map[Kind]struct{ title, path string }{
	FailingConnection: {"Failing connections", "/connections"},
	StuckDestination:  {"Failing or stopped destinations", "/destinations"},
	DeadLetters:       {"Destinations with dead letters", "/dead-letters"},
	DelayedPermission: {"Delayed permissions", "/permissions?status=delayed"},
	SilentMeter:       {"Silent meters", "/attention/silent-meters"},
	EndingConsent:     {"Consents that end within 30 days", "/permissions?status=ending-soon"},
}

// Item is one record that needs attention.
type Item struct {
	ID     uuid.UUID
	Name   string
	Detail string    // in plain words
	Since  time.Time // zero if that is not known
	Path   string    // of its page
}

// Group is one tenant's items of one kind.
type Group struct {
	Kind  Kind
	Items []Item // at least one, and at most MaxItems
	More  bool
}

// Title is the group's heading, with its count.
func (g Group) Title() string {
	title := kinds[g.Kind].title + ": "
	if g.More {
		title += "over "
	}
	return title + strconv.Itoa(len(g.Items))
}

// Path is the page that lists all of the group.
func (g Group) Path() string { return kinds[g.Kind].path }

// Preview returns the first few items, and whether any are left out.
func (g Group) Preview() ([]Item, bool) {
	return g.Items[:min(len(g.Items), previewed)], len(g.Items) > previewed
}

// Report is what needs attention in one tenant.
type Report struct {
	TenantID   tenant.ID
	TenantName string
	Groups     []Group
}

// Across returns a report for each of a user's tenants in which something needs attention.
func (s *Service) Across(ctx context.Context, memberships []tenant.Membership) (reports []Report, err error) {
	for _, m := range memberships {
		groups, err := s.In(ctx, m.TenantID)
		if err != nil {
			return nil, err
		}
		if groups != nil {
			reports = append(reports, Report{m.TenantID, m.TenantName, groups})
		}
	}
	return reports, nil
}

// In returns what needs attention in one tenant.
func (s *Service) In(ctx context.Context, t tenant.ID) ([]Group, error) {
	connections, err := s.Connections.List(ctx, t)
	if err != nil {
		return nil, err
	}
	destinations, err := s.Deliveries.States(ctx, t)
	if err != nil {
		return nil, err
	}
	enough := postgres.Paging{Limit: MaxItems + 1}
	delayed, err := s.Permissions.List(ctx, t, permission.Filter{Troubled: true}, enough)
	if err != nil {
		return nil, err
	}
	silent, err := s.Silent(ctx, t, enough)
	if err != nil {
		return nil, err
	}
	ending, err := s.Permissions.EndingFirst(ctx, t, enough.Limit)
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		group(FailingConnection, Failing(connections, destinations), func(c connection.Connection) Item {
			return Item{c.ID, c.Name, c.Failure, c.FailingSince, "/connections/" + c.ID.String()}
		}),
		group(StuckDestination, Stuck(destinations), func(d delivery.State) Item {
			if d.Stopped {
				d.Problem = "stopped until you resume it: " + d.Problem
			}
			return Item{d.ID, d.Name, d.Problem, d.FailingSince, "/destinations/" + d.ID.String()}
		}),
		group(DeadLetters, keep(destinations, func(d delivery.State) bool { return d.DeadLetters > 0 }), func(d delivery.State) Item {
			return Item{ID: d.ID, Name: d.Name, Detail: strconv.Itoa(d.DeadLetters) + " to replay or discard", Path: "/dead-letters"}
		}),
		group(DelayedPermission, delayed.Items, func(p permission.Permission) Item { return permissionItem(p, p.Problem) }),
		group(SilentMeter, silent.Items, func(m Silence) Item {
			return Item{m.ID, m.Name, "no new readings", m.Since, "/meters/" + m.ID.String()}
		}),
		group(EndingConsent, ending, func(p permission.Permission) Item {
			return permissionItem(p, "its last day is "+p.LastDay.In(time.UTC).Format("2 Jan 2006"))
		}),
	), nil
}

func permissionItem(p permission.Permission, detail string) Item {
	return Item{ID: p.ID, Name: p.Customer, Detail: detail, Path: "/permissions/" + p.ID.String()}
}

// group returns one group, or none if there are no records.
func group[T any](kind Kind, records []T, describe func(T) Item) []Group {
	if len(records) == 0 {
		return nil
	}
	g := Group{Kind: kind, More: len(records) > MaxItems}
	for _, record := range records[:min(len(records), MaxItems)] {
		g.Items = append(g.Items, describe(record))
	}
	return []Group{g}
}

// Stuck returns the destinations that are stopped, or that an outage holds up.
func Stuck(destinations []delivery.State) []delivery.State {
	return keep(destinations, func(d delivery.State) bool { return d.Enabled && !d.FailingSince.IsZero() })
}

// Failing returns the failing connections, except those that are Stuck among the destinations.
func Failing(connections []connection.Connection, destinations []delivery.State) []connection.Connection {
	stuck := Stuck(destinations)
	return keep(connections, func(c connection.Connection) bool {
		return c.Enabled && c.Failure != "" && !slices.ContainsFunc(stuck, func(d delivery.State) bool { return d.ID == c.ID })
	})
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !wanted(each) })
}
