package readingfile

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/sheet"
)

const maxMappings = 500

// Mapping is saved answers.
type Mapping struct {
	bun.BaseModel `bun:"table:reading_mappings"`

	ID       uuid.UUID `bun:",pk"`
	TenantID tenant.ID
	Name     string
	Header   []string `bun:"type:jsonb"` // by which files are recognised; none if only by name
	Answers  Answers  `bun:"type:jsonb"`
}

// SaveMapping adds a mapping, or replaces the one of that name.
func (s *Service) SaveMapping(ctx context.Context, t tenant.ID, m Mapping) (_ Mapping, err error) {
	if m.Answers, err = m.Answers.checked(); err != nil {
		return m, err
	}
	m.ID, m.TenantID, m.Name, m.Header = postgres.NewID(), t, strings.TrimSpace(m.Name), append([]string{}, m.Header...)
	others, err := s.DB.NewSelect().Model(&m).Where("tenant_id = ? AND lower(name) <> lower(?)", t, fault.Storable(m.Name)).Count(ctx)
	if err != nil {
		return m, err
	}
	var c fault.Checks
	c.Text("name", m.Name, 100)
	c.Require(others < maxMappings, "name", "a tenant can have at most %d mappings", maxMappings)
	c.Optional("header", strings.Join(m.Header, ""), sheet.MaxColumns*longestText)
	if err := c.Err(); err != nil {
		return m, err
	}
	err = s.DB.NewInsert().Model(&m).On("CONFLICT (tenant_id, lower(name)) DO UPDATE").
		Set("name = excluded.name, header = excluded.header, answers = excluded.answers").Returning("id").Scan(ctx)
	return m, err
}

// Mappings returns the tenant's mappings by name.
func (s *Service) Mappings(ctx context.Context, t tenant.ID) (all []Mapping, err error) {
	err = s.DB.NewSelect().Model(&all).Where("tenant_id = ?", t).OrderExpr("lower(name)").Scan(ctx)
	return all, err
}

// Mapping returns one mapping.
func (s *Service) Mapping(ctx context.Context, t tenant.ID, id uuid.UUID) (m Mapping, err error) {
	err = s.DB.NewSelect().Model(&m).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return m, postgres.Found(err, "mapping")
}

// DeleteMapping removes a mapping. Imports under way keep its answers.
func (s *Service) DeleteMapping(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	return postgres.Found(postgres.Touched(s.DB.ExecContext(ctx, "DELETE FROM reading_mappings WHERE tenant_id = ? AND id = ?", t, id)), "mapping")
}

// choose returns the mapping of a name or, without one, the only mapping of the file's header, if there is one.
func (s *Service) choose(ctx context.Context, t tenant.ID, name string, f File) (Mapping, error) {
	all, err := s.Mappings(ctx, t)
	if err != nil {
		return Mapping{}, err
	}
	name = strings.TrimSpace(name)
	all = slices.DeleteFunc(all, func(m Mapping) bool {
		if name != "" {
			return !strings.EqualFold(m.Name, name)
		}
		return !slices.EqualFunc(m.Header, f.Header(), func(a, b string) bool { return headingKey(a) == headingKey(b) })
	})
	switch {
	case name != "" && len(all) == 0:
		return Mapping{}, fault.OnField(fault.Invalid, "mapping", "there is no mapping named %.100q", name)
	case len(all) == 0:
		return Mapping{}, nil
	case len(all) > 1:
		return Mapping{}, fault.OnField(fault.Invalid, "mapping", "the mappings %q and %q both fit this header; name one", all[0].Name, all[1].Name)
	case name == "":
		all[0].Answers.Meter = "" // another meter's file has the same header
	}
	return all[0], nil
}
