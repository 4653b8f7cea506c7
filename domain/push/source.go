package push

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Source is a registered gateway.
type Source struct {
	bun.BaseModel `bun:"table:data_sources,alias:source"`

	ID         uuid.UUID `bun:",pk"`
	TenantID   tenant.ID
	Key        string // what its trends name it by; letter case and spaces do not matter
	MatchKey   string
	MAC        string `bun:"mac"` // what the readings service calls it; without one, nothing is forwarded
	TimeZone   string // of the meters that it creates
	CreatedAt  time.Time
	LastSeenAt time.Time `bun:",nullzero"`
}

// Register adds a source from its Key, MAC and TimeZone, by default UTC. What was parked for it is then stored.
func (s *Service) Register(ctx context.Context, t tenant.ID, source Source) (Source, error) {
	source = Source{
		ID: postgres.NewID(), TenantID: t, Key: strings.TrimSpace(source.Key), MatchKey: meter.Key(source.Key),
		MAC: strings.TrimSpace(source.MAC), TimeZone: cmp.Or(source.TimeZone, "UTC"), CreatedAt: s.Now(),
	}
	if err := source.check(); err != nil {
		return source, err
	}
	if _, err := s.DB.NewInsert().Model(&source).Exec(ctx); postgres.IsDuplicate(err) {
		return source, fault.OnField(fault.Conflict, "key", "a data source with this key exists")
	} else if err != nil {
		return source, fmt.Errorf("store a data source: %w", err)
	}
	s.signal()
	return source, nil
}

func (s *Source) check() error {
	var checks fault.Checks
	checks.Text("key", s.Key, longestName)
	checks.Require(!strings.Contains(s.Key, "/"), "key", "must not hold a slash")
	checks.Optional("mac", s.MAC, longestName)
	_, err := calendar.Zone(s.TimeZone)
	checks.Require(err == nil, "timeZone", "must be an IANA time zone, such as Europe/Prague")
	return checks.Err()
}
