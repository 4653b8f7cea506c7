package permission

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/url"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

var errNoSuchRequest = fault.New(fault.NotFound, "no open request belongs to this callback")

// Callback takes a customer's return from the permission administrator, for all permissions of their request.
// An acceptance is committed first and confirmed by a job, for which Callback waits a little; a permission is still
// Sent if that was not enough. A callback that is forged, replayed, late or doubled is NotFound and changes nothing.
// In an Unprompted region a callback can be repeated: it prompts a look, and returns the permissions as they stand.
func (s *Service) Callback(ctx context.Context, regionID string, query url.Values) (answered []Permission, err error) {
	region, err := s.Region(regionID)
	if err != nil {
		return nil, err
	}
	if region.Info().Unprompted {
		return s.revisit(ctx, regionID, query.Get("state"))
	}
	claim, reason := region.ReadAnswer(query)
	var ids []uuid.UUID
	err = s.deps.DB.NewRaw("SELECT permission_id FROM permission_tickets WHERE token_hash = $1 AND $2 ORDER BY 1").
		Conn(postgres.Bind(s.deps.DB, secret.Hash(query.Get("state")), claim != "")).Scan(ctx, &ids)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx) // the answer holds for all of them, even if the customer does not wait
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
			p, err = s.awaitStep(ctx, p, Sent)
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
	if err := postgres.Later(ctx, c.tx, "SELECT FROM consent_links WHERE id = $1 FOR NO KEY UPDATE", c.LinkID); err != nil {
		return err
	}
	err := postgres.Touched(postgres.Exec(ctx, c.tx, "SELECT FROM (SELECT $1::uuid AS id) AS link WHERE NOT "+linkAnswered, c.LinkID))
	if errors.Is(err, sql.ErrNoRows) {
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

// confirm is the step of a request whose customer came back with an acceptance, or whose region is Unprompted.
func (s *Service) confirm(ctx context.Context, p Permission) (result, error) {
	region, access, err := s.access(ctx, p)
	if err != nil {
		return nil, err
	}
	answer, err := connection.Answers.Of(access.credentials)
	if err != nil && fault.KindOf(err) != fault.NotFound { // an import has none, nor has an Unprompted region
		return nil, err
	}
	grant, err := region.Confirm(ctx, access, answer)
	switch {
	case fault.KindOf(err) == fault.Invalid:
		return decideAs(Invalid, err.Error()), nil
	case errors.Is(err, ErrDeclined), errors.Is(err, ErrRevoked):
		return decideAs(Rejected, ""), nil
	case errors.Is(err, ErrUndecided) && p.Imported():
		return decideAs(Invalid, "The utility has no such consent."), nil
	case errors.Is(err, ErrUndecided) && region.Info().Unprompted:
		return s.lookAgain(access), nil
	case errors.Is(err, ErrUndecided):
		return func(_ context.Context, c *change) error {
			c.DueAt, c.Progress.Answered, c.Failures, c.Problem = access.Deadline, false, 0, ""
			return nil
		}, nil
	case err != nil:
		return nil, err
	}
	return func(ctx context.Context, c *change) error { return s.takeGrant(ctx, c, access, grant) }, nil
}

// takeGrant keeps a confirmed consent, and accepts the permission unless it has to wait for approval.
func (s *Service) takeGrant(ctx context.Context, c *change, access Access, grant Grant) error {
	err := errors.Join(connection.Answers.Delete(ctx, c.tx, c.ID), connection.Tokens.Put(ctx, s.deps.Connections.Vault, c.tx, c.ID, grant.Token), s.remember(ctx, c, grant.Values))
	if err != nil {
		return err
	}
	c.Reference, c.Account = fault.Storable(grant.Reference), s.deps.Connections.AccountID(access.Target)
	if s.info(c.RegionID).SharedAccess {
		c.MeteringPoint = fault.Storable(cmp.Or(grant.MeteringPoint, access.Input.typedPoint()))
		if c.Imported() {
			grant.Since = importedSince(access.Target)
		}
		if c.Doubt, err = s.doubt(ctx, c, grant); err != nil || c.Doubt != "" {
			c.DueAt, c.Failures, c.Problem = c.now.Add(ApprovalWait), 0, ""
			return err
		}
	}
	return c.accept()
}

func (c *change) accept() error {
	err := c.decide(Accepted, "")
	c.DueAt = c.now
	return err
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
		WHERE via IN (SELECT id FROM connections WHERE ?1 IN (id, lent_by)) AND region_id = ?2 AND reference = ANY(?3) AND reference <> '' AND status = ?4 AND due_at > ?0
		AND (notified_at IS NULL OR notified_at < ?5)`, s.now(), via, regionID, pgdialect.Array(references), Accepted, s.now().Add(-soonestRecheck))
	return err
}
