package permission

import (
	"context"
	"fmt"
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

// CreateLink makes a consent link. A data need that is unknown, or that no utility of the tenant supports, is an Unsupported fault.
func (s *Service) CreateLink(ctx context.Context, t tenant.ID, customer, needID string) (Link, error) {
	var checks fault.Checks
	checks.Text("connectionId", customer, 255)
	checks.Text("dataNeedId", needID, 255)
	if err := checks.Err(); err != nil {
		return Link{}, err
	}
	id, _ := uuid.Parse(needID) // what is no UUID is unknown too
	need, err := s.Need(ctx, t, id)
	if fault.KindOf(err) == fault.NotFound {
		return Link{}, fault.OnField(fault.Unsupported, "dataNeedId", "No data need with ID '%s' found.", needID)
	}
	if err == nil {
		_, err = s.supportedOffers(ctx, need)
	}
	if err != nil {
		return Link{}, err
	}
	token := secret.NewToken()
	link := Link{
		ID: postgres.NewID(), TenantID: t, TokenHash: secret.Hash(token), NeedID: need.ID, Customer: customer,
		ExpiresAt: s.now().Add(linkLifetime), URL: s.deps.PublicURL + "/consent/" + token,
	}
	if _, err := s.deps.DB.NewInsert().Model(&link).Exec(ctx); err != nil {
		return Link{}, fmt.Errorf("store a consent link: %w", err)
	}
	return link, nil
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
	err = s.deps.DB.NewSelect().Model(&p.Link).Where("token_hash = ? AND expires_at > ?", secret.Hash(token), s.now()).Scan(ctx)
	if err != nil {
		return p, postgres.Found(err, "consent link")
	}
	if err := checkUnanswered(ctx, s.deps.DB, p.Link.ID); err != nil {
		return p, err
	}
	if p.Need, err = s.Need(ctx, p.Link.TenantID, p.Link.NeedID); err != nil {
		return p, err
	}
	p.Offers, err = s.supportedOffers(ctx, p.Need)
	return p, err
}

// checkUnanswered returns ErrAnswered if an acceptance through this link stands, or is being confirmed.
func checkUnanswered(ctx context.Context, db bun.IDB, link uuid.UUID) error {
	used, err := db.NewSelect().Table("permissions").Where("link_id = ?", link).
		Where("status = ? OR (accepted_at IS NOT NULL AND (status <> ? OR progress->'covered' IS NOT NULL))", Sent, Unfulfillable).Exists(ctx)
	if err == nil && used {
		return ErrAnswered
	}
	return err
}

// Destinations returns the origins to which Choose may send the customer.
func (p Proposal) Destinations() (origins []string) {
	for _, offer := range p.Offers {
		if u, err := offer.Connection.URL(connection.AuthorizeURL); err == nil {
			origins = append(origins, connection.Origin(u))
		}
	}
	return origins
}

// Choose starts a request at the permission administrator that the customer
// picked, and returns where to send them. Choosing the same one again, as after
// the browser's back button, carries on with the request that is still open.
func (s *Service) Choose(ctx context.Context, proposal Proposal, via uuid.UUID) (*url.URL, error) {
	i := slices.IndexFunc(proposal.Offers, func(o Offer) bool { return o.Connection.ID == via })
	if i < 0 {
		return nil, fault.OnField(fault.Invalid, "utility", "choose your utility")
	}
	link, terms, state := proposal.Link, proposal.Offers[i].terms(proposal.Need), secret.NewToken()
	var p Permission
	err := s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		// The throttle's row also makes a double click take turns.
		wait, err := throttle.Limit{Key: "link " + link.ID.String(), Max: 30, Window: time.Hour}.Take(ctx, tx, s.now())
		if err != nil {
			return err
		}
		if wait > 0 {
			return fault.New(fault.Throttled, "this link was used too often; please try again in an hour")
		}
		err = tx.NewSelect().Model(&p).Where("link_id = ? AND via = ? AND status = ?", link.ID, via, Validated).
			Where("first_day = ? AND last_day = ? AND due_at > ?", terms.FirstDay, terms.LastDay, s.now().Add(time.Hour)).Limit(1).Scan(ctx)
		if err = postgres.Found(err, "permission"); fault.KindOf(err) == fault.NotFound {
			p = Permission{ID: postgres.NewID(), TenantID: link.TenantID, Customer: link.Customer, LinkID: link.ID, State: State{Terms: terms}}
			err = s.create(ctx, tx, &p)
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, "INSERT INTO permission_tickets VALUES (?, ?)", secret.Hash(state), p.ID)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	region, access, err := s.access(ctx, p)
	if err != nil {
		return nil, err
	}
	return region.AuthorizeURL(access, state)
}

func (s *Service) create(ctx context.Context, tx *postgres.Tx, p *Permission) error {
	c := &change{Permission: p, tx: tx, now: s.now()}
	for _, status := range []Status{Created, Validated} {
		if err := c.move(status, ""); err != nil {
			return err
		}
	}
	c.DueAt = s.deadline(*p)
	return s.commit(ctx, c)
}

// deadline is when a request stops waiting for the customer.
func (s *Service) deadline(p Permission) time.Time { return p.CreatedAt.Add(s.deps.Timeout) }
