package app

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/busbar-energy/busbar/internal/config"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/postgres/local"
	"github.com/busbar-energy/busbar/migrations"
)

// Store is an open database.
type Store struct {
	DB  *postgres.DB
	URL string
}

// WithStore is WithDatabase, but migrates first.
func WithStore(ctx context.Context, settings config.Storage, log *slog.Logger, fn func(Store) error) error {
	return WithDatabase(ctx, settings, log, func(store Store) error {
		if err := store.DB.Migrate(ctx, migrations.Files); err != nil {
			return err
		}
		return fn(store)
	})
}

// WithDatabase runs fn on the database that the settings name, or else on Busbar's own.
func WithDatabase(ctx context.Context, settings config.Storage, log *slog.Logger, fn func(Store) error) (err error) {
	url := settings.DatabaseURL
	if url == "" {
		server, startErr := local.Start(ctx, local.Options{Dir: settings.DataDir, Mirror: settings.PostgresMirror, Log: log})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		keeping, stop := context.WithCancel(ctx)
		var keeper sync.WaitGroup
		keeper.Go(func() { server.Keep(keeping) })
		defer keeper.Wait()
		defer stop()
		url = server.URL
	}
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	return fn(Store{db, url})
}
