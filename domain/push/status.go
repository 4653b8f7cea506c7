package push

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Status is a source, and how it is doing.
type Status struct {
	Source `bun:",extend"`

	HasToken   bool       `bun:",scanonly"`
	LastDay    int        `bun:",scanonly"` // the values that were stored in this hour and the 23 before
	Parked     int        `bun:",scanonly"` // those from before its registration that are yet to be stored
	Rejected   int        `bun:",scanonly"` // in the last week
	Forwarding Forwarding `bun:",scanonly,type:jsonb"`
}

// Forwarding is how the forwarding of a source's values is going.
type Forwarding struct {
	Backlog int            `json:"backlog" doc:"Values that wait to be forwarded"`
	Sent    int            `json:"sent"`
	SentAt  time.Time      `json:"sentAt,omitzero"`
	Unsent  map[string]int `json:"unsent,omitempty" doc:"Values that the service has no parameter for, by quantity, kind and resolution"`
	Problem string         `json:"problem,omitempty"`
	DueAt   time.Time      `json:"nextTryAt,omitzero"`
}

func (s *Service) selectStatus(t tenant.ID) *bun.SelectQuery {
	return s.DB.NewSelect().ColumnExpr("?TableColumns").ColumnExpr(`
		EXISTS (SELECT FROM credentials WHERE owner_id = source.id) AS has_token,
		(SELECT coalesce(sum(total), 0) FROM push_activity WHERE source_id = source.id AND hour > ?0) AS last_day,
		(SELECT coalesce(sum(total), 0) FROM push_parked_totals p WHERE (p.tenant_id, p.match_key) = (source.tenant_id, source.match_key)) AS parked,
		(SELECT coalesce(sum(total), 0) FROM push_rejects WHERE source_id = source.id) AS rejected,
		(SELECT jsonb_build_object('backlog', backlog, 'sent', sent, 'sentAt', sent_at, 'unsent', unsent, 'problem', problem, 'nextTryAt', CASE WHEN backlog > 0 THEN
			greatest(due_at, (SELECT max(resume_at) FROM push_paces JOIN connections c ON c.id = connection_id WHERE c.tenant_id = ?1 AND enabled)) END)
		FROM push_forwarding WHERE source_id = source.id) AS forwarding`, s.Now().Add(-24*time.Hour), t).Where("source.tenant_id = ?", t)
}

// Source returns one source. Another tenant's is NotFound.
func (s *Service) Source(ctx context.Context, t tenant.ID, id uuid.UUID) (found Status, err error) {
	err = s.selectStatus(t).Model(&found).Where("source.id = ?", id).Scan(ctx)
	return found, postgres.Found(err, "data source")
}

// Filter narrows a list of sources. Empty fields match all.
type Filter struct {
	Search  string // a part of the key or the MAC
	Failing bool   // its forwarding has a problem
}

// Sources returns a page of the tenant's sources, newest first.
func (s *Service) Sources(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[Status], error) {
	q := s.selectStatus(t)
	if f.Search != "" {
		having := func(column bun.Ident, text string) *bun.RawQuery {
			return postgres.Texts{Table: "data_sources", ID: "id", Column: column}.Containing(ctx, s.DB, t, text)
		}
		found := s.DB.NewSelect().Table("data_sources").Column("id").Where("tenant_id = ?", t).Where("? OR ?", having("match_key", meter.Key(f.Search)), having("mac", f.Search))
		q.Where("source.id IN (?)", found)
	}
	if f.Failing {
		q.Where("source.id IN (SELECT source_id FROM push_forwarding WHERE tenant_id = ? AND problem <> '')", t)
	}
	return postgres.NewestFirst(ctx, q, p, func(found Status) uuid.UUID { return found.ID })
}

// Overview is the state of all of a tenant's pushed readings.
type Overview struct {
	Backlog    int      // values that wait to be stored
	Forwarding int      // values that wait to be forwarded
	Failing    int      // sources whose forwarding has a problem
	Parked     []Parked `bun:"-"`
	// Destination is the connection that values are forwarded to. It is zero if there is none.
	Destination connection.Connection `bun:"-"`
}

// Overview returns the tenant's backlogs and what needs attention.
func (s *Service) Overview(ctx context.Context, t tenant.ID) (o Overview, err error) {
	err = s.DB.NewRaw(`
		SELECT (SELECT coalesce(sum(total), 0) FROM push_inbox WHERE tenant_id = ?0) AS backlog,
			(SELECT coalesce(sum(backlog), 0) FROM push_forwarding WHERE tenant_id = ?0 AND due_at IS NOT NULL) AS forwarding,
			(SELECT count(*) FROM push_forwarding WHERE tenant_id = ?0 AND problem <> '') AS failing`, t).Scan(ctx, &o)
	if err != nil {
		return o, err
	}
	if o.Parked, err = s.Parked(ctx, t); err != nil {
		return o, err
	}
	id, err := s.destination(ctx, s.DB, t)
	if id != uuid.Nil {
		o.Destination, err = s.Connections.Get(ctx, t, id)
	}
	return o, err
}
