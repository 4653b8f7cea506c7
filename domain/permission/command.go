package permission

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// CommandKind is what a tenant asks to be done with a permission.
type CommandKind string

// The kinds.
const (
	Termination    CommandKind = "termination"
	Retransmission CommandKind = "retransmission"
)

// Result is how a command ended. All but the first two are EDDIE's.
type Result string

// The results.
const (
	Pending                  Result = "Pending"
	MalformedRequest         Result = "MalformedRequest"
	ServiceNotFound          Result = "RetransmissionServiceNotFound"
	PermissionNotFound       Result = "PermissionRequestNotFound"
	NoActivePermission       Result = "NoActivePermission"
	NotSupported             Result = "NotSupported"
	NoPermissionForTimeFrame Result = "NoPermissionForTimeFrame"
	Success                  Result = "Success"
	DataNotAvailable         Result = "DataNotAvailable"
	Failure                  Result = "Failure"
)

// Order is a command as it was asked for.
type Order struct {
	Kind         CommandKind
	PermissionID string
	RegionID     string // if given, it must be the permission's
	// From and To are the days of a retransmission, both included. An empty one is as far as the permission goes.
	From, To calendar.Date
	// Flaw is why the request could not be read, if so. It is then only recorded.
	Flaw error
}

// Command is the record of an Order, whether or not it was carried out.
type Command struct {
	bun.BaseModel `bun:"table:permission_commands" json:"-"`

	ID           uuid.UUID     `bun:",pk" json:"id"`
	TenantID     tenant.ID     `json:"-"`
	Kind         CommandKind   `json:"kind"`
	PermissionID uuid.UUID     `bun:",nullzero" json:"permissionId,omitzero" required:"false"`
	FirstDay     calendar.Date `json:"from,omitempty"`
	LastDay      calendar.Date `json:"to,omitempty" doc:"Included"`
	Result       Result        `json:"result"`
	Reason       string        `json:"reason"`
	CreatedAt    time.Time     `json:"createdAt"`
	Turn         int           `json:"-"`

	// A retransmission that has to wait for quota goes on at ResumeAt, from DoneUntil. Sent says that it has found readings.
	ResumeAt  time.Time `bun:",nullzero" json:"-"`
	DoneUntil time.Time `bun:",nullzero" json:"-"`
	Sent      bool      `json:"-"`
}

// CommandEnded tells how a command ended.
var CommandEnded = event.Define[Command]("permission.command", "permissions", "A termination or retransmission has ended.")

// Submit records an order and carries it out: a termination at once, a retransmission through a job, until which it is Pending.
// An order that is malformed or not allowed is no error: the command's result and reason say so.
func (s *Service) Submit(ctx context.Context, t tenant.ID, o Order) (Command, error) {
	cmd := Command{ID: postgres.NewID(), TenantID: t, Kind: o.Kind, CreatedAt: s.now()}
	id, _ := uuid.Parse(o.PermissionID) // what is no UUID is not found
	_, unknownRegion := s.Region(o.RegionID)
	p, err := s.Get(ctx, t, id)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return cmd, err
	}
	cmd.PermissionID = p.ID
	switch {
	case o.Flaw != nil:
		cmd.end(MalformedRequest, "%v", o.Flaw)
	case o.RegionID != "" && unknownRegion != nil:
		cmd.end(map[CommandKind]Result{Termination: PermissionNotFound, Retransmission: ServiceNotFound}[o.Kind], "%v", unknownRegion)
	case err != nil, o.RegionID != "" && o.RegionID != p.RegionID:
		cmd.end(PermissionNotFound, "no such permission is known")
	case o.Kind == Retransmission:
		s.vetRetransmission(&cmd, p, o)
	default:
		_, err := s.update(ctx, id, func(c *change) error {
			if cmd.end(Success, ""); c.move(Terminated, "") != nil {
				cmd.end(NoActivePermission, "only an accepted permission can be terminated, and this one is %s", c.Status)
			}
			return s.record(ctx, c.tx, &cmd)
		})
		return cmd, err
	}
	return cmd, s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if err := s.record(ctx, tx, &cmd); err != nil || cmd.Result != Pending {
			return err
		}
		return s.deps.Queue.Add(ctx, tx, cmd.job(p))
	})
}

func (c *Command) end(result Result, format string, args ...any) {
	c.Result, c.Reason = result, fault.Storable(fmt.Sprintf("%.500s", fmt.Sprintf(format, args...)))
}

func (s *Service) record(ctx context.Context, tx *postgres.Tx, cmd *Command) error {
	if _, err := tx.NewInsert().Model(cmd).On("CONFLICT (id) DO UPDATE").Returning("NULL").Exec(ctx); err != nil {
		return fmt.Errorf("record a %s: %w", cmd.Kind, err)
	}
	if cmd.Result == Pending {
		return nil
	}
	return CommandEnded.Append(ctx, s.deps.Events, tx, cmd.TenantID, cmd.ID, *cmd)
}

// Command returns a command. Another tenant's is NotFound.
func (s *Service) Command(ctx context.Context, t tenant.ID, id uuid.UUID) (cmd Command, err error) {
	err = s.deps.DB.NewSelect().Model(&cmd).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return cmd, postgres.Found(err, "command")
}

// AwaitCommand returns a command once it has ended, or as it is after half a minute.
func (s *Service) AwaitCommand(ctx context.Context, cmd Command) (Command, error) {
	err := await(30*time.Second, func() (done bool, err error) {
		if cmd.Result == Pending {
			cmd, err = s.Command(ctx, cmd.TenantID, cmd.ID)
		}
		return cmd.Result != Pending, err
	})
	return cmd, err
}

// Commands returns the tenant's commands, or those about one permission, newest first.
func (s *Service) Commands(ctx context.Context, t tenant.ID, permission uuid.UUID, p postgres.Paging) (postgres.Page[Command], error) {
	q := s.deps.DB.NewSelect().Where("tenant_id = ?", t)
	postgres.WhereSet(q, "permission_id = ?", permission)
	return postgres.NewestFirst(ctx, q, p, func(c Command) uuid.UUID { return c.ID })
}
