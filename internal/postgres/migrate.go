package postgres

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/uptrace/bun"
)

const migrationTable = "CREATE TABLE IF NOT EXISTS schema_migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"

// Migrate brings River's tables and ours up to date. It applies each *.up.sql
// of files once, in name order, each in a transaction. Processes that start
// together take turns. A schema from a newer binary is refused.
func (db *DB) Migrate(ctx context.Context, files fs.FS) error {
	return db.InTx(ctx, func(lock *Tx) error {
		if err := lock.LockMigrations(ctx); err != nil {
			return err
		}
		if err := db.migrateOwn(ctx, files); err != nil {
			return err
		}
		migrator, err := rivermigrate.New(riverpgxv5.New(db.Pool), nil)
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		if err != nil {
			return fmt.Errorf("migrate the job tables: %w", err)
		}
		return nil
	})
}

func (db *DB) migrateOwn(ctx context.Context, files fs.FS) error {
	names, err := fs.Glob(files, "*.up.sql")
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, migrationTable); err != nil {
		return fmt.Errorf("create the migration table: %w", err)
	}
	applied, err := Migrations(ctx, db)
	if err != nil {
		return err
	}
	for _, name := range applied {
		if !slices.Contains(names, name) {
			return fmt.Errorf("the database has migration %s, which this Busbar does not know: run a newer Busbar", name)
		}
	}
	for _, name := range names {
		if slices.Contains(applied, name) {
			continue
		}
		if err := db.InTx(ctx, func(tx *Tx) error { return tx.ApplyMigrations(ctx, files, name) }); err != nil {
			return err
		}
	}
	return nil
}

// Migrations returns the names of those that have been applied, in order.
func Migrations(ctx context.Context, db bun.IDB) (names []string, err error) {
	if err := db.NewRaw("SELECT name FROM schema_migrations").Scan(ctx, &names); err != nil {
		return nil, fmt.Errorf("read the migration table: %w", err)
	}
	slices.Sort(names)
	return names, nil
}

// LockMigrations keeps others from migrating until the transaction ends, so a killed process cannot leave the lock behind.
func (tx *Tx) LockMigrations(ctx context.Context) error {
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('busbar.migrate'))"); err != nil {
		return fmt.Errorf("take the migration lock: %w", err)
	}
	return nil
}

// ApplyMigrations runs and records the named files. The caller holds the lock.
func (tx *Tx) ApplyMigrations(ctx context.Context, files fs.FS, names ...string) error {
	for _, name := range names {
		script, err := fs.ReadFile(files, name)
		if err == nil {
			err = tx.ExecScript(ctx, string(script))
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, migrationTable+"; INSERT INTO schema_migrations (name) VALUES (?)", name)
		}
		if err != nil {
			return fmt.Errorf("apply migration %s: %w", name, err)
		}
	}
	return nil
}

// ExecScript runs statements as they are written: past bun, which would expand "?".
func (tx *Tx) ExecScript(ctx context.Context, script string) error {
	_, err := tx.Tx.Tx.ExecContext(ctx, script)
	return err
}
