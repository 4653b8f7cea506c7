package permission

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
)

// Entry is one change of status. The database refuses to alter or remove it.
type Entry struct {
	bun.BaseModel `bun:"table:permission_events"`

	PermissionID uuid.UUID
	Version      int // from 1, without gaps
	Status       Status
	Message      string
	At           time.Time
	Terms        *Terms `bun:",type:jsonb"` // on the first entry only
}

// State is what a permission's entries add up to.
type State struct {
	Version    int
	Status     Status
	Message    string
	CreatedAt  time.Time
	UpdatedAt  time.Time
	AcceptedAt time.Time `bun:",nullzero"`
	Ending     Status    // the status that followed Accepted, whatever came after that
	Terms
}

// Apply moves the state on by one entry. It is the only writer of the projection.
func (s *State) Apply(e Entry) {
	if s.Status == Accepted {
		s.Ending = e.Status
	}
	s.Version, s.Status, s.Message, s.UpdatedAt = e.Version, e.Status, e.Message, e.At
	if e.Terms != nil {
		s.CreatedAt, s.Terms = e.At, *e.Terms
	}
	if e.Status == Accepted {
		s.AcceptedAt = e.At
	}
}

// History returns the entries that led to p, oldest first.
func (s *Service) History(ctx context.Context, p Permission) (entries []Entry, err error) {
	err = s.deps.DB.NewSelect().Model(&entries).Where("permission_id = ? AND version <= ?", p.ID, p.Version).Order("version").Scan(ctx)
	return entries, err
}
