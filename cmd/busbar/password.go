package main

import (
	"context"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type resetPasswordCommand struct {
	storeCommand
	Email string `arg:"" help:"The user's e-mail address."`
}

func (c *resetPasswordCommand) Run(ctx context.Context) error {
	return c.withDB(ctx, func(db *postgres.DB) error {
		tenants := tenant.NewService(db, time.Now)
		password, err := tenants.ResetPassword(ctx, c.Email)
		if err != nil {
			return err
		}
		fmt.Printf("The new password of %s is:\n\n  %s\n\n", c.Email, password)
		account, err := tenants.Account(ctx, c.Email)
		if err != nil {
			return err
		}
		return recordCommand(ctx, db, activity.Entry{Action: "Reset a password", Record: account.User.ID.String(), Detail: account.User.Email}, account.Places()...)
	})
}
