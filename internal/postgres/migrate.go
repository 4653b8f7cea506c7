package postgres

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"
)

// Migrate brings River's tables and ours up to date. It applies each *.up.sql
// of files once, in name order, each in a transaction. Processes that start
// together take turns. A schema from a newer binary is refused.
func (db *DB) Migrate(ctx context.Context, files fs.FS) error {
	// The lock lives as long as this transaction, so a killed process cannot leave it behind.
	return db.InTx(ctx, func(lock *Tx) error {
		if _, err := lock.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('busbar.migrate'))"); err != nil {
			return fmt.Errorf("take the migration lock: %w", err)
		}
		if err := db.migrateOwn(ctx, files); err != nil {
			return err
		}
		migrator, err := rivermigrate.New(riverdatabasesql.New(db.DB.DB), nil)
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
	_, err = db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS schema_migrations (
		name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())`)
	if err != nil {
		return fmt.Errorf("create the migration table: %w", err)
	}
	var applied []string
	if err := db.NewRaw("SELECT name FROM schema_migrations").Scan(ctx, &applied); err != nil {
		return fmt.Errorf("read the migration table: %w", err)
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
		if err := db.apply(ctx, files, name); err != nil {
			return fmt.Errorf("apply migration %s: %w", name, err)
		}
	}
	return nil
}

func (db *DB) apply(ctx context.Context, files fs.FS, name string) error {
	script, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	return db.InTx(ctx, func(tx *Tx) error {
		if _, err := tx.Tx.Tx.ExecContext(ctx, string(script)); err != nil { // past bun, which would expand "?"
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO schema_migrations (name) VALUES (?)", name)
		return err
	})
}
