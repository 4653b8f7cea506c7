package permission

import (
	"context"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// SubmitAll submits one order for each of some permissions, and returns the commands in the same order. One that is refused does not stop the others.
func (s *Service) SubmitAll(ctx context.Context, t tenant.ID, o Order, ids []string) ([]Command, error) {
	var checks fault.Checks
	checks.Require(o.Kind == Termination || o.Kind == Retransmission, "kind", "must be %s or %s", Termination, Retransmission)
	checks.Require(len(ids) > 0 && len(ids) <= MaxBulk, "permissionIds", "must name from 1 to %d permissions", MaxBulk)
	err := checks.Err()
	if err != nil {
		return nil, err
	}
	commands := make([]Command, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		o.PermissionID = ids[i]
		commands[i], err = s.Submit(ctx, t, o)
	}
	return commands, err
}

// Refused reports whether the command has ended without being carried out.
func (c *Command) Refused() bool { return c.Result != Pending && c.Result != Success }
