package permission

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Application is a request for permissions as it comes from a customer's browser, with no link.
type Application struct {
	RegionID string
	Customer string
	Needs    []Need // of one tenant: see PublicNeeds
	// CompanyID picks the permission administrator. It may be empty where the tenant has only one in the region.
	CompanyID string
	Values    connection.Values // of the region's fields; others are ignored
}

// Started is a request that waits for the customer.
type Started struct {
	Permissions []Permission // one for each data need
	URL         *url.URL     // where the customer decides; in an Unprompted region, our page that shows how it stands
}

// Apply makes a permission for each need. Faulty fields are an Invalid fault and leave no trace.
// If the region does not support a need, all of them become Malformed, and the fault is Unsupported.
// In an Unprompted region it waits a little for the outcome, and one that is Invalid is also returned as a fault.
func (s *Service) Apply(ctx context.Context, a Application) (Started, error) {
	region, err := s.Region(a.RegionID)
	if err != nil {
		return Started{}, err
	}
	info := InfoOf(region)
	var checks fault.Checks
	checkCustomer(&checks, a.Customer)
	checks.Require(len(a.Needs) > 0, "dataNeedId", "must not be blank")
	input := Input{secret.NewToken(), connection.Fill(&checks, info.Fields, a.Values)}
	if err := checks.Err(); err != nil {
		return Started{}, err
	}
	if err := CheckCombination(info, a.Needs); err != nil {
		return Started{}, err
	}
	offers, err := s.Offers(ctx, a.Needs[0])
	if err != nil {
		return Started{}, err
	}
	offers = slices.DeleteFunc(offers, func(o Offer) bool {
		return o.Region.ID != info.ID || (a.CompanyID != "" && !strings.EqualFold(o.CompanyID(), a.CompanyID))
	})
	if len(offers) != 1 {
		return Started{}, fault.OnField(fault.Invalid, "companyId", "must name one of this data need's permission administrators in %s", info.ID)
	}

	var refusal error
	permissions := make([]Permission, len(a.Needs))
	for i, need := range a.Needs {
		offer := offers[0]
		if offer.Calculation = need.Calculate(info, s.Today()); refusal == nil {
			refusal = offer.refusal(need, info.ID)
		}
		permissions[i] = offer.permission(need, a.Customer)
	}
	for i := 0; i < len(permissions) && refusal == nil; i++ {
		if input.Values, err = s.validate(input.Values, permissions[i].Terms); err != nil {
			return Started{}, err
		}
	}
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		for i := range permissions {
			if err := s.create(ctx, tx, &permissions[i], input, refusal); err != nil {
				return err
			}
		}
		return nil
	})
	if err = cmp.Or(err, refusal); err != nil {
		return Started{}, err
	}
	if info.Unprompted {
		return s.firstLook(ctx, input.State, permissions...)
	}
	u, err := s.destination(permissions[0], a.Needs[0], offers[0], input)
	return Started{permissions, u}, err
}

// validate lets a region that is a Validator tidy and check what a customer typed.
func (s *Service) validate(values connection.Values, terms Terms) (connection.Values, error) {
	region, err := s.Region(terms.RegionID)
	if validator, ok := region.(Validator); ok {
		return validator.Validate(values, terms, s.now())
	}
	return values, err
}

// destination returns where the customer decides on a request for this need and offer.
func (s *Service) destination(p Permission, need Need, offer Offer, input Input) (*url.URL, error) {
	region, err := s.Region(p.RegionID)
	if err != nil {
		return nil, err
	}
	a := s.newAccess(p)
	a.Need, a.Target, a.Input = need, offer.Connection, input
	return region.AuthorizeURL(a)
}

// create stores a new permission: Malformed if there is a refusal, else Validated, and due to be sent where its region sends.
func (s *Service) create(ctx context.Context, tx *postgres.Tx, p *Permission, input Input, refusal error) error {
	c := &change{Permission: p, tx: tx, now: s.now()}
	if err := c.move(Created, ""); err != nil {
		return err
	}
	if refusal != nil {
		return errors.Join(c.move(Malformed, refusal.Error()), s.commit(ctx, c))
	}
	if err := c.move(Validated, ""); err != nil {
		return err
	}
	if c.DueAt = s.Deadline(*p); s.sends(p.RegionID) {
		c.DueAt = c.now
	}
	if err := s.commit(ctx, c); err != nil {
		return err
	}
	if err := postgres.Later(ctx, tx, "INSERT INTO permission_tickets VALUES ($1, $2)", secret.Hash(input.State), p.ID); err != nil {
		return err
	}
	return inputs.Put(ctx, s.deps.Connections.Vault, tx, p.ID, input)
}

// can reports whether a region has an optional ability.
func can[Ability any](s *Service, regionID string) bool {
	region, _ := s.Region(regionID) // nil, and so unable, if it is unknown
	_, able := region.(Ability)
	return able
}

// sends reports whether a region's requests go out without the customer taking them there.
func (s *Service) sends(regionID string) bool {
	return can[Sender](s, regionID) || s.info(regionID).Unprompted
}

// Deadline is when a request stops waiting for the customer.
func (s *Service) Deadline(p Permission) time.Time { return p.CreatedAt.Add(s.deps.Timeout) }

// send is the step of a validated request whose region sends.
func (s *Service) send(ctx context.Context, p Permission) (result, error) {
	region, access, err := s.access(ctx, p)
	if sender, ok := region.(Sender); ok && err == nil {
		err = sender.Send(ctx, access)
	}
	switch {
	case fault.KindOf(err) == fault.Invalid:
		return func(_ context.Context, c *change) error { return c.decide(Invalid, err.Error()) }, nil
	case err != nil:
		return nil, err
	}
	return func(_ context.Context, c *change) error {
		err := c.move(Sent, "")
		if c.DueAt = access.Deadline; region.Info().Unprompted {
			c.DueAt = c.now
		}
		return err
	}, nil
}
