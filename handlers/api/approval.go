package api

import (
	"context"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Approval is a permission that waits for approval.
type Approval struct {
	Permission
	Tenant        string    `json:"tenant" doc:"The name of the permission's own tenant"`
	MeteringPoint string    `json:"meteringPoint"`
	Reason        string    `json:"reason" doc:"The doubt, in words"`
	ForOperator   bool      `json:"forOperator" doc:"The account at the utility is shared, so only a key of the installation may decide"`
	ExpiresAt     time.Time `json:"expiresAt" doc:"When it times out"`
}

// ReviewRequest decides on many permissions.
type ReviewRequest struct {
	Decision      string   `json:"decision" enum:"approve,refuse"`
	PermissionIDs []string `json:"permissionIds" minItems:"1" maxItems:"1000"`
}

// ReviewResult is what came of one permission of a ReviewRequest.
type ReviewResult permission.Verdict

func reviewer(t tenant.ID) permission.Reviewer {
	return permission.Reviewer{Tenant: t, Operator: t == tenant.Installation}
}

// Approvals registers the routes of permissions that wait for approval. A key of the installation reaches those of all tenants.
func (a *API) Approvals(permissions *permission.Service) {
	const tag = "Permissions"
	route(a, tag, "GET /approvals", "List the permissions that wait for approval", func(ctx context.Context, t tenant.ID, in *struct{ Paging }) (List[Approval], error) {
		page, err := permissions.Approvals(ctx, reviewer(t), postgres.Paging(in.Paging))
		return list(page, func(a permission.Approval) Approval {
			return Approval{toPermission(a.Permission), a.TenantName, a.MeteringPoint, a.Doubt.Reason(), a.ForOperator, a.DueAt}
		}), err
	})
	route(a, tag, "POST /approvals", "Approve or refuse many permissions", func(ctx context.Context, t tenant.ID, in *struct{ Body ReviewRequest }) (List[ReviewResult], error) {
		verdicts, err := permissions.ReviewAll(ctx, reviewer(t), in.Body.PermissionIDs, in.Body.Decision == "approve")
		web.UnchangedIf(ctx, !slices.ContainsFunc(verdicts, func(v permission.Verdict) bool { return v.Problem == "" }))
		return List[ReviewResult]{Items: each(verdicts, func(v permission.Verdict) ReviewResult { return ReviewResult(v) })}, err
	})
	review := func(approve bool) func(context.Context, tenant.ID, *ByID) (Permission, error) {
		return func(ctx context.Context, t tenant.ID, in *ByID) (Permission, error) {
			p, err := permissions.Review(ctx, reviewer(t), in.id(), approve)
			return toPermission(p), err
		}
	}
	route(a, tag, "POST /permissions/{id}/approve", "Approve a permission that waits for it", review(true))
	route(a, tag, "POST /permissions/{id}/refuse", "Refuse a permission that waits for approval", review(false))
}
