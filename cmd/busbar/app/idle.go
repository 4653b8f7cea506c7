package app

import (
	"context"
	"time"

	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/push"
)

// AwaitIdle returns once no work is due by the App's clock. The App must be running.
func (a *App) AwaitIdle(ctx context.Context) error {
	if err := a.Deliveries.Sweep(ctx); err != nil {
		return err
	}
	began, swept := time.Now(), time.Time{}
	for wasIdle := false; ; {
		if err := a.Events.Deliver(ctx); err != nil {
			return err
		}
		// Work stays due until its result commits, so this also covers what is under way.
		var busy bool
		err := a.DB.NewRaw(`
			SELECT EXISTS (SELECT FROM permissions WHERE due_at <= ?0 UNION ALL SELECT FROM connections WHERE due_at <= ?0
			UNION ALL SELECT FROM permission_commands WHERE result = ?1 AND (resume_at > ?0) IS NOT TRUE UNION ALL SELECT FROM pending_events
			UNION ALL SELECT FROM file_entries WHERE due_at <= ?0 UNION ALL SELECT FROM reading_uploads WHERE due_at <= ?0
			UNION ALL SELECT FROM digests WHERE due_at <= ?0 AND ?4
			UNION ALL SELECT FROM invocations WHERE due_at <= ?0 UNION ALL SELECT FROM schedules WHERE due_at <= ?0
			UNION ALL SELECT FROM tenants WHERE `+push.Due+` OR id IN (?3)
			UNION ALL SELECT FROM tenants WHERE `+audit.Due+` OR `+audit.UnderWay+`
			UNION ALL SELECT FROM consumers WHERE ?2)`, a.Now(), permission.Pending, a.DB.NewRaw(delivery.Due, a.Now()), a.Pushes.ForwardingDue(), a.Attention.Mailer != nil).Scan(ctx, &busy)
		if err != nil || wasIdle && !busy {
			return err
		}
		// A step that ends between reading the clock and the query makes its successor due just after that reading, so look twice.
		if wasIdle = !busy; wasIdle {
			continue
		}
		// The longer the work lasts, the less often it is looked at, as looking takes its time from the same cores.
		pause := min(10*time.Millisecond+time.Since(began)/8, 200*time.Millisecond)
		if time.Since(swept) > 4*pause {
			if err := a.Jobs.Sweep(ctx); err != nil {
				return err
			}
			swept = time.Now()
		}
		time.Sleep(pause)
	}
}
