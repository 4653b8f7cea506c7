// Package invocation calls any resource of a tenant's connection, at once or on a schedule, and keeps the replies as files.
package invocation

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

const (
	// maxOpen bounds a tenant's invocations that have not ended.
	maxOpen   = 1000
	retention = 90 * 24 * time.Hour
)

// Status says how far an invocation is.
type Status string

// The statuses.
const (
	Queued    Status = "queued" // no call has been made yet
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Statuses lists them all.
var Statuses = []Status{Queued, Running, Succeeded, Failed, Cancelled}

// Invocation is a Request that was started.
type Invocation struct {
	ID           uuid.UUID `bun:",pk"`
	TenantID     tenant.ID
	ConnectionID uuid.UUID
	ProviderID   string
	ScheduleID   uuid.UUID `bun:",nullzero"`
	Request      Request   `bun:",type:jsonb"`

	// The range is zero if the request has none. Each of its pieces takes one call.
	RangeFrom, RangeTo, DoneUntil time.Time `bun:",nullzero"`
	Pieces, Done                  int

	Status    Status
	Cause     string // why it failed, or waits
	Failures  int    // of the present piece
	Turn      int
	DueAt     time.Time `bun:",nullzero"` // when it goes on; zero once it has ended
	FinishAt  time.Time `bun:",nullzero"` // when quotas should allow its last call
	CreatedAt time.Time
	EndedAt   time.Time `bun:",nullzero"`
}

// Open reports whether the invocation has yet to end.
func (v *Invocation) Open() bool { return v.EndedAt.IsZero() }

// Waiting reports whether it waits for quota, or for another try.
func (v *Invocation) Waiting() bool { return v.Open() && v.Cause != "" }

// Ending is the payload of Ended.
type Ending struct {
	ID           uuid.UUID `json:"id"`
	TraceID      string    `json:"traceId"`
	SystemID     string    `json:"systemId"`
	ResourcePath string    `json:"resourcePath"`
	Status       Status    `json:"status"`
	Cause        string    `json:"cause,omitempty"`
}

// Ended announces how an invocation ended.
var Ended = event.Define[Ending]("invocation.ended", "invocations", "An invocation has succeeded, failed or been cancelled.")

// Call is one call of an invocation.
type Call struct {
	Request
	Resource connection.Resource
	Path     []string
	Span     calendar.Span // empty without a range
}

// Source makes calls.
type Source interface {
	// Fetch hands each attempt's reply to keep, unless its status says that there is no data. It returns the call's row in the log.
	Fetch(ctx context.Context, target *connection.Target, call Call, keep func(mediaType string, body io.Reader) error) (uuid.UUID, error)
}

// Deps are what a Service needs.
type Deps struct {
	DB          *postgres.DB
	Queue       *queue.Queue
	Events      *event.Log
	Connections *connection.Service
	Files       *file.Store
	Source      Source
	Log         *slog.Logger
	Now         func() time.Time
}

// Service is the way to invocations and schedules.
type Service struct{ deps Deps }

// NewService returns a Service.
func NewService(deps Deps) *Service { return &Service{deps} }

// Start checks a request and queues it. What is wrong with it is an Invalid fault that names each field.
func (s *Service) Start(ctx context.Context, t tenant.ID, r Request) (Invocation, error) {
	target, err := s.system(ctx, t, r.SystemID)
	if err != nil {
		return Invocation{}, err
	}
	v, err := s.prepare(target, r)
	if err == nil {
		err = s.checkRoom(ctx, t)
	}
	if err != nil {
		return v, err
	}
	return v, s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.insert(ctx, tx, v) })
}

func (s *Service) checkRoom(ctx context.Context, t tenant.ID) error {
	open, err := s.deps.DB.NewSelect().Table("invocations").Where("tenant_id = ? AND due_at IS NOT NULL", t).Count(ctx)
	if err == nil && open >= maxOpen {
		return fault.New(fault.Throttled, "%d invocations have yet to end; wait for some, or cancel them", maxOpen)
	}
	return err
}

func (s *Service) insert(ctx context.Context, tx *postgres.Tx, v Invocation) error {
	if _, err := tx.NewInsert().Model(&v).Returning("NULL").Exec(ctx); err != nil {
		return fmt.Errorf("store an invocation: %w", err)
	}
	return s.deps.Queue.Add(ctx, tx, v.nextStep())
}

// Again starts an invocation's request anew, under the same trace id. Of a range that was left halfway, it asks only for the rest.
func (s *Service) Again(ctx context.Context, t tenant.ID, id uuid.UUID) (Invocation, error) {
	old, err := s.Get(ctx, t, id)
	if err != nil {
		return old, err
	}
	if old.Open() {
		return old, fault.New(fault.Conflict, "the invocation has yet to end")
	}
	r := old.Request
	if old.Done > 0 && old.Done < old.Pieces {
		p, err := s.deps.Connections.Provider(ctx, old.ProviderID)
		if err != nil {
			return old, err
		}
		if resource := r.resource(p); resource.Range != nil {
			r.Params = maps.Clone(r.Params)
			r.Params[resource.Range.From] = old.DoneUntil.In(resource.Zone()).Format(time.RFC3339)
		}
	}
	return s.Start(ctx, t, r)
}

// Cancel ends an invocation. Its files stay, and a reply that is under way is dropped.
func (s *Service) Cancel(ctx context.Context, t tenant.ID, id uuid.UUID) (v Invocation, err error) {
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if err := tx.NewSelect().Model(&v).Where("tenant_id = ? AND id = ?", t, id).For("UPDATE").Scan(ctx); err != nil {
			return postgres.Found(err, "invocation")
		}
		if !v.Open() {
			return fault.New(fault.Conflict, "the invocation has ended already")
		}
		s.end(&v, Cancelled, "")
		return s.save(ctx, tx, &v)
	})
	return v, err
}

func (s *Service) end(v *Invocation, status Status, cause string) {
	v.Status, v.Cause, v.EndedAt, v.DueAt, v.FinishAt = status, cause, s.deps.Now(), time.Time{}, time.Time{}
}

// save writes an invocation's state, and announces its end. It returns sql.ErrNoRows if it has ended or moved on meanwhile.
func (s *Service) save(ctx context.Context, tx *postgres.Tx, v *Invocation) error {
	err := postgres.Touched(tx.NewUpdate().Model(v).ExcludeColumn("request", "schedule_id").WherePK().Where("turn = ? AND ended_at IS NULL", v.Turn).Exec(ctx))
	if err != nil || v.Open() {
		return err
	}
	ending := Ending{v.ID, v.Request.TraceID, v.ProviderID, v.Request.ResourcePath, v.Status, v.Cause}
	return s.deps.Events.Publish(ctx, tx, v.TenantID, Ended.New(ending).About(v.ID).WithHeader("trace-id", ending.TraceID))
}

// Get returns an invocation. Another tenant's is NotFound.
func (s *Service) Get(ctx context.Context, t tenant.ID, id uuid.UUID) (v Invocation, err error) {
	err = s.deps.DB.NewSelect().Model(&v).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return v, postgres.Found(err, "invocation")
}

// Files returns the replies that an invocation has stored, oldest first.
func (s *Service) Files(ctx context.Context, v Invocation) ([]file.Record, error) {
	return s.deps.Files.Owned(ctx, v.TenantID, v.ID)
}

// PayloadTypes returns the names of the decoders.
func (s *Service) PayloadTypes() []string { return s.deps.Files.Types() }

// Filter narrows the list. Zero fields match everything.
type Filter struct {
	TraceID, SystemID string
	Status            Status
	Schedule          uuid.UUID
}

// List returns the tenant's invocations, newest first.
func (s *Service) List(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[Invocation], error) {
	q := s.deps.DB.NewSelect().Where("tenant_id = ?", t)
	postgres.WhereSet(q, "request->>'traceId' = ?", fault.Storable(strings.TrimSpace(f.TraceID)))
	if id, err := uuid.Parse(f.SystemID); err == nil {
		q.Where("connection_id = ? OR provider_id = ?", id, f.SystemID)
	} else {
		postgres.WhereSet(q, "provider_id = ?", fault.Storable(f.SystemID))
	}
	postgres.WhereSet(q, "status = ?", fault.Storable(string(f.Status)))
	postgres.WhereSet(q, "schedule_id = ?", f.Schedule)
	return postgres.NewestFirst(ctx, q, p, func(v Invocation) uuid.UUID { return v.ID })
}

// Prune removes the invocations that ended long ago. Their files have a retention of their own.
func (s *Service) Prune(ctx context.Context) error {
	_, err := s.deps.DB.ExecContext(ctx, "DELETE FROM invocations WHERE ended_at < ?", s.deps.Now().Add(-retention))
	return err
}
