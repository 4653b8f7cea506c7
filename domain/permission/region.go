package permission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Region speaks to the permission and metered data administrators of one region. It decides
// nothing about statuses, retries or what the consent covers. The interfaces below are optional abilities.
type Region interface {
	Info() RegionInfo
	// AuthorizeURL returns where the customer decides. They come back to Access.CallbackURL with Access.Input.State.
	// It gets no secrets of the connection. An Unprompted region returns the portal at which they accept, or nil if there is nowhere to go.
	AuthorizeURL(a Access) (*url.URL, error)
	// ReadAnswer says what a callback's query claims, and why: Accepted, Rejected,
	// Invalid, or "" if it is no answer at all. It makes no call.
	ReadAnswer(query url.Values) (Status, string)
	// Confirm has the permission administrator confirm an answer that claims Accepted. An Invalid
	// fault says that it never will, ErrDeclined that the customer said no there, and ErrUndecided
	// that they have not answered. The query is nil if no callback came.
	Confirm(ctx context.Context, a Access, query url.Values) (Grant, error)
	// Fetch asks for the data of a span, and returns what keep lets through.
	// An empty Delivery says that there is none yet, and ErrRevoked that the consent is gone.
	// An Unsupported fault says that there never will be any, and why.
	Fetch(ctx context.Context, a Access, span calendar.Span, keep Keep) (Delivery, error)
}

// Sender is a region whose permission administrator gets the request before the customer goes there.
type Sender interface {
	// Send may be repeated. An Invalid fault says that the administrator found the request faulty.
	Send(ctx context.Context, a Access) error
}

// Validator is a region that checks what a customer typed beyond the patterns of its fields.
type Validator interface {
	// Validate returns the tidied values, or field faults in words that the customer can act on. It makes no call.
	Validate(values connection.Values, terms Terms, now time.Time) (connection.Values, error)
}

// Terminator is a region whose permission administrator can be told to end a permission.
type Terminator interface {
	// Terminate may be repeated. A Sender also gets it for a request that timed out, whether or not that had arrived.
	Terminate(ctx context.Context, a Access) error
}

// AccountReader is a region that has accounting point data.
type AccountReader interface {
	// FetchAccount returns the accounting points and, in parts of at most MaxRawSize, what the reply says about them. None means that there is none yet.
	FetchAccount(ctx context.Context, a Access) ([]meter.AccountingPoint, [][]byte, error)
}

// Notifier is a region that pushes word of new data.
type Notifier interface {
	// ReadNotification returns the references of the grants that a notification names. It makes no call.
	ReadNotification(body []byte) ([]string, error)
}

// RegionInfo is what a region can deliver.
type RegionInfo struct {
	ID             string // also the id of its provider
	Countries      []string
	Zone           string // unless a connection has a timeZone of its own
	MeteringPoints int64  // how many it covers
	// EarliestStart and LatestEnd bound, from today, the days that can be asked for.
	EarliestStart, LatestEnd calendar.Period
	// Granularities lists, finest first, what there is for each energy type.
	Granularities map[meter.EnergyType][]meter.Resolution
	// Fields are what the customer enters.
	Fields []connection.Field
	// Guidance is the steps that the customer reads, in English.
	Guidance []string
	// Unprompted says that no callback comes. Confirm is then called at once, when the customer says
	// that they have accepted, and on a schedule until the request times out. ReadAnswer is never called.
	Unprompted bool
	// SharedAccess says that access belongs to the connection's account and not to one permission, so that doubtful
	// grants wait for approval. A metering point that the customer types is the field meteringPoint or meteringPointId.
	SharedAccess bool
	// SeveralNeeds allows more than one data need in a request.
	SeveralNeeds bool
	// TerminateFulfilled also ends a fulfilled permission at the administrator, where it would not lapse by itself.
	TerminateFulfilled bool
	// PollHour is the local hour from which the day before has usually been published.
	PollHour int
	// LongestFetch is the most that one call asks for.
	LongestFetch time.Duration

	// Accounts says that the region is an AccountReader. InfoOf sets it.
	Accounts bool
}

// Input is what a request keeps, encrypted, until it ends.
type Input struct {
	State  string            // the secret with which the customer comes back
	Values connection.Values // of RegionInfo.Fields
}

const inputs connection.Slot[Input] = "input"

// Grant is a confirmed consent.
type Grant struct {
	Token     connection.Token // zero where the connection's own credentials give access
	Reference string           // what notifications call it
	// MeteringPoint is what the consent is for. A region with SharedAccess must name it.
	MeteringPoint string
	// Since is when the consent was given, if known: the start of its day, in the permission's zone, if only a date is.
	// A consent of the request's day counts as new only if a callback brought it, or an earlier Confirm did not find it.
	Since time.Time
	// Values are facts to remember. They are merged into Access.Input.Values.
	Values connection.Values
}

// Access is all that a region needs to act for one permission.
type Access struct {
	Permission  Permission
	Need        Need
	Target      *connection.Target
	Input       Input
	Token       connection.Token // zero before acceptance
	CallbackURL string
	Deadline    time.Time // for the customer's answer
	Now         time.Time

	credentials connection.Credentials
}

// AuthorizeURL returns the provider's authorize URL, with these parameters added to its own.
func (a Access) AuthorizeURL(parameters url.Values) (*url.URL, error) {
	u, err := a.Target.URL(connection.AuthorizeURL)
	if err != nil {
		return nil, err
	}
	query := u.Query()
	maps.Copy(query, parameters)
	u.RawQuery = query.Encode()
	return u, nil
}

// Keep says whether a reading may leave the connector.
type Keep func(*meter.Series, meter.Point) bool

// Add appends a reading to a series if it may leave the connector, and reports whether it may.
func (k Keep) Add(s *meter.Series, p meter.Point) bool {
	kept := k(s, p)
	if kept {
		s.Points = append(s.Points, p)
	}
	return kept
}

// Delivery is one reply, less what Keep refused.
type Delivery struct {
	meter.Payload
	Raw []byte // the source's own format
	// Clip cuts Raw down further.
	Clip func(raw []byte, keep Keep) (meter.Payload, []byte, error)
	// Values are facts to remember. They are merged into Access.Input.Values.
	Values connection.Values
}

// What a region can find out about a consent.
var (
	ErrRevoked    = errors.New("the consent was withdrawn at the utility")
	ErrAccessLost = errors.New("the access that the utility gave has expired and cannot be renewed")
	ErrDeclined   = errors.New("the customer declined at the utility")
	ErrUndecided  = errors.New("the customer has not answered at the utility")
)

// Region returns the region of that id, or a NotFound fault.
func (s *Service) Region(id string) (Region, error) {
	i := slices.IndexFunc(s.deps.Regions, func(r Region) bool { return r.Info().ID == id })
	if i < 0 {
		return nil, fault.New(fault.NotFound, "no region connector has the id %.80q", id)
	}
	return s.deps.Regions[i], nil
}

// InfoOf returns a region's description, with the abilities that follow from its methods.
func InfoOf(region Region) RegionInfo {
	info := region.Info()
	_, info.Accounts = region.(AccountReader)
	return info
}

// Regions returns all regions.
func (s *Service) Regions() []Region { return s.deps.Regions }

// CallbackURL returns the address to which a region's customers return. It has to be registered with the permission administrator.
func (s *Service) CallbackURL(regionID string) string {
	return s.deps.PublicURL + "/region-connectors/" + regionID + "/authorization-callback"
}

// NotificationURL returns the address at which a connection's administrator can announce new data, or "" if its region takes no such word.
func (s *Service) NotificationURL(c connection.Connection) string {
	if !can[Notifier](s, c.ProviderID) {
		return ""
	}
	return s.deps.PublicURL + "/region-connectors/" + c.ProviderID + "/notifications/" + c.ID.String()
}

func (s *Service) newAccess(p Permission) Access {
	return Access{Permission: p, CallbackURL: s.CallbackURL(p.RegionID), Deadline: s.Deadline(p), Now: s.now()}
}

// access opens the way to a permission's administrator. No call starts through it once the permission's status has changed.
func (s *Service) access(ctx context.Context, p Permission) (Region, Access, error) {
	a := s.newAccess(p)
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
	a.Target.Wanted = func(ctx context.Context) (bool, error) {
		return s.deps.DB.NewSelect().Table("permissions").Where("id = $1 AND version = $2").Conn(postgres.Bind(s.deps.DB, p.ID, p.Version)).Exists(ctx)
	}
	if a.credentials, err = s.deps.Connections.Vault.Load(ctx, s.deps.DB, p.ID); err != nil {
		return nil, a, err
	}
	if a.Input, err = inputs.Of(a.credentials); err == nil && !p.AcceptedAt.IsZero() {
		a.Token, err = connection.Tokens.Of(a.credentials)
	}
	if fault.KindOf(err) == fault.NotFound { // as after a restore without the encryption key
		err = fmt.Errorf("%w: %w", errCredentialsLost, err)
	}
	return region, a, err
}

var errCredentialsLost = errors.New("the permission's credentials are lost")

// info returns a region's description, which is zero if the region is unknown.
func (s *Service) info(regionID string) RegionInfo {
	region, err := s.Region(regionID)
	if err != nil {
		return RegionInfo{}
	}
	return region.Info()
}

// remember merges what a region has learnt into a permission's input.
func (s *Service) remember(ctx context.Context, c *change, learnt connection.Values) error {
	if len(learnt) == 0 {
		return nil
	}
	vault := s.deps.Connections.Vault
	input, err := inputs.Get(ctx, vault, c.tx, c.ID)
	if err != nil {
		return err
	}
	values := connection.Values{}
	maps.Copy(values, input.Values)
	maps.Copy(values, learnt)
	return inputs.Put(ctx, vault, c.tx, c.ID, Input{input.State, values})
}
