package permission

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Need is a data need: what a tenant asks its customers for, and why. Its
// Spec never changes, so that it stays what customers consented to.
type Need struct {
	bun.BaseModel `bun:"table:data_needs"`

	ID        uuid.UUID `bun:",pk"` // unique across the installation
	TenantID  tenant.ID
	Enabled   bool
	Spec      NeedSpec `bun:",type:jsonb"`
	CreatedAt time.Time
}

// CreateNeed adds a data need.
func (s *Service) CreateNeed(ctx context.Context, t tenant.ID, spec NeedSpec, enabled bool) (Need, error) {
	if err := spec.normalize(s.today()); err != nil {
		return Need{}, err
	}
	need := Need{ID: postgres.NewID(), TenantID: t, Enabled: enabled, Spec: spec, CreatedAt: s.now()}
	if _, err := s.deps.DB.NewInsert().Model(&need).Exec(ctx); err != nil {
		return Need{}, fmt.Errorf("store a data need: %w", err)
	}
	return need, nil
}

// Need returns a data need. Another tenant's is NotFound.
func (s *Service) Need(ctx context.Context, t tenant.ID, id uuid.UUID) (need Need, err error) {
	err = s.deps.DB.NewSelect().Model(&need).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return need, postgres.Found(err, "data need")
}

// Needs returns the tenant's data needs by name.
func (s *Service) Needs(ctx context.Context, t tenant.ID) (needs []Need, err error) {
	err = s.deps.DB.NewSelect().Model(&needs).Where("tenant_id = ?", t).OrderExpr("lower(spec->>'name'), id").Scan(ctx)
	return needs, err
}

// EnableNeed allows or stops new requests for a data need. Consents that were given go on.
func (s *Service) EnableNeed(ctx context.Context, t tenant.ID, id uuid.UUID, enabled bool) error {
	res, err := s.deps.DB.ExecContext(ctx, "UPDATE data_needs SET enabled = ? WHERE tenant_id = ? AND id = ?", enabled, t, id)
	return postgres.Found(postgres.Touched(res, err), "data need")
}

// today is the UTC date whatever the region's zone, as in EDDIE.
func (s *Service) today() calendar.Date { return calendar.DateOf(s.now()) }
