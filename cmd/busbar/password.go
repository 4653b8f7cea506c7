package main

import (
	"context"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type resetPasswordCommand struct {
	storeCommand
	Email string `arg:"" help:"The user's e-mail address."`
}

func (c *resetPasswordCommand) Run(ctx context.Context) error {
	return c.withDB(ctx, func(db *postgres.DB) error {
		password, err := tenant.NewService(db, time.Now).ResetPassword(ctx, c.Email)
		if err == nil {
			fmt.Printf("The new password of %s is:\n\n  %s\n\n", c.Email, password)
		}
		return err
	})
}
