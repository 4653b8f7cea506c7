package permission

import (
	"context"

	"github.com/busbar-energy/busbar/domain/tenant"
)

// Preview is what one region would deliver for a data need today.
type Preview struct {
	Calculation
	RegionID  string
	Utilities []string // the names of the tenant's enabled connections there
}

// Preview returns what each region would deliver for a spec, which need not be stored or have its texts yet.
func (s *Service) Preview(ctx context.Context, t tenant.ID, spec NeedSpec) (all []Preview, err error) {
	spec.Name, spec.Description, spec.Purpose, spec.PolicyLink = "-", "-", "-", "https://example.com"
	if err := spec.normalize(s.Today()); err != nil {
		return nil, err
	}
	need := Need{TenantID: t, Enabled: true, Spec: spec}
	offers, err := s.Offers(ctx, need)
	for _, region := range s.Regions() {
		info := InfoOf(region)
		preview := Preview{Calculation: need.Calculate(info, s.Today()), RegionID: info.ID}
		for _, offer := range offers {
			if offer.Region.ID == info.ID {
				preview.Utilities = append(preview.Utilities, offer.Connection.Name)
			}
		}
		all = append(all, preview)
	}
	return all, err
}
