package app

import (
	"context"
	"time"
)

// AwaitIdle returns once no work is due by the App's clock. The App must be running.
func (a *App) AwaitIdle(ctx context.Context) error {
	for {
		if err := a.Events.Deliver(ctx); err != nil {
			return err
		}
		// Work stays due until its result commits, so this also covers what is under way.
		busy, err := a.DB.NewSelect().Table("permissions").Where("due_at <= ?", a.Now()).Exists(ctx)
		if err != nil || !busy {
			return err
		}
		if err := a.Jobs.Sweep(ctx); err != nil {
			return err
		}
		time.Sleep(25 * time.Millisecond)
	}
}
