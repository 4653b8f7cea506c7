package permission

import (
	"cmp"
	"context"
	"slices"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Offer is what one of a tenant's permission administrators would deliver for a data need.
type Offer struct {
	Calculation
	Connection *connection.Target // without its secrets
	Region     RegionInfo
}

// Offers returns an offer for each of the tenant's enabled grid connections, supported or not.
func (s *Service) Offers(ctx context.Context, need Need) ([]Offer, error) {
	targets, err := s.deps.Connections.Targets(ctx, need.TenantID)
	var offers []Offer
	for _, target := range targets {
		if region, err := s.Region(target.ProviderID); err == nil && target.Enabled && !target.Provider.Retired {
			offers = append(offers, Offer{need.Calculate(region.Info(), s.today()), target, region.Info()})
		}
	}
	return offers, err
}

// supportedOffers returns the offers that a customer can choose from, or an Unsupported fault that says why there is none.
func (s *Service) supportedOffers(ctx context.Context, need Need) ([]Offer, error) {
	offers, err := s.Offers(ctx, need)
	if err != nil {
		return nil, err
	}
	if len(offers) == 0 {
		return nil, fault.OnField(fault.Unsupported, "dataNeedId", "No utility can be asked for this data need: add or enable a grid connection first.")
	}
	refusal := offers[0].refusal(need, offers[0].Region.ID)
	if offers = slices.DeleteFunc(offers, func(o Offer) bool { return o.Unsupported != "" }); len(offers) == 0 {
		return nil, refusal
	}
	return offers, nil
}

func (o Offer) terms(need Need) Terms {
	settings := o.Connection.Settings
	terms := Terms{
		NeedID: need.ID, RegionID: o.Region.ID, Via: o.Connection.ID,
		CompanyID: cmp.Or(settings["companyId"], o.Connection.ID.String()),
		Country:   cmp.Or(settings["country"], o.Region.Countries[0]),
		Zone:      cmp.Or(settings["timeZone"], o.Region.Zone),
		FirstDay:  o.Energy.Start, LastDay: o.Energy.End,
	}
	if len(o.Granularities) > 0 {
		terms.Granularity = o.Granularities[0]
	}
	return terms
}
