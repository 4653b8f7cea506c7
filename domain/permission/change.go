package permission

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// change is one transaction's hold on one permission.
type change struct {
	*Permission
	tx      *postgres.Tx
	now     time.Time
	stored  bool
	entries []Entry
}

// move is the only way to a new status. It refuses, with a Conflict, what the model does not allow.
func (c *change) move(to Status, message string) error {
	if !c.Status.Allows(to) {
		return fault.New(fault.Conflict, "a permission that is %s cannot become %s", c.Status, to)
	}
	entry := Entry{PermissionID: c.ID, Version: c.Version + 1, Status: to, Message: fault.Storable(message), At: c.now}
	if to == Created {
		terms := c.Terms
		entry.Terms = &terms
	}
	c.Apply(entry)
	c.entries = append(c.entries, entry)
	c.DueAt, c.Failures, c.Problem, c.Progress.Quota = time.Time{}, 0, "", ""
	return nil
}

// decide records the outcome of the customer's visit. A redirect flow learns
// only now that the request reached the permission administrator.
func (c *change) decide(outcome Status, message string) error {
	for _, step := range []Status{Validated, Sent} {
		if c.Status.Allows(step) {
			if err := c.move(step, ""); err != nil {
				return err
			}
		}
	}
	c.Progress.Answered = false
	return c.move(outcome, message)
}

// follow takes a permission that has just ended on to its external termination, where its region has one.
// A request that timed out has no such status, but is due to be recalled if its administrator may hold it.
func (s *Service) follow(c *change) error {
	if c.Status == TimedOut && c.Doubt == "" && len(c.entries) > 0 && can[Sender](s, c.RegionID) && can[Terminator](s, c.RegionID) {
		c.DueAt = c.now
	}
	region, _ := s.Region(c.RegionID)
	if _, able := region.(Terminator); !able || len(c.entries) == 0 || c.Status != c.Ending || !c.Status.Allows(RequiresExternalTermination) ||
		(c.Status == Fulfilled && !region.Info().TerminateFulfilled) {
		return nil
	}
	err := c.move(RequiresExternalTermination, "")
	c.DueAt = c.now
	return err
}

// update runs fn on a permission under its row lock, and commits what fn made of it and what follows from that.
func (s *Service) update(ctx context.Context, id uuid.UUID, fn func(*change) error) (Permission, error) {
	return s.locked(ctx, id, func(c *change) error {
		if err := fn(c); err != nil {
			return err
		}
		return s.follow(c)
	})
}

func (s *Service) locked(ctx context.Context, id uuid.UUID, fn func(*change) error) (p Permission, err error) {
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if err := tx.NewSelect().Model(&p).Where("id = $1").Conn(postgres.Bind(tx, id)).For("NO KEY UPDATE").Scan(ctx); err != nil {
			return postgres.Found(err, "permission")
		}
		c := &change{Permission: &p, tx: tx, now: s.now(), stored: true}
		if err := fn(c); err != nil {
			return err
		}
		return s.commit(ctx, c)
	})
	return p, err
}

// now is the clock at the database's precision, so that what is stored equals what was applied.
func (s *Service) now() time.Time { return s.deps.Now().UTC().Truncate(time.Microsecond) }

// commit writes the projection, the new entries with their events, and the job for a step that is due.
func (s *Service) commit(ctx context.Context, c *change) (err error) {
	if c.Customer == Erased && c.DueAt.IsZero() { // until then, the ending at the administrator needs it
		c.MeteringPoint = ""
	}
	if !c.DueAt.IsZero() && !c.DueAt.After(c.now) { // first, so that all the rest can go with the commit
		if err := s.deps.Queue.Add(ctx, c.tx, c.nextStep()); err != nil {
			return err
		}
	}
	if c.stored {
		err = postgres.UpdateRow(ctx, c.tx, c.ID, c.Permission)
	} else {
		err = postgres.InsertRow(ctx, c.tx, c.Permission)
	}
	if err == nil && len(c.entries) > 0 {
		err = s.publish(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("store permission %s: %w", c.ID, err)
	}
	c.tx.AfterCommit(func() { s.wake(c.ID) })
	return nil
}

func (s *Service) publish(ctx context.Context, c *change) error {
	for _, e := range c.entries {
		if err := postgres.InsertRow(ctx, c.tx, &e); err != nil {
			return err
		}
		message := StatusMessage{Header: c.header(e.At), Status: e.Status, Message: e.Message}
		message.Request = Request{Type: c.Type, Created: c.CreatedAt, TimeZone: c.Zone, PartyID: c.PartyID}
		if e.Status != Created && e.Status != Malformed {
			message.Request.Start, message.Request.End = c.FirstDay, c.LastDay
		}
		if err := StatusChanged.Append(ctx, s.deps.Events, c.tx, c.TenantID, c.ID, message); err != nil {
			return err
		}
	}
	if c.Status.Waiting() {
		return nil
	}
	// A callback has done its work now, but an Unprompted region's customer still has to see the outcome.
	var err error
	if s.info(c.RegionID).Unprompted {
		_, err = c.tx.ExecContext(ctx, "UPDATE permission_tickets SET expires_at = least(expires_at, ?) WHERE permission_id = ?", c.now.Add(outcomeShown), c.ID)
	} else {
		err = postgres.Later(ctx, c.tx, "DELETE FROM permission_tickets WHERE permission_id = $1", c.ID)
	}
	if recalling := !c.DueAt.IsZero(); err != nil || recalling || c.Status == Accepted || c.Status == RequiresExternalTermination || c.Status == FailedToTerminate {
		return err
	}
	return connection.Forget(ctx, c.tx, c.ID)
}
