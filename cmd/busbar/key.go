package main

import (
	"context"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type createKeyCommand struct {
	storeCommand
	Name   string        `arg:"" help:"What the key is for."`
	Tenant string        `placeholder:"NAME" help:"The tenant that gets the key. Default: the installation."`
	Access tenant.Access `default:"read-write" enum:"read-only,read-write,push-only" placeholder:"ACCESS" help:"read-only, read-write or push-only."`
}

// Run prints the token alone, for a script to take.
func (c *createKeyCommand) Run(ctx context.Context) error {
	return c.withDB(ctx, func(db *postgres.DB) (err error) {
		tenants, owner := tenant.NewService(db, time.Now), tenant.Tenant{ID: tenant.Installation}
		if c.Tenant != "" {
			if owner, err = tenants.ByName(ctx, c.Tenant); err != nil {
				return err
			}
		}
		key, err := tenants.IssueKey(ctx, owner.ID, c.Name, c.Access)
		if err != nil {
			return err
		}
		fmt.Println(key.Token)
		return recordCommand(ctx, db, activity.Entry{Action: "Create an API key", Record: key.ID.String(), Detail: key.Label(), Fields: []string{"access=" + string(key.Access)}}, owner.ID)
	})
}
