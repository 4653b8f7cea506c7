package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/identity"
	"github.com/busbar-energy/busbar/internal/config"
)

type demoCommand struct{ config.Server }

func (c *demoCommand) Run(ctx context.Context) error {
	if c.Role != config.All {
		return errors.New("the demo is one process: drop --role")
	}
	if err := c.UseDefaultDir("busbar-demo"); err != nil {
		return err
	}
	d, err := demo.Open(c.DataDir)
	if err != nil {
		return err
	}
	// The sandbox keeps its port if it can, so that open tabs and scripts go on working.
	listener, sandboxURL, err := listen(ctx, strings.TrimPrefix(d.SandboxURL, "http://"))
	if err != nil {
		if listener, sandboxURL, err = listen(ctx, "127.0.0.1:0"); err != nil {
			return err
		}
	}
	peers, err := demo.StartPeers(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = peers.Close() }()
	c.AllowAddress = append(c.AllowAddress, peers.Addresses()...)
	if c.SMTP.Server == "" {
		c.SMTP = demo.SMTP(peers.Mail)
	}
	if c.OIDCIssuer == "" {
		c.OIDCIssuer, c.OIDCClientID, c.OIDCClientSecret = sandboxURL+"/"+identity.Provider, identity.ClientID, identity.ClientSecret
	}
	group, ctx := errgroup.WithContext(ctx)
	standingIn, stopSandbox := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return runSandbox(standingIn, listener, filepath.Join(c.DataDir, "sandbox"), peers.Mail) })
	group.Go(func() error {
		defer stopSandbox()
		claim := func(store app.Store) error { return d.Claim(ctx, store) }
		return serve(ctx, c.Server, sandboxURL, claim, func(ctx context.Context, a *app.App, store app.Store) error {
			if err := d.Fill(ctx, a, store, peers); err != nil {
				return fmt.Errorf("fill the demo: %w", err)
			}
			fmt.Printf("\nThe Busbar demo is ready.\n\n  Open      %s\n  E-mail    %s\n  Password  %s\n\n  API key   %s\n  Sandbox   %s\n  All this  %s\n\n",
				d.URL, d.Email, d.Password, d.APIKey, d.SandboxURL, d.Path())
			return nil
		})
	})
	return group.Wait()
}
