package permission

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/throttle"
)

const linkLifetime = 30 * 24 * time.Hour

// Link is a consent link: it lets one customer answer one data need, until they have accepted it.
type Link struct {
	bun.BaseModel `bun:"table:consent_links"`

	ID        uuid.UUID `bun:",pk"`
	TenantID  tenant.ID
	TokenHash []byte
	NeedID    uuid.UUID
	Customer  string
	ExpiresAt time.Time

	URL string `bun:"-"` // known only when it is made
}

// CreateLink is CreateLinks for one customer.
func (s *Service) CreateLink(ctx context.Context, t tenant.ID, customer, needID string) (Link, error) {
	links, err := s.CreateLinks(ctx, t, []string{customer}, needID)
	if err != nil {
		return Link{}, err
	}
	return links[0], nil
}

// MaxBulk is the most customers or permissions that one request may name.
const MaxBulk = 1000

// CreateLinks makes a consent link for each customer. A data need that is unknown, or that no utility of the tenant supports, is an Unsupported fault.
func (s *Service) CreateLinks(ctx context.Context, t tenant.ID, customers []string, needID string) ([]Link, error) {
	var checks fault.Checks
	checks.Require(len(customers) > 0 && len(customers) <= MaxBulk, "connectionId", "must name from 1 to %d customers", MaxBulk)
	for _, customer := range customers[:min(len(customers), MaxBulk)] {
		checkCustomer(&checks, customer)
	}
	checks.Text("dataNeedId", needID, 255)
	if err := checks.Err(); err != nil {
		return nil, err
	}
	id, _ := uuid.Parse(needID) // what is no UUID is unknown too
	need, err := s.Need(ctx, t, id)
	if fault.KindOf(err) == fault.NotFound {
		return nil, unknownNeed(needID)
	}
	if err == nil {
		_, err = s.supportedOffers(ctx, need)
	}
	if err != nil {
		return nil, err
	}
	links := make([]Link, len(customers))
	for i, customer := range customers {
		token := secret.NewToken()
		links[i] = Link{
			ID: postgres.NewID(), TenantID: t, TokenHash: secret.Hash(token), NeedID: need.ID, Customer: customer,
			ExpiresAt: s.now().Add(linkLifetime), URL: s.deps.PublicURL + "/consent/" + token,
		}
	}
	if err := postgres.InsertRows(ctx, s.deps.DB, links); err != nil {
		return nil, fmt.Errorf("store consent links: %w", err)
	}
	return links, nil
}

// Proposal is what a consent link puts to the customer.
type Proposal struct {
	Link   Link
	Need   Need
	Offers []Offer
}

// ErrAnswered says that a link's customer has already accepted.
var ErrAnswered = fault.New(fault.Conflict, "this request has already been accepted")

// OpenLink returns the proposal behind a link's token, and changes nothing. An
// unknown or expired link is NotFound, a used one ErrAnswered, and one that no utility can serve any more Unsupported.
func (s *Service) OpenLink(ctx context.Context, token string) (p Proposal, err error) {
	var row struct {
		Link     `bun:",extend"`
		Answered bool `bun:",scanonly"`
	}
	err = s.deps.DB.NewSelect().Model(&row).ColumnExpr("?TableColumns, " + linkAnswered + " AS answered").Where("token_hash = $1 AND expires_at > $2").
		Conn(postgres.Bind(s.deps.DB, secret.Hash(token), s.now())).Scan(ctx)
	if p.Link = row.Link; err != nil {
		return p, postgres.Found(err, "consent link")
	}
	if row.Answered {
		return p, ErrAnswered
	}
	if p.Need, err = s.Need(ctx, p.Link.TenantID, p.Link.NeedID); err != nil {
		return p, err
	}
	p.Offers, err = s.supportedOffers(ctx, p.Need)
	return p, err
}

// linkAnswered is an SQL condition on a link: an acceptance through it stands, or is being confirmed.
const linkAnswered = `EXISTS (SELECT FROM permissions WHERE link_id = link.id AND (
	progress->'answered' IS NOT NULL OR accepted_at IS NOT NULL AND (ending <> '` + string(Unfulfillable) + `' OR progress->'covered' IS NOT NULL)))`

// Destinations returns the origins to which Choose may send the customer.
func (p Proposal) Destinations() (origins []string) {
	for _, offer := range p.Offers {
		if u, err := offer.Connection.URL(connection.AuthorizeURL); err == nil {
			origins = append(origins, connection.Origin(u))
		}
	}
	return origins
}

// Choose starts a request at the permission administrator that the customer picked, with the values of its region's fields,
// and returns where to send them. Choosing the same again, as after the browser's back button, carries on with the open request.
func (s *Service) Choose(ctx context.Context, proposal Proposal, via uuid.UUID, values connection.Values) (*url.URL, error) {
	i := slices.IndexFunc(proposal.Offers, func(o Offer) bool { return o.Connection.ID == via })
	if i < 0 {
		return nil, fault.OnField(fault.Invalid, "utility", "choose your utility")
	}
	link, offer := proposal.Link, proposal.Offers[i]
	var checks fault.Checks
	input := Input{secret.NewToken(), connection.Fill(&checks, offer.Region.Fields, values)}
	if err := checks.Err(); err != nil {
		return nil, err
	}
	p := offer.permission(proposal.Need, link.Customer)
	p.LinkID = link.ID
	var err error
	if input.Values, err = s.validate(input.Values, p.Terms); err != nil {
		return nil, err
	}
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		// The throttle's row also makes a double click take turns.
		wait, err := throttle.Limit{Key: "link " + link.ID.String(), Max: 30, Window: time.Hour}.Take(ctx, tx, s.now())
		if err != nil {
			return err
		}
		if wait > 0 {
			return fault.New(fault.Throttled, "this link was used too often; please try again in an hour")
		}
		var made []Permission
		err = tx.NewSelect().Model(&made).Where("link_id = $1").Conn(postgres.Bind(tx, link.ID)).Scan(ctx)
		if err != nil {
			return err
		}
		for _, earlier := range made {
			if earlier.Via != via || !earlier.Status.Waiting() || earlier.FirstDay != p.FirstDay || earlier.LastDay != p.LastDay ||
				!earlier.CreatedAt.After(s.now().Add(-s.deps.Timeout*9/10)) {
				continue
			}
			if was, err := inputs.Get(ctx, s.deps.Connections.Vault, tx, earlier.ID); err == nil && maps.Equal(was.Values, input.Values) {
				p, input = earlier, was
				return nil
			}
		}
		return s.create(ctx, tx, &p, input, nil)
	})
	if err == nil && offer.Region.Unprompted {
		started, err := s.firstLook(ctx, input.State, p)
		return started.URL, err
	}
	if err == nil && can[Sender](s, p.RegionID) {
		if p, err = s.awaitStep(ctx, p, Validated); p.Status == Invalid {
			return nil, fault.New(fault.Invalid, "%s", p.Message)
		} else if err == nil && p.Status != Sent {
			return nil, fault.New(fault.Unavailable, "your utility cannot be reached just now; we keep trying, so please come back to this link in a while")
		}
	}
	if err != nil {
		return nil, err
	}
	return s.destination(p, proposal.Need, offer, input)
}
