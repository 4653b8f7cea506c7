package permission

import (
	"context"
	"errors"
	"net/url"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/secret"
)

var errNoSuchRequest = fault.New(fault.NotFound, "no open request belongs to this callback")

// Callback takes a customer's return from the permission administrator, for all permissions of their request.
// An acceptance is committed first and confirmed by a job, for which Callback waits a little; a permission is still
// Sent if that was not enough. A callback that is forged, replayed, late or doubled is NotFound and changes nothing.
func (s *Service) Callback(ctx context.Context, regionID string, query url.Values) (answered []Permission, err error) {
	region, err := s.Region(regionID)
	if err != nil {
		return nil, err
	}
	claim, reason := region.ReadAnswer(query)
	var ids []uuid.UUID
	err = s.deps.DB.NewRaw("SELECT permission_id FROM permission_tickets WHERE token_hash = ? AND ? ORDER BY 1", secret.Hash(query.Get("state")), claim != "").Scan(ctx, &ids)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		p, err := s.update(ctx, id, func(c *change) error {
			if c.RegionID != regionID || !c.Status.Allows(Sent) && c.Status != Sent || c.Progress.Answered || !c.now.Before(s.Deadline(*c.Permission)) {
				return errNoSuchRequest
			}
			if claim != Accepted {
				return c.decide(claim, reason)
			}
			return s.takeAnswer(ctx, c, query)
		})
		if err == nil && p.Status == Sent {
			p, err = s.awaitStep(ctx, p.TenantID, id, Sent)
		}
		if err != nil && !errors.Is(err, errNoSuchRequest) {
			return nil, err
		}
		if err == nil && (p.Status != Sent || p.Progress.Answered) {
			answered = append(answered, p)
		}
	}
	if len(answered) == 0 {
		return nil, errNoSuchRequest
	}
	return answered, nil
}

func (s *Service) takeAnswer(ctx context.Context, c *change, query url.Values) error {
	// The customer may have opened several utilities from one link; only one acceptance counts.
	if _, err := c.tx.ExecContext(ctx, "SELECT FROM consent_links WHERE id = ? FOR NO KEY UPDATE", c.LinkID); err != nil {
		return err
	}
	if err := checkUnanswered(ctx, c.tx, c.LinkID); errors.Is(err, ErrAnswered) {
		return errNoSuchRequest
	} else if err != nil {
		return err
	}
	if c.Status == Validated {
		if err := c.move(Sent, ""); err != nil {
			return err
		}
	}
	c.DueAt, c.Progress.Answered = c.now, true
	return connection.Answers.Put(ctx, s.deps.Connections.Vault, c.tx, c.ID, query)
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
	grant, err := region.Confirm(ctx, access, answer)
	switch {
	case fault.KindOf(err) == fault.Invalid:
		return moveTo(Invalid, err.Error()), nil
	case errors.Is(err, ErrUndecided):
		return func(_ context.Context, c *change) error {
			c.DueAt, c.Progress.Answered, c.Failures, c.Problem = access.Deadline, false, 0, ""
			return nil
		}, nil
	case err != nil:
		return nil, err
	}
	return func(ctx context.Context, c *change) error {
		if err := c.move(Accepted, ""); err != nil {
			return err
		}
		c.DueAt, c.Reference, c.Progress.Answered = c.now, fault.Storable(grant.Reference), false
		return errors.Join(connection.Answers.Put(ctx, vault, c.tx, c.ID, nil), connection.Tokens.Put(ctx, vault, c.tx, c.ID, grant.Token))
	}, nil
}

// Notify takes a permission administrator's word that it has new data, and makes the fetches that it names due.
// Anyone may send one: it brings no data and no address, and a permission heeds one in five minutes.
func (s *Service) Notify(ctx context.Context, regionID string, via uuid.UUID, body []byte) error {
	region, _ := s.Region(regionID)
	notifier, ok := region.(Notifier)
	if !ok {
		return fault.New(fault.NotFound, "this region takes no notifications")
	}
	references, err := notifier.ReadNotification(body)
	if err != nil {
		return err
	}
	_, err = s.deps.DB.ExecContext(ctx, `
		UPDATE permissions SET due_at = ?0, notified_at = ?0
		WHERE via = ?1 AND region_id = ?2 AND reference = ANY(?3) AND reference <> '' AND status = ?4 AND due_at > ?0
		AND (notified_at IS NULL OR notified_at < ?5)`, s.now(), via, regionID, pgdialect.Array(references), Accepted, s.now().Add(-soonestRecheck))
	return err
}
