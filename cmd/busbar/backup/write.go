package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/klauspost/compress/zip"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// ErrNoBusbar refuses to back up a database that Busbar has never used.
var ErrNoBusbar = errors.New("this database holds no Busbar; give the --data-dir or --database-url that serve or demo uses")

// Write streams one snapshot of db to w. It changes nothing, and holds up no work but a migration.
func Write(ctx context.Context, db *postgres.DB, w io.Writer) (Manifest, error) {
	m, archive := Manifest{Format: format}, zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: m.TakenAt})
	}
	err := db.InTx(ctx, func(tx *postgres.Tx) error {
		if err := m.pin(ctx, db, tx); err != nil {
			return err
		}
		if err := m.describe(ctx, tx); err != nil {
			return err
		}
		for i, t := range m.Tables {
			entry, err := create(t.entry())
			if err != nil {
				return err
			}
			m.Tables[i].Rows, err = t.copyRows(ctx, tx, func(conn *pgconn.PgConn, head string) (pgconn.CommandTag, error) {
				return conn.CopyTo(ctx, entry, head+" TO STDOUT")
			})
			if err != nil {
				return fmt.Errorf("back up table %s: %w", t.Name, err)
			}
		}
		return nil
	})
	if err != nil {
		return m, err
	}
	entry, err := create(manifestName)
	if err != nil {
		return m, err
	}
	return m, errors.Join(json.NewEncoder(entry).Encode(m), archive.Close())
}

// pin takes the snapshot, and keeps its tables from being altered.
func (m *Manifest) pin(ctx context.Context, db *postgres.DB, tx *postgres.Tx) (err error) {
	if _, err := tx.ExecContext(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; "+neutral); err != nil {
		return err
	}
	var used bool
	if err := tx.NewRaw("SELECT now(), to_regclass('installation') IS NOT NULL").Scan(ctx, &m.TakenAt, &used); err != nil {
		return err
	} else if !used {
		return ErrNoBusbar
	}
	if m.Tables, err = listTables(ctx, tx); err != nil {
		return err
	}
	if err := tx.ExecScript(ctx, "LOCK "+tableList(m.Tables)+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	if m.Migrations, err = postgres.Migrations(ctx, tx); err != nil {
		return err
	}
	// A table that was rewritten between the snapshot and the lock would look empty.
	latest, err := postgres.Migrations(ctx, db)
	if err == nil && len(latest) != len(m.Migrations) {
		return errors.New("the schema is being migrated: try again once that is over")
	}
	return err
}

// describe notes what is not in the tables. Sequences are read after the snapshot, so none is behind its rows.
func (m *Manifest) describe(ctx context.Context, tx *postgres.Tx) error {
	err := tx.NewRaw("SELECT relname AS name FROM pg_class c WHERE relkind = 'S' AND "+backedUp+" ORDER BY 1").Scan(ctx, &m.Sequences)
	if err != nil {
		return err
	}
	for i, s := range m.Sequences {
		if err := tx.NewRaw("SELECT last_value, is_called FROM ?", bun.Safe(quote(s.Name))).Scan(ctx, &m.Sequences[i]); err != nil {
			return fmt.Errorf("read sequence %s: %w", s.Name, err)
		}
	}
	if err := tx.NewRaw("SELECT coalesce((SELECT id::text FROM installation), '')").Scan(ctx, &m.Installation); err != nil {
		return err
	}
	if m.KeyCheck, err = connection.ReadKeyCheck(ctx, tx); err != nil {
		return err
	}
	m.BucketFiles, err = postgres.Pairs[string, int](ctx, tx.NewRaw("SELECT bucket, count(*) FROM files WHERE bucket <> '' AND discard_at IS NULL GROUP BY 1"))
	return err
}
