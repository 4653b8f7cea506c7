package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox"
)

type sandboxCommand struct {
	Listen   string `default:"127.0.0.1:8090" env:"BUSBAR_SANDBOX_LISTEN" placeholder:"HOST:PORT" help:"Address to listen on. The sandbox has no sign-in, so keep it on loopback."`
	StateDir string `placeholder:"DIR" help:"Folder in which consents outlive a restart. Default: memory only."`
}

func (c *sandboxCommand) Run(ctx context.Context) error {
	listener, address, err := listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	fmt.Printf("The sandbox is at %s\nRun Busbar against it, apart from your real data:\n\n  busbar serve --sandbox-url %[1]s --data-dir ~/busbar-trial\n\n", address)
	return runSandbox(ctx, listener, c.StateDir, nil)
}

func runSandbox(ctx context.Context, listener net.Listener, stateDir string, mail http.Handler) error {
	standIns, err := sandbox.New(sandbox.Options{Now: time.Now, StateDir: stateDir, Mail: mail})
	if err != nil {
		return err
	}
	return errors.Join(app.Serve(ctx, listener, standIns, slog.Default()), standIns.Close())
}
