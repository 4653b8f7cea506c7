package permission

import (
	"cmp"
	"context"
	"slices"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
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
			offers = append(offers, Offer{need.Calculate(InfoOf(region), s.Today()), target, InfoOf(region)})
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

// CompanyID returns the id that documents and the connect button use for the permission administrator.
func (o Offer) CompanyID() string {
	return cmp.Or(o.Connection.Settings["companyId"], o.Connection.ID.String())
}

// Country returns the permission administrator's country.
func (o Offer) Country() string {
	return cmp.Or(o.Connection.Settings["country"], o.Region.Countries[0])
}

// permission returns a permission on the offer's terms, yet to be created.
func (o Offer) permission(need Need, customer string) Permission {
	settings, days := o.Connection.Settings, cmp.Or(o.Energy, o.Permission)
	terms := Terms{
		NeedID: need.ID, Type: need.Spec.Type, RegionID: o.Region.ID, Via: o.Connection.ID, CompanyID: o.CompanyID(), Country: o.Country(),
		PartyID: cmp.Or(settings["partyId"], settings[connection.ClientIDField.Name]), Zone: cmp.Or(settings["timeZone"], o.Region.Zone),
		FirstDay: days.Start, LastDay: days.End,
	}
	if len(o.Granularities) > 0 {
		terms.Granularity = o.Granularities[0]
	}
	return Permission{ID: postgres.NewID(), TenantID: need.TenantID, Customer: customer, Terms: terms}
}
