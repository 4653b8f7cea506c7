package main

import (
	"context"
	"os"
	"os/user"
	"time"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// recordCommand adds what a command has done to the activity log, with the system's user and host as far as they are known.
func recordCommand(ctx context.Context, db *postgres.DB, e activity.Entry, tenants ...tenant.ID) error {
	e.ActorKind, e.Actor = activity.ByCommand, "Command line"
	if u, err := user.Current(); err == nil {
		e.Actor += " (" + u.Username + ")"
	}
	e.Address, _ = os.Hostname()
	return (&activity.Log{DB: db, Now: time.Now}).Record(context.WithoutCancel(ctx), e, tenants...)
}
