package permission

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Region speaks to the permission and metered data administrators of one
// region. It decides nothing about statuses, retries or what the consent covers.
type Region interface {
	Info() RegionInfo
	// AuthorizeURL returns where the customer decides. They come back to Access.CallbackURL with the same state.
	AuthorizeURL(a Access, state string) (*url.URL, error)
	// ReadAnswer says what a callback's query claims, and why: Accepted, Rejected,
	// Invalid, or "" if it is no answer at all. It makes no call.
	ReadAnswer(query url.Values) (Status, string)
	// Confirm has the permission administrator confirm an answer that claims
	// Accepted, and returns the customer's token. An Invalid fault says that it never will.
	Confirm(ctx context.Context, a Access, query url.Values) (connection.Token, error)
	// Fetch asks for the data of a span, and returns what keep lets through.
	// An empty Delivery says that there is none yet, and ErrRevoked that the consent is gone.
	Fetch(ctx context.Context, a Access, span calendar.Span, keep Keep) (Delivery, error)
}

// RegionInfo is what a region can deliver.
type RegionInfo struct {
	ID        string // also the id of its provider
	Countries []string
	Zone      string // unless a connection has a timeZone of its own
	// EarliestStart and LatestEnd bound, from today, the days that can be asked for.
	EarliestStart, LatestEnd calendar.Period
	// Granularities lists, finest first, what there is for each energy type.
	Granularities map[meter.EnergyType][]meter.Resolution
	// PollHour is the local hour from which the day before has usually been published.
	PollHour int
	// LongestFetch is the most that one call asks for.
	LongestFetch time.Duration
}

// Access is all that a region needs to act for one permission.
type Access struct {
	Permission  Permission
	Need        Need
	Target      *connection.Target
	Token       connection.Token // zero before acceptance
	CallbackURL string
	Deadline    time.Time // for the customer's answer
	Now         time.Time
}

// Keep says whether a reading may leave the connector.
type Keep func(*meter.Series, meter.Point) bool

// Delivery is one reply, less what Keep refused.
type Delivery struct {
	meter.Payload
	Raw []byte // the source's own format
}

// ErrRevoked says that the customer or the permission administrator has withdrawn the consent.
var ErrRevoked = errors.New("the consent was withdrawn at the utility")

// ErrAccessLost says that the customer's token is no longer accepted and cannot be renewed.
var ErrAccessLost = errors.New("the access has expired and cannot be renewed")

// Region returns the region of that id, or a NotFound fault.
func (s *Service) Region(id string) (Region, error) {
	i := slices.IndexFunc(s.deps.Regions, func(r Region) bool { return r.Info().ID == id })
	if i < 0 {
		return nil, fault.New(fault.NotFound, "no region connector has the id %q", id)
	}
	return s.deps.Regions[i], nil
}

// CallbackURL returns the address to which a region's customers return. It has to be registered with the permission administrator.
func (s *Service) CallbackURL(regionID string) string {
	return s.deps.PublicURL + "/region-connectors/" + regionID + "/authorization-callback"
}

func (s *Service) access(ctx context.Context, p Permission) (Region, Access, error) {
	a := Access{Permission: p, CallbackURL: s.CallbackURL(p.RegionID), Deadline: s.deadline(p), Now: s.now()}
	region, err := s.Region(p.RegionID)
	if err != nil {
		return nil, a, err
	}
	if a.Need, err = s.Need(ctx, p.TenantID, p.NeedID); err != nil {
		return nil, a, err
	}
	if a.Target, err = s.deps.Connections.Open(ctx, p.TenantID, p.Via); err != nil {
		return nil, a, err
	}
	if !p.AcceptedAt.IsZero() {
		a.Token, err = connection.Tokens.Get(ctx, s.deps.Connections.Vault, s.deps.DB, p.ID)
	}
	return region, a, err
}
