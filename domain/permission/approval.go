package permission

import (
	"context"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	// ApprovalWait is how long a permission waits for approval before it times out.
	ApprovalWait = 30 * 24 * time.Hour
	// clockMargin allows for an administrator whose clock is behind ours.
	clockMargin = time.Minute
	// held is the condition for Permission.Held.
	held = "doubt <> '' AND status = '" + string(Sent) + "'"
)

// Doubt is why a confirmed consent may be somebody else's.
type Doubt string

// The doubts.
const (
	OlderConsent  Doubt = "OLDER_CONSENT"
	OtherCustomer Doubt = "OTHER_CUSTOMER"
	OtherTenant   Doubt = "OTHER_TENANT"
)

// Reason puts the doubt into words that name nobody.
func (d Doubt) Reason() string {
	return map[Doubt]string{
		OlderConsent:  "The consent at the utility is older than this request, so somebody else may have given it.",
		OtherCustomer: "Another customer of the same company holds, has held or is asking for this metering point.",
		OtherTenant:   "This metering point is held, was held or is being asked for elsewhere on the same account at the utility.",
	}[d]
}

// Held reports whether the permission waits for approval.
func (p *Permission) Held() bool { return p.Status == Sent && p.Doubt != "" }

// doubt returns why a grant in a region with SharedAccess has to be approved, or "". Requests for one metering point take turns.
// One that is still open counts too: the administrator does not say which of two requests the customer meant.
func (s *Service) doubt(ctx context.Context, c *change, grant Grant) (Doubt, error) {
	if _, err := c.tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", c.Account.String()+c.MeteringPoint); err != nil {
		return "", fmt.Errorf("lock a metering point: %w", err)
	}
	var otherTenant, otherCustomer bool
	err := c.tx.NewRaw(`
		SELECT count(*) FILTER (WHERE tenant_id <> ?0) > 0, count(*) FILTER (WHERE customer <> ?1) > 0 FROM permissions
		WHERE account = ?2 AND metering_point = ?3 AND metering_point <> '' AND (accepted_at IS NOT NULL OR status = ?4)`,
		c.TenantID, c.Customer, c.Account, c.MeteringPoint, Sent).Scan(ctx, &otherTenant, &otherCustomer)
	switch {
	case err != nil:
		return "", fmt.Errorf("find a metering point's holders: %w", err)
	case otherTenant:
		return OtherTenant, nil
	case otherCustomer:
		return OtherCustomer, nil
	case c.predates(grant.Since):
		return OlderConsent, nil
	}
	return "", nil
}

// predates reports whether a consent given at that time may have stood before the request.
func (p *Permission) predates(since time.Time) bool {
	zone := p.Location()
	if since.Equal(calendar.DateOf(p.CreatedAt.In(zone)).In(zone)) { // only the date is known
		return !p.Progress.Answered && !p.Progress.Undecided
	}
	return !since.IsZero() && since.Before(p.CreatedAt.Add(-clockMargin))
}

// neededByOthers reports whether ending p at its administrator would take away the access of another permission.
func (s *Service) neededByOthers(ctx context.Context, p Permission) (bool, error) {
	return s.deps.DB.NewSelect().Table("permissions").Where("account = ? AND metering_point = ? AND metering_point <> ''", p.Account, p.MeteringPoint).
		Where("status IN (?, ?)", Accepted, Sent).Exists(ctx)
}
