package permission

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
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
	return s.addNeed(ctx, s.deps.DB, t, postgres.NewID(), spec, enabled)
}

func (s *Service) addNeed(ctx context.Context, db bun.IDB, t tenant.ID, id uuid.UUID, spec NeedSpec, enabled bool) (Need, error) {
	if err := spec.normalize(s.Today()); err != nil {
		return Need{}, err
	}
	need := Need{ID: id, TenantID: t, Enabled: enabled, Spec: spec, CreatedAt: s.now()}
	if _, err := db.NewInsert().Model(&need).Exec(ctx); postgres.IsDuplicate(err) {
		return Need{}, fault.New(fault.Conflict, "the id %s is taken", id)
	} else if err != nil {
		return Need{}, fmt.Errorf("store a data need: %w", err)
	}
	return need, nil
}

// DeleteNeed removes a data need and its consent links. One that a permission refers to is a Conflict.
func (s *Service) DeleteNeed(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	err := postgres.Touched(s.deps.DB.ExecContext(ctx, "DELETE FROM data_needs WHERE tenant_id = ? AND id = ?", t, id))
	if postgres.IsReferenced(err) {
		return fault.New(fault.Conflict, "permissions refer to this data need, so it can only be disabled")
	}
	return postgres.Found(err, "data need")
}

func unknownNeed(id string) error {
	return fault.OnField(fault.Unsupported, "dataNeedId", "No data need with ID '%.80s' found.", id)
}

// PublicNeeds returns the data needs of some ids, in their order, for whoever knows the ids. The first that is known decides
// the tenant, and another tenant's counts as unknown. If any is unknown, the others come with an Unsupported fault.
func (s *Service) PublicNeeds(ctx context.Context, ids []string) (needs []Need, unknown error) {
	if len(ids) > 20 {
		return nil, fault.OnField(fault.Invalid, "dataNeedId", "at most 20 data needs can be named at once")
	}
	for _, text := range ids {
		var need Need
		id, _ := uuid.Parse(text) // what is no UUID is unknown too
		err := postgres.Found(s.deps.DB.NewSelect().Model(&need).Where("id = ?", id).Scan(ctx), "data need")
		switch {
		case fault.KindOf(err) == fault.NotFound, err == nil && len(needs) > 0 && need.TenantID != needs[0].TenantID:
			unknown = cmp.Or(unknown, unknownNeed(text))
		case err != nil:
			return nil, err
		default:
			needs = append(needs, need)
		}
	}
	return needs, unknown
}

// Need returns a data need. Another tenant's is NotFound.
func (s *Service) Need(ctx context.Context, t tenant.ID, id uuid.UUID) (need Need, err error) {
	err = s.deps.DB.NewSelect().Model(&need).Where("tenant_id = $1 AND id = $2").Conn(postgres.Bind(s.deps.DB, t, id)).Scan(ctx)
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

// Today is the date from which data needs are calculated: the UTC date whatever the region's zone, as in EDDIE.
func (s *Service) Today() calendar.Date { return calendar.DateOf(s.now()) }
