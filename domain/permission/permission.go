// Package permission owns data needs and the life of a permission request, from
// the consent link to the last reading. A status changes in one place only, and
// in one transaction with its history entry, its event and the job that follows.
// What is particular to a region lies behind the Region interface.
package permission

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Permission is one customer's permission request for one data need.
type Permission struct {
	ID       uuid.UUID `bun:",pk"`
	TenantID tenant.ID
	Customer string    // the tenant's own name for the customer; "connectionId" on the wire
	LinkID   uuid.UUID `bun:",nullzero"`
	State

	DueAt      time.Time `bun:",nullzero"` // when its next step is due; zero if there is none
	Turn       int       // counts the steps begun
	Failures   int       // steps that failed in a row
	Problem    string    // why the last step failed, in plain words
	Progress   Progress  `bun:",type:jsonb"`
	Reference  string    // what the administrator's notifications call it
	NotifiedAt time.Time `bun:",nullzero"`

	Account       uuid.UUID `bun:",nullzero"` // the account at the administrator, which tenants can share
	MeteringPoint string    // in a region with SharedAccess
	Doubt         Doubt     // why it waits, or once waited, for approval; never for the customer's eyes

	FormerID  string    // an imported permission's id in the system that it came from
	ImportKey uuid.UUID `bun:",nullzero"` // a digest of the row that it was imported from
}

// Terms are what a request is about. They are fixed when it is made.
type Terms struct {
	NeedID      uuid.UUID        `json:"dataNeedId"`
	Type        NeedType         `json:"type"`
	PartyID     string           `json:"partyId"` // the tenant's id at the permission administrator
	RegionID    string           `json:"regionConnectorId"`
	Via         uuid.UUID        `json:"via"`       // the connection to the permission administrator
	CompanyID   string           `json:"companyId"` // the permission administrator's id in documents
	Country     string           `json:"country"`
	Zone        string           `json:"zone"`
	FirstDay    calendar.Date    `json:"firstDay"`
	LastDay     calendar.Date    `json:"lastDay"`
	Granularity meter.Resolution `json:"granularity"` // the one that is asked for first
}

// Location returns the zone in which the days of the consent begin and end.
func (t Terms) Location() *time.Location { return calendar.ZoneOrUTC(t.Zone) }

// Span returns the time whose data the consent covers.
func (t Terms) Span() calendar.Span { return t.FirstDay.Through(t.LastDay, t.Location()) }

// Service is the way to data needs and permissions.
type Service struct {
	deps    Deps
	awaited sync.Map // a channel for each permission that a request waits for
}

// Deps is what a Service works with.
type Deps struct {
	DB          *postgres.DB
	Queue       *queue.Queue
	Events      *event.Log
	Connections *connection.Service
	Meters      *meter.Service
	Regions     []Region
	// PublicURL is where customers reach Busbar, without a trailing slash.
	PublicURL string
	// Timeout is how long a request waits for the customer.
	Timeout time.Duration
	Log     *slog.Logger
	Now     func() time.Time
}

// NewService returns a Service, subscribed to the events that it reacts to.
func NewService(deps Deps) *Service {
	s := &Service{deps: deps}
	connection.Changed.Subscribe(deps.Events, "permission.resume", s.resume)
	return s
}

// Get returns a permission. Another tenant's is NotFound.
func (s *Service) Get(ctx context.Context, t tenant.ID, id uuid.UUID) (p Permission, err error) {
	err = s.deps.DB.NewSelect().Model(&p).Where("tenant_id = $1 AND id = $2").Conn(postgres.Bind(s.deps.DB, t, id)).Scan(ctx)
	return p, postgres.Found(err, "permission")
}

// Filter narrows a list of permissions. Zero fields match everything.
type Filter struct {
	Status     Status
	Ending     Status // how it ended, whatever came after that
	Waiting    bool   // only those whose customer has yet to decide
	Customer   string
	Search     string // part of the customer's name, or a permission's id
	NeedID     uuid.UUID
	Via        uuid.UUID
	MeterID    uuid.UUID
	Troubled   bool // only those whose last step failed
	EndingSoon bool // only accepted ones that run out within 30 days and were not renewed
}

// renewals finds the customer's consents that carry a permission on without a break: for the same
// kind of energy and, once they have brought data, for all of its meters.
const renewals = `
	SELECT FROM permissions r JOIN data_needs rn ON rn.id = r.need_id JOIN data_needs n ON n.id = permission.need_id
	WHERE r.tenant_id = permission.tenant_id AND r.customer = permission.customer AND r.via = permission.via AND r.status = ?
	AND r.first_day <= permission.last_day + 1 AND r.last_day > permission.last_day AND rn.spec->'energyType' = n.spec->'energyType'
	AND (NOT EXISTS (SELECT FROM permission_meters WHERE permission_id = r.id) OR NOT EXISTS (
		SELECT meter_id FROM permission_meters WHERE permission_id = permission.id
		EXCEPT SELECT meter_id FROM permission_meters WHERE permission_id = r.id))`

// List returns the tenant's permissions, newest first.
func (s *Service) List(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[Permission], error) {
	q := s.deps.DB.NewSelect().Where("tenant_id = ?", t)
	postgres.WhereSet(q, "status = ?", f.Status)
	postgres.WhereSet(q, "customer = ?", f.Customer)
	postgres.WhereSet(q, "need_id = ?", f.NeedID)
	postgres.WhereSet(q, "via = ?", f.Via)
	postgres.WhereSet(q, "id IN (SELECT permission_id FROM permission_meters WHERE meter_id = ?)", f.MeterID)
	postgres.WhereSet(q, "ending = ?", f.Ending)
	if f.Waiting {
		q.Where("status IN (?, ?, ?)", Validated, UnableToSend, Sent)
	}
	if f.Troubled {
		q.Where("problem <> ''")
	}
	if f.EndingSoon {
		s.endingSoon(q)
	}
	if id, err := uuid.Parse(f.Search); err == nil {
		q.Where("id = ? OR customer = ?", id, f.Search)
	} else if f.Search != "" {
		q.Where("?", postgres.Texts{Table: "permissions", ID: "id", Column: "customer"}.Containing(ctx, s.deps.DB, t, f.Search))
	}
	return postgres.NewestFirst(ctx, q, p, func(p Permission) uuid.UUID { return p.ID })
}

// Counts returns how many of the tenant's permissions have each status. One that has ended counts under its ending.
func (s *Service) Counts(ctx context.Context, t tenant.ID) (map[Status]int, error) {
	return postgres.Pairs[Status, int](ctx, s.deps.DB.NewRaw("SELECT key[1], count FROM totals WHERE name = 'permissions' AND tenant_id = ?", t))
}

// Meters returns the meters for which data has come under a permission.
func (s *Service) Meters(ctx context.Context, p Permission) ([]meter.Meter, error) {
	var ids []uuid.UUID
	if err := s.deps.DB.NewRaw("SELECT meter_id FROM permission_meters WHERE permission_id = ?", p.ID).Scan(ctx, &ids); err != nil {
		return nil, fmt.Errorf("load a permission's meters: %w", err)
	}
	return s.deps.Meters.ByIDs(ctx, p.TenantID, ids)
}

// Names returns the names of what the tenant's permissions refer to: its data needs and connections.
func (s *Service) Names(ctx context.Context, t tenant.ID) (map[uuid.UUID]string, error) {
	return postgres.Pairs[uuid.UUID, string](ctx, s.deps.DB.NewRaw(`
		SELECT id, spec->>'name' FROM data_needs WHERE tenant_id = ?0 UNION ALL SELECT id, name FROM connections WHERE tenant_id = ?0`, t))
}
