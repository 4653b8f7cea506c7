package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/bucket"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/heap"
)

type serveCommand struct {
	config.Server
	SandboxURL string `placeholder:"URL" help:"Point every built-in provider at this sandbox. Never use it on a database with real connections."`
}

func (c *serveCommand) Validate() error {
	return errors.Join(c.Server.Validate(), config.CheckOrigin("--sandbox-url", c.SandboxURL))
}

func (c *serveCommand) Run(ctx context.Context) error {
	if err := c.UseDefaultDir("busbar"); err != nil {
		return err
	}
	return serve(ctx, c.Server, c.SandboxURL, nil, func(ctx context.Context, a *app.App, _ app.Store) error {
		token, err := a.Tenants.NewSetupToken(ctx)
		if token != "" {
			fmt.Printf("Set Busbar up with this one-time link:\n\n  %s/setup/%s\n\n", a.PublicURL, token)
		}
		return err
	})
}

// serve runs the product until ctx ends. It calls check, if given, before anything runs, and started once it answers.
func serve(ctx context.Context, settings config.Server, sandboxURL string, check func(app.Store) error, started func(context.Context, *app.App, app.Store) error) error {
	log := settings.Logger(os.Stderr)
	listener, address, err := listen(ctx, settings.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // closed already, unless the start failed
	options := app.Options{
		PublicURL: strings.TrimSuffix(cmp.Or(settings.PublicURL, address), "/"), LocalURL: address,
		SharedSources: settings.CzechPrices, AllowAddress: settings.AllowAddress, PermissionTimeout: settings.PermissionTimeout,
		PushBacklog: settings.PushBacklog, Role: settings.Role, TrustedProxies: settings.TrustedProxy, SMTP: settings.SMTP, Log: log, Now: time.Now,
	}
	if settings.MetricsListen != "" {
		if options.MetricsListener, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.MetricsListen); err != nil {
			return fmt.Errorf("%w; choose another address with --metrics-listen", err)
		}
		defer func() { _ = options.MetricsListener.Close() }() // likewise
	}
	options.Access = settings.Access
	if sandboxURL != "" {
		if options.SandboxURL, err = url.Parse(sandboxURL); err != nil {
			return err
		}
	}
	if sandboxURL != "" && settings.BucketCredentials != "" {
		return errors.New("beside a sandbox nothing may reach Google: drop --bucket-credentials, or give an emulator as --bucket-endpoint in their place")
	}
	if options.Bucket = settings.Bucket; settings.ReachesBuckets() {
		if options.Buckets, err = bucket.New(ctx, settings.BucketCredentials, settings.BucketEndpoint); err != nil {
			return err
		}
	}
	if options.Key, err = loadKey(settings.EncryptionKey, keyPath(settings.DataDir)); err != nil {
		return err
	}
	return app.WithStore(ctx, settings.Storage, log, func(store app.Store) error {
		if check != nil {
			if err := check(store); err != nil {
				return err
			}
		}
		options.DB = store.DB
		a, err := app.New(ctx, options)
		if errors.Is(err, connection.ErrWrongKey) && settings.DatabaseURL != "" {
			return fmt.Errorf("%w. All processes on one database need the key of the first: its BUSBAR_ENCRYPTION_KEY, or the text of its encryption.key", err)
		} else if err != nil {
			return err
		}
		log.InfoContext(ctx, "Busbar is running", "url", a.PublicURL, "listen", listener.Addr(), "role", settings.Role, "data", settings.DataDir)
		defer log.InfoContext(ctx, "Busbar has stopped")
		group, running := errgroup.WithContext(ctx)
		go heap.Pace(running)
		group.Go(func() error { return a.Run(running, listener) })
		group.Go(func() error {
			if err := started(running, a, store); ctx.Err() == nil {
				return err
			}
			return nil // it was interrupted
		})
		return group.Wait()
	})
}

// listen also returns the URL under which this machine reaches the listener.
func listen(ctx context.Context, address string) (net.Listener, string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(address) // Listen has accepted it
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return listener, "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)), nil
}
