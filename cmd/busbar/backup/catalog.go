package backup

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// inSchema selects, of pg_class c, what lies where Busbar's tables do and belongs to no extension.
const inSchema = `c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`

// backedUp leaves out River's tables, as the sweeps queue all due work again, and the migrations, which are in the manifest.
const backedUp = inSchema + ` AND c.relname NOT LIKE 'river\_%' AND c.relname <> 'schema_migrations'`

// neutral makes values' text the same on every server, and lifts time limits that were set with requests in mind.
const neutral = `SET LOCAL datestyle = ISO; SET LOCAL intervalstyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
	SET LOCAL client_encoding = UTF8; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`

func listTables(ctx context.Context, tx *postgres.Tx) (tables []Table, err error) {
	err = tx.NewRaw(`
		SELECT relname AS name, ARRAY(
			SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum) AS columns
		FROM pg_class c WHERE relkind = 'r' AND `+backedUp+` ORDER BY 1`).Scan(ctx, &tables)
	return tables, err
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func quoteAll[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = quote(name(item))
	}
	return strings.Join(names, ", ")
}

func tableList(tables []Table) string {
	return quoteAll(tables, func(t Table) string { return t.Name })
}

// copyRows runs one direction of COPY on the table, and returns the number of rows.
func (t Table) copyRows(ctx context.Context, tx *postgres.Tx, run func(conn *pgconn.PgConn, head string) (pgconn.CommandTag, error)) (rows int64, err error) {
	err = tx.WithConn(ctx, func(conn *pgx.Conn) error {
		tag, err := run(conn.PgConn(), "COPY "+quote(t.Name)+" ("+quoteAll(t.Columns, func(c string) string { return c })+")")
		rows = tag.RowsAffected()
		return err
	})
	return rows, err
}
