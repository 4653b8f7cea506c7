package permission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Erased is the customer of the permissions whose customer was erased.
const Erased = "(erased)"

func checkCustomer(checks *fault.Checks, customer string) {
	checks.Text("connectionId", customer, 255)
	checks.Require(customer != Erased, "connectionId", "must not be %s, which stands for erased customers", Erased)
}

// OfCustomer returns all of a customer's permissions, newest first. A customer without any is NotFound.
func (s *Service) OfCustomer(ctx context.Context, t tenant.ID, customer string) (all []Permission, err error) {
	err = s.deps.DB.NewSelect().Model(&all).Where("tenant_id = ? AND customer = ? AND customer <> ?", t, fault.Storable(customer), Erased).Order("id DESC").Scan(ctx)
	if err == nil && len(all) == 0 {
		err = fault.New(fault.NotFound, "no permission belongs to this customer")
	}
	return all, err
}

// Customers returns the customer of each of some permissions.
func (s *Service) Customers(ctx context.Context, t tenant.ID, ids []uuid.UUID) (map[uuid.UUID]string, error) {
	return postgres.Pairs[uuid.UUID, string](ctx, s.deps.DB.NewRaw("SELECT id, customer FROM permissions WHERE tenant_id = ? AND id = ANY(?)", t, pgdialect.Array(ids)))
}

// sharingLink lets a customer see and withdraw permissions.
type sharingLink struct {
	bun.BaseModel `bun:"table:sharing_links"`

	TokenHash   []byte
	TenantID    tenant.ID
	Customer    string
	CreatedAt   time.Time
	Permissions []string `bun:",array"` // nil for all of the customer's
}

// SharingLink returns the address at which a customer sees what they share, and can withdraw it. With only, it shows just those
// permissions: anyone can make a request under any customer's name, so a link that a callback hands out must not show the others.
func (s *Service) SharingLink(ctx context.Context, t tenant.ID, customer string, only ...Permission) (string, error) {
	if len(only) == 0 || customer == Erased {
		if _, err := s.OfCustomer(ctx, t, customer); err != nil {
			return "", err
		}
	}
	token := secret.NewToken()
	link := sharingLink{TokenHash: secret.Hash(token), TenantID: t, Customer: customer, CreatedAt: s.now()}
	for _, p := range only {
		link.Permissions = append(link.Permissions, p.ID.String())
	}
	return s.deps.PublicURL + "/sharing/" + token, postgres.InsertRow(ctx, s.deps.DB, &link)
}

// Shared returns the tenant behind a sharing link, and the permissions that its customer has ever accepted.
func (s *Service) Shared(ctx context.Context, token string) (tenant.ID, []Permission, error) {
	var link sharingLink
	if err := s.deps.DB.NewSelect().Model(&link).Where("token_hash = ?", secret.Hash(token)).Scan(ctx); err != nil {
		return tenant.ID{}, nil, postgres.Found(err, "link")
	}
	all, err := s.OfCustomer(ctx, link.TenantID, link.Customer)
	return link.TenantID, slices.DeleteFunc(all, func(p Permission) bool {
		return p.AcceptedAt.IsZero() || (len(link.Permissions) > 0 && !slices.Contains(link.Permissions, p.ID.String()))
	}), err
}

// Withdraw ends one of the permissions behind a sharing link. Repeating it changes nothing.
func (s *Service) Withdraw(ctx context.Context, token string, id uuid.UUID) error {
	_, shared, err := s.Shared(ctx, token)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(shared, func(p Permission) bool { return p.ID == id }) {
		return fault.New(fault.NotFound, "permission not found")
	}
	_, err = s.update(ctx, id, func(c *change) error {
		if c.Status != Accepted {
			return nil
		}
		return c.move(Terminated, "The customer withdrew it.")
	})
	return err
}

// Erase ends a customer's permissions and deletes all that is held on them, in one transaction, and returns the number of permissions.
// Their histories stay, without the customer's name. A meter that another customer's permission also has keeps that customer's days.
func (s *Service) Erase(ctx context.Context, t tenant.ID, customer string) (int, error) {
	var all []Permission
	err := s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		customer = fault.Storable(customer)
		err := tx.NewSelect().Model(&all).Where("tenant_id = ? AND customer = ? AND customer <> ?", t, customer, Erased).Order("id").For("NO KEY UPDATE").Scan(ctx)
		if err != nil {
			return err
		}
		links, err := tx.ExecContext(ctx, `
			WITH sharing AS (DELETE FROM sharing_links WHERE tenant_id = ?0 AND customer = ?1)
			DELETE FROM consent_links WHERE tenant_id = ?0 AND customer = ?1`, t, customer)
		if err != nil || len(all) == 0 {
			return postgres.Found(postgres.Touched(links, err), "customer")
		}
		ids := make([]uuid.UUID, len(all))
		for i, p := range all {
			ids[i] = p.ID
		}
		if err := s.eraseData(ctx, tx, t, all, ids); err != nil {
			return fmt.Errorf("erase a customer's data: %w", err)
		}
		for i := range all {
			if err := s.erase(ctx, &change{Permission: &all[i], tx: tx, now: s.now(), stored: true}); err != nil {
				return err
			}
		}
		return nil
	})
	return len(all), err
}

func (s *Service) erase(ctx context.Context, c *change) (err error) {
	const why = "The customer's data was erased."
	c.Customer, c.Reference, c.MeteringPoint, c.Progress = Erased, "", "", Progress{}
	if c.Status == Accepted {
		err = c.move(Terminated, why)
	} else if c.Status.Waiting() {
		err = c.decide(TimedOut, why)
	} else if c.Status == FailedToTerminate && c.DueAt.IsZero() {
		c.DueAt = c.now // a last try, after which its credentials go
	}
	return errors.Join(err, s.follow(c), s.commit(ctx, c))
}

func (s *Service) eraseData(ctx context.Context, tx *postgres.Tx, t tenant.ID, own []Permission, ids []uuid.UUID) error {
	var meters []uuid.UUID
	if err := tx.NewRaw("DELETE FROM permission_meters WHERE permission_id = ANY(?) RETURNING meter_id", pgdialect.Array(ids)).Scan(ctx, &meters); err != nil {
		return err
	}
	subjects := slices.Clone(ids)
	for _, id := range meters {
		var others []Permission
		if err := tx.NewSelect().Model(&others).Where("id IN (SELECT permission_id FROM permission_meters WHERE meter_id = ?)", id).Scan(ctx); err != nil {
			return err
		}
		var err error
		if len(others) == 0 {
			subjects, err = append(subjects, id), s.deps.Meters.Delete(ctx, tx, t, id)
		} else {
			var kept calendar.Spans
			for _, other := range others {
				if reached := other.reached(); !reached.Empty() {
					kept = kept.With(reached)
				}
			}
			for _, p := range own {
				err = errors.Join(err, s.deps.Meters.DeleteDays(ctx, tx, t, id, meter.FromConsent, kept.Gaps(p.Span())))
			}
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(event.Erase(ctx, tx, subjects), connection.EraseCalls(ctx, tx, ids), delivery.EraseLetters(ctx, tx, t, own[0].Customer, subjects))
}
