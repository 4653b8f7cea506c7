package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// storeCommand is the base of the commands that work on an installation's database, whether or not it is being served.
type storeCommand struct{ config.Storage }

// locate settles the data folder, and refuses to make a new installation.
func (c *storeCommand) locate() error {
	if err := c.UseDefaultDir("busbar"); err != nil {
		return err
	}
	if _, err := os.Stat(c.DataDir); c.DatabaseURL == "" && err != nil {
		return fmt.Errorf("there is no Busbar in %s; give the --data-dir or --database-url that serve or demo uses", c.DataDir)
	}
	return nil
}

func (c *storeCommand) withDB(ctx context.Context, fn func(*postgres.DB) error) error {
	if err := c.locate(); err != nil {
		return err
	}
	return app.WithStore(ctx, c.Storage, warningLog(), func(store app.Store) error { return fn(store.DB) })
}

func warningLog() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}
