package permission

import (
	"context"
	"errors"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
)

// recallWait is how long the recall of a request that timed out is tried.
const recallWait = 7 * 24 * time.Hour

// terminationTries take about a week, at the hour that the back-off grows to.
const terminationTries = 175

// stopTerminating leaves further tries to a user. Of an erased customer, nothing stays to try with.
func (c *change) stopTerminating(ctx context.Context) error {
	c.DueAt = time.Time{}
	if c.Customer != Erased {
		c.Problem = "Busbar has stopped trying. Try again, or end the consent at the utility. The last failure: " + c.Problem
		return nil
	}
	c.Failures, c.Problem = 0, ""
	return connection.Forget(ctx, c.tx, c.ID)
}

// terminate is the step of a permission that its administrator has yet to end.
func (s *Service) terminate(ctx context.Context, p Permission) (result, error) {
	return moveTo(ExternallyTerminated, ""), s.endAtAdministrator(ctx, p)
}

// recall is the step of a request that timed out, and that the customer could still accept at its administrator.
func (s *Service) recall(ctx context.Context, p Permission) (result, error) {
	if err := s.endAtAdministrator(ctx, p); err != nil && s.now().Sub(p.UpdatedAt) < recallWait {
		return nil, err
	}
	return func(ctx context.Context, c *change) error {
		c.DueAt, c.Failures, c.Problem = time.Time{}, 0, ""
		return connection.Forget(ctx, c.tx, c.ID)
	}, nil
}

func (s *Service) endAtAdministrator(ctx context.Context, p Permission) error {
	if needed, err := s.neededByOthers(ctx, p); err != nil || needed {
		return err
	}
	region, access, err := s.access(ctx, p)
	if err != nil {
		return err
	}
	if err := region.(Terminator).Terminate(ctx, access); !errors.Is(err, ErrRevoked) {
		return err
	}
	return nil // the customer was quicker
}
