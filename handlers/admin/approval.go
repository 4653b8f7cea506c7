package admin

import (
	"fmt"
	"slices"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/page"
)

func (r *request) reviewer() permission.Reviewer {
	return permission.Reviewer{Tenant: r.tenant, Operator: r.session.User.Operator}
}

// Approvals registers the page of the permissions that wait for approval.
func (s *Site) Approvals(permissions *permission.Service) {
	s.route(readers, "GET /approvals", func(r *request) error {
		found, err := permissions.Approvals(r.ctx, r.reviewer(), r.paging())
		if err != nil {
			return err
		}
		return r.show(page.Approvals(page.ApprovalsView{Items: found.Items, Pager: r.pager(found.Next), Reviewer: r.reviewer(), AllTenants: r.tenant == tenant.Installation}))
	})

	s.route(editors, "POST /approvals", func(r *request) error {
		ids, decision := r.form(nil).Values["permissionIds"], r.FormValue("decision")
		done, known := map[string]string{"approve": "approved", "refuse": "refused"}[decision]
		switch {
		case !known:
			return fault.New(fault.Invalid, "choose Approve or Refuse")
		case len(ids) == 0:
			return fault.New(fault.Invalid, "no permission was ticked, so nothing was done")
		}
		verdicts, err := permissions.ReviewAll(r.ctx, r.reviewer(), ids, decision == "approve")
		left := slices.DeleteFunc(verdicts, func(v permission.Verdict) bool { return v.Problem == "" })
		web.UnchangedIf(r.ctx, len(left) == len(ids))
		message := fmt.Sprintf("%d of %d %s.", len(ids)-len(left), len(ids), done)
		if len(left) > 0 {
			message += " " + page.Sentence(left[0].Problem)
		}
		return r.finish(err, "/approvals", message)
	})
}
