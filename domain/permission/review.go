package permission

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Reviewer is who looks at permissions that wait for approval. In the installation, that is at those of all tenants.
type Reviewer struct {
	Tenant   tenant.ID
	Operator bool
}

// Approval is a permission that waits for approval.
type Approval struct {
	Permission `bun:",extend"`

	TenantName string `bun:",scanonly"`
	// ForOperator says that the account is lent or serves another tenant too, so that only the operator may decide.
	ForOperator bool `bun:",scanonly"`
}

// MayDecide reports whether the approval is the reviewer's to give.
func (r Reviewer) MayDecide(a Approval) bool { return r.Operator || !a.ForOperator }

const forOperator = `
	EXISTS (SELECT FROM connections WHERE id = permission.via AND lent_by IS NOT NULL)
	OR EXISTS (SELECT FROM permissions o WHERE o.account = permission.account AND o.tenant_id < permission.tenant_id)
	OR EXISTS (SELECT FROM permissions o WHERE o.account = permission.account AND o.tenant_id > permission.tenant_id)`

// Approvals returns the permissions that wait for approval, newest first.
func (s *Service) Approvals(ctx context.Context, r Reviewer, p postgres.Paging) (postgres.Page[Approval], error) {
	q := r.narrow(s.deps.DB.NewSelect()).Where(held).ColumnExpr("permission.*, (" + forOperator + ") AS for_operator").
		ColumnExpr("(SELECT name FROM tenants WHERE id = permission.tenant_id) AS tenant_name")
	return postgres.NewestFirst(ctx, q, p, func(a Approval) uuid.UUID { return a.ID })
}

// CountApprovals returns how many permissions wait for approval.
func (s *Service) CountApprovals(ctx context.Context, r Reviewer) (n int, err error) {
	err = r.narrow(s.deps.DB.NewSelect()).Table("totals").ColumnExpr("coalesce(sum(count), 0)").Where("name = 'held permissions'").Scan(ctx, &n)
	return n, err
}

func (r Reviewer) narrow(q *bun.SelectQuery) *bun.SelectQuery {
	if r.Tenant != tenant.Installation {
		q.Where("tenant_id = ?", r.Tenant)
	}
	return q
}

// Review approves a permission that waits for it, or refuses it. A refused one is Rejected, and leaves the consent at the administrator alone.
func (s *Service) Review(ctx context.Context, r Reviewer, id uuid.UUID, approve bool) (Permission, error) {
	return s.update(ctx, id, func(c *change) error {
		if r.Tenant != tenant.Installation && r.Tenant != c.TenantID {
			return postgres.Found(sql.ErrNoRows, "permission")
		}
		if !c.Held() {
			return fault.New(fault.Conflict, "this permission does not wait for approval")
		}
		var a Approval
		if err := c.tx.NewRaw("SELECT "+forOperator+" FROM permissions permission WHERE id = ?", id).Scan(ctx, &a.ForOperator); err != nil {
			return fmt.Errorf("find who shares an account: %w", err)
		}
		switch {
		case !r.MayDecide(a):
			return fault.New(fault.Forbidden, "the account at the utility is shared, so only the operator can decide")
		case approve:
			return c.accept()
		}
		return c.decide(Rejected, "")
	})
}

// Verdict is what came of reviewing one permission among many.
type Verdict struct {
	PermissionID string `json:"permissionId"`
	Status       Status `json:"status,omitempty" doc:"The new status, unless there is a problem"`
	Problem      string `json:"problem,omitempty" doc:"Why nothing was done"`
}

// ReviewAll is Review for each of some permissions. One that cannot be decided does not stop the others.
func (s *Service) ReviewAll(ctx context.Context, r Reviewer, ids []string, approve bool) ([]Verdict, error) {
	if len(ids) == 0 || len(ids) > MaxBulk {
		return nil, fault.OnField(fault.Invalid, "permissionIds", "name from 1 to %d permissions", MaxBulk)
	}
	verdicts := make([]Verdict, len(ids))
	for i, text := range ids {
		id, _ := uuid.Parse(text) // what is no UUID is not found
		p, err := s.Review(ctx, r, id, approve)
		switch kind := fault.KindOf(err); {
		case err == nil:
			verdicts[i] = Verdict{PermissionID: text, Status: p.Status}
		case kind == fault.NotFound, kind == fault.Conflict, kind == fault.Forbidden:
			verdicts[i] = Verdict{PermissionID: text, Problem: err.Error()}
		default:
			return nil, err
		}
	}
	return verdicts, nil
}
