package permission

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// confirmPatience is how long a customer is kept waiting for the confirmation, which goes on without them.
const confirmPatience = 8 * time.Second

var errNoSuchRequest = fault.New(fault.NotFound, "no open request belongs to this callback")

// Callback takes a customer's return from the permission administrator. An
// acceptance is committed first and confirmed by a job, for which Callback waits
// a little; the result is still Sent if that was not enough. A callback that is
// forged, replayed, late or doubled is NotFound and changes nothing.
func (s *Service) Callback(ctx context.Context, regionID string, query url.Values) (Permission, error) {
	region, err := s.Region(regionID)
	if err != nil {
		return Permission{}, err
	}
	claim, reason := region.ReadAnswer(query)
	if claim == "" {
		return Permission{}, errNoSuchRequest
	}
	var id uuid.UUID
	err = s.deps.DB.NewRaw("SELECT permission_id FROM permission_tickets WHERE token_hash = ?", secret.Hash(query.Get("state"))).Scan(ctx, &id)
	if err != nil {
		return Permission{}, postgres.Found(err, "open request")
	}
	p, err := s.update(ctx, id, func(c *change) error {
		if c.RegionID != regionID || c.Status != Validated || !c.now.Before(s.deadline(*c.Permission)) {
			return errNoSuchRequest
		}
		if claim != Accepted {
			return c.decide(claim, reason)
		}
		// The customer may have opened several utilities from one link; only one acceptance counts.
		if _, err := c.tx.ExecContext(ctx, "SELECT FROM consent_links WHERE id = ? FOR NO KEY UPDATE", c.LinkID); err != nil {
			return err
		}
		if err := checkUnanswered(ctx, c.tx, c.LinkID); errors.Is(err, ErrAnswered) {
			return errNoSuchRequest
		} else if err != nil {
			return err
		}
		if err := c.move(Sent, ""); err != nil {
			return err
		}
		c.DueAt = c.now
		return connection.Answers.Put(ctx, s.deps.Connections.Vault, c.tx, c.ID, query)
	})
	for pause, began := 4*time.Millisecond, time.Now(); err == nil && p.Status == Sent && p.Failures == 0 && time.Since(began) < confirmPatience; {
		time.Sleep(pause)
		pause = min(pause*5/4, 250*time.Millisecond)
		p, err = s.Get(ctx, p.TenantID, p.ID)
	}
	return p, err
}

// confirm is the step of a request whose customer came back with an acceptance.
func (s *Service) confirm(ctx context.Context, p Permission) (result, error) {
	region, access, err := s.access(ctx, p)
	if err != nil {
		return nil, err
	}
	vault := s.deps.Connections.Vault
	answer, err := connection.Answers.Get(ctx, vault, s.deps.DB, p.ID)
	if err != nil {
		return nil, err
	}
	token, err := region.Confirm(ctx, access, answer)
	if fault.KindOf(err) == fault.Invalid {
		return moveTo(Invalid, err.Error()), nil
	} else if err != nil {
		return nil, err
	}
	return func(ctx context.Context, c *change) error {
		if err := c.move(Accepted, ""); err != nil {
			return err
		}
		c.DueAt = c.now
		if err := connection.Forget(ctx, c.tx, c.ID); err != nil {
			return err
		}
		return connection.Tokens.Put(ctx, vault, c.tx, c.ID, token)
	}, nil
}
