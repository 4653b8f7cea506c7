package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// ErrNotEmpty refuses to restore over anything.
var ErrNotEmpty = errors.New("the database is not empty; restore into a new database or a new --data-dir, before Busbar first starts on it")

// CheckSchema refuses a backup whose migrations are not all among these.
func (m Manifest) CheckSchema(migrations fs.FS) error {
	for _, name := range m.Migrations {
		if _, err := fs.Stat(migrations, name); err != nil {
			return fmt.Errorf("the backup has migration %s, which this Busbar does not know: run a newer Busbar", name)
		}
	}
	return nil
}

// Restore fills an empty database in one transaction, at the backup's schema, and then migrates it.
// A newKey takes the place of a lost one. It returns the backup's tables that are not Busbar's, which it leaves out.
func (a *Archive) Restore(ctx context.Context, db *postgres.DB, migrations fs.FS, newKey *secret.Key) (foreign []string, err error) {
	if err := a.CheckSchema(migrations); err != nil {
		return nil, err
	}
	err = db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		if err := a.createSchema(ctx, tx, migrations); err != nil {
			return err
		}
		if foreign, err = a.fill(ctx, tx); err != nil || newKey == nil {
			return err
		}
		return connection.ReplaceLostKey(ctx, tx, newKey)
	})
	if err != nil {
		return nil, fmt.Errorf("nothing was restored: %w", err)
	}
	if err := db.Migrate(ctx, migrations); err != nil {
		return nil, fmt.Errorf("the backup is restored whole, but its schema is not up to date; the next start tries again: %w", err)
	}
	return foreign, nil
}

func (a *Archive) createSchema(ctx context.Context, tx *postgres.Tx, migrations fs.FS) error {
	if err := errors.Join(tx.ExecScript(ctx, neutral), tx.LockMigrations(ctx)); err != nil {
		return err
	}
	if taken, err := tx.NewSelect().TableExpr("pg_class c").Where("relkind = 'r' AND " + inSchema).Exists(ctx); err != nil {
		return err
	} else if taken {
		return ErrNotEmpty
	}
	return tx.ApplyMigrations(ctx, migrations, a.Migrations...)
}

// fill replaces the rows that the migrations made with the backup's.
func (a *Archive) fill(ctx context.Context, tx *postgres.Tx) (foreign []string, err error) {
	own, err := listTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, t := range own {
		if !has(a.Tables, t.Name) {
			return nil, fmt.Errorf("the backup lacks table %s", t.Name)
		}
	}
	rebuild, err := strip(ctx, tx)
	if err != nil {
		return nil, err
	}
	if err := tx.ExecScript(ctx, "TRUNCATE "+tableList(own)); err != nil {
		return nil, err
	}
	for _, t := range a.Tables {
		if !has(own, t.Name) {
			foreign = append(foreign, t.Name)
		} else if err := a.load(ctx, tx, t); err != nil {
			return nil, fmt.Errorf("restore table %s: %w", t.Name, err)
		}
	}
	for _, s := range a.Sequences { // a foreign one is NULL, which setval passes over
		if _, err := tx.ExecContext(ctx, "SELECT setval(to_regclass(?), ?, ?)", quote(s.Name), s.LastValue, s.IsCalled); err != nil {
			return nil, fmt.Errorf("restore sequence %s: %w", s.Name, err)
		}
	}
	if err := tx.ExecScript(ctx, rebuild+"; ANALYZE "+tableList(own)); err != nil {
		return nil, fmt.Errorf("build the indexes and check the references: %w", err)
	}
	return foreign, nil
}

func has(tables []Table, name string) bool {
	return slices.ContainsFunc(tables, func(t Table) bool { return t.Name == name })
}

func (a *Archive) load(ctx context.Context, tx *postgres.Tx, t Table) error {
	return a.read(t.entry(), func(r io.Reader) error {
		rows, err := t.copyRows(ctx, tx, func(conn *pgconn.PgConn, head string) (pgconn.CommandTag, error) {
			return conn.CopyFrom(ctx, r, head+" FROM STDIN")
		})
		if err == nil && rows != t.Rows {
			return fmt.Errorf("it has %d rows instead of %d", rows, t.Rows)
		}
		return err
	})
}

// strip takes foreign keys, triggers and plain indexes off the tables, so that rows load quickly and in any order.
// It returns the script that puts them back. All of this needs no more rights than the tables' owner has.
func strip(ctx context.Context, tx *postgres.Tx) (rebuild string, err error) {
	var remove string
	err = tx.NewRaw(`
		WITH own AS (SELECT oid::regclass AS tab FROM pg_class c WHERE relkind = 'r' AND `+backedUp+`),
		steps (stage, remove, rebuild) AS (
			SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', tab, conname), format('ALTER TABLE %s ADD CONSTRAINT %I %s', tab, conname, pg_get_constraintdef(oid))
			FROM own JOIN pg_constraint ON conrelid = tab WHERE contype = 'f'
			UNION ALL SELECT 2, format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
			FROM own JOIN pg_index ON indrelid = tab WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
			UNION ALL SELECT 3, format('ALTER TABLE %s DISABLE TRIGGER USER', tab), format('ALTER TABLE %s ENABLE TRIGGER USER', tab) FROM own)
		SELECT string_agg(remove, '; ' ORDER BY stage), string_agg(rebuild, '; ' ORDER BY stage DESC) FROM steps`).Scan(ctx, &remove, &rebuild)
	if err != nil {
		return "", err
	}
	return rebuild, tx.ExecScript(ctx, remove)
}
