package permission

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/throttle"
)

const (
	// outcomeShown is how long the callback address of an Unprompted region's request still works once it is decided.
	outcomeShown = time.Hour
	// looksPerMinute is how often a customer can have the administrator asked about one permission.
	looksPerMinute = 6
)

// typedPoint returns the metering point that the customer named, if any.
func (i Input) typedPoint() string {
	return cmp.Or(i.Values["meteringPoint"], i.Values["meteringPointId"])
}

// firstLook waits a little for what an Unprompted region says of a new request.
func (s *Service) firstLook(ctx context.Context, state string, permissions ...Permission) (Started, error) {
	if err := s.awaitLooks(ctx, permissions); err != nil {
		return Started{}, err
	}
	if i := slices.IndexFunc(permissions, func(p Permission) bool { return p.Status == Invalid }); i >= 0 {
		return Started{Permissions: permissions}, fault.New(fault.Invalid, "%s", permissions[i].Message)
	}
	u, err := url.Parse(s.CallbackURL(permissions[0].RegionID) + "?" + url.Values{"state": {state}}.Encode())
	return Started{permissions, u}, err
}

// awaitLooks reloads permissions until none is undecided with a step due, or patience has run out.
func (s *Service) awaitLooks(ctx context.Context, permissions []Permission) error {
	return await(patience, func() (done bool, err error) {
		for i, p := range permissions {
			if permissions[i], err = s.Get(ctx, p.TenantID, p.ID); err != nil {
				return false, err
			}
		}
		return !slices.ContainsFunc(permissions, func(p Permission) bool { return p.Status.Waiting() && !p.DueAt.After(s.now()) }), nil
	})
}

// lookAgain is the result of a look that found no answer. Looks grow rarer, and the last is at the deadline.
func (s *Service) lookAgain(a Access) result {
	return func(_ context.Context, c *change) error {
		if !a.Now.Before(a.Deadline) {
			return c.decide(TimedOut, noAnswer)
		}
		if s.info(c.RegionID).SharedAccess {
			c.Account, c.MeteringPoint = s.deps.Connections.AccountID(a.Target), a.Input.typedPoint()
		}
		c.Progress.Undecided, c.Progress.Answered, c.Failures, c.Problem = true, false, 0, ""
		c.DueAt = calendar.Earliest(a.Deadline, c.now.Add(min(max(c.now.Sub(c.CreatedAt)/4, time.Minute), time.Hour)))
		if !c.NotifiedAt.Equal(a.Permission.NotifiedAt) { // the customer spoke up during this look
			c.DueAt = c.now
		}
		return nil
	}
}

// Standing returns the permissions of a callback's state as they stand, and prompts no look.
func (s *Service) Standing(ctx context.Context, regionID, state string) (permissions []Permission, err error) {
	err = s.deps.DB.NewSelect().Model(&permissions).Where("region_id = ? AND customer <> ?", regionID, Erased).Order("id").
		Where("id IN (SELECT permission_id FROM permission_tickets WHERE token_hash = ? AND (expires_at <= ?) IS NOT TRUE)", secret.Hash(state), s.now()).Scan(ctx)
	if err != nil {
		return nil, err
	}
	if len(permissions) == 0 {
		return nil, errNoSuchRequest
	}
	return permissions, nil
}

// revisit is Callback for an Unprompted region.
func (s *Service) revisit(ctx context.Context, regionID, state string) ([]Permission, error) {
	permissions, err := s.Standing(ctx, regionID, state)
	if err != nil {
		return nil, err
	}
	for _, p := range permissions {
		if _, err := s.Prompt(ctx, regionID, p.ID); err != nil {
			return nil, err
		}
	}
	return permissions, s.awaitLooks(ctx, permissions)
}

// Prompt takes a customer's word that they have accepted in an Unprompted region. That proves nothing: it only brings the next look forward.
func (s *Service) Prompt(ctx context.Context, regionID string, id uuid.UUID) (Permission, error) {
	return s.updateUnprompted(ctx, regionID, id, func(c *change) error {
		if c.Status != Sent || c.Held() {
			return nil
		}
		wait, err := throttle.Limit{Key: "look " + id.String(), Max: looksPerMinute, Window: time.Minute}.Take(ctx, c.tx, c.now)
		if c.DueAt = calendar.Earliest(c.DueAt, c.now.Add(wait)); wait == 0 {
			c.NotifiedAt = c.now
		}
		return err
	})
}

// Decline takes a customer's word that they will not accept in an Unprompted region. Repeating it changes nothing.
func (s *Service) Decline(ctx context.Context, regionID string, id uuid.UUID) (Permission, error) {
	return s.updateUnprompted(ctx, regionID, id, func(c *change) error {
		switch {
		case c.Status == Rejected:
			return nil
		case !c.Status.Waiting():
			return fault.New(fault.Invalid, "a permission that is %s cannot be rejected", c.Status)
		}
		return c.decide(Rejected, "")
	})
}

func (s *Service) updateUnprompted(ctx context.Context, regionID string, id uuid.UUID, fn func(*change) error) (Permission, error) {
	return s.update(ctx, id, func(c *change) error {
		if c.RegionID != regionID || !s.info(regionID).Unprompted {
			return fault.New(fault.NotFound, "this region has no such request that is confirmed by hand")
		}
		return fn(c)
	})
}

// Portal returns where the customer of an Unprompted region's request accepts it. It is nil if there is nowhere to go, or nothing left to decide.
func (s *Service) Portal(ctx context.Context, p Permission) (*url.URL, error) {
	if !p.Status.Waiting() {
		return nil, nil
	}
	region, access, err := s.access(ctx, p)
	if err != nil {
		return nil, err
	}
	return region.AuthorizeURL(access)
}
