package permission

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Takes returns an Unsupported fault unless a region can deliver all of these needs in one request.
func (s *Service) Takes(region RegionInfo, needs []Need) error {
	for _, need := range needs {
		if err := need.Calculate(region, s.Today()).refusal(need, region.ID); err != nil {
			return err
		}
	}
	return CheckCombination(region, needs)
}

// CommonOffers returns the offers that take all of one tenant's needs in one request, or a fault that says why there is none.
// Their calculations are of the first need.
func (s *Service) CommonOffers(ctx context.Context, needs []Need) ([]Offer, error) {
	if len(needs) == 0 {
		return nil, fault.OnField(fault.Invalid, "dataNeedId", "must not be blank")
	}
	offers, err := s.supportedOffers(ctx, needs[0])
	if err != nil {
		return nil, err
	}
	refusal := s.Takes(offers[0].Region, needs)
	if offers = slices.DeleteFunc(offers, func(o Offer) bool { return s.Takes(o.Region, needs) != nil }); len(offers) == 0 {
		return nil, refusal
	}
	return offers, nil
}

// TenantOf returns whose permission this is, for a caller who has proved their right to it in another way.
func (s *Service) TenantOf(ctx context.Context, id uuid.UUID) (t tenant.ID, err error) {
	err = s.deps.DB.NewRaw("SELECT tenant_id FROM permissions WHERE id = ?", id).Scan(ctx, &t)
	return t, postgres.Found(err, "permission")
}

// Website returns the origin of the site at which customers decide, or nothing if the connection names none.
func (o Offer) Website() string {
	u, err := o.Connection.URL(connection.AuthorizeURL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}
