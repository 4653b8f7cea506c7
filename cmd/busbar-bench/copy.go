package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// copier multiplies real rows, on one connection. Its statements may call copy_id(kind, n), the id of the nth copy
// of a kind of record. Those ids rise with n, and are older than any that Busbar makes.
type copier struct {
	ctx  context.Context //nolint:containedctx // it lives for one fill
	conn *pgx.Conn
	err  error // the first; nothing is run after it
}

// withCopier runs fn without checking foreign keys, which would take most of the time, and then vacuums.
func withCopier(ctx context.Context, db *postgres.DB, fn func(*copier)) error {
	lent, err := db.Pool.Acquire(ctx)
	if err != nil {
		return err
	}
	c := &copier{ctx: ctx, conn: lent.Hijack()}
	defer func() { _ = c.conn.Close(ctx) }()
	c.exec(`SET session_replication_role = replica; SET maintenance_work_mem = '1GB'; SET work_mem = '256MB'; SET max_parallel_maintenance_workers = 0;
		CREATE FUNCTION copy_id(kind text, n bigint) RETURNS uuid LANGUAGE sql IMMUTABLE
		RETURN encode(int8send((1577836800000 + n) << 16 | 28672) || '\x80000000'::bytea || int4send(hashtext(kind)), 'hex')::uuid`)
	triggers := c.column("SELECT format('ALTER TABLE %s ENABLE @ TRIGGER %I', tgrelid::regclass, tgname) FROM pg_trigger WHERE NOT tgisinternal")
	c.exec(strings.ReplaceAll(strings.Join(triggers, ";"), "@", "ALWAYS"))
	fn(c)
	c.exec(strings.ReplaceAll(strings.Join(triggers, ";"), "@", ""))
	c.exec("DROP FUNCTION copy_id")
	c.exec("VACUUM (ANALYZE, INDEX_CLEANUP OFF)")
	c.exec("CHECKPOINT")
	return c.err
}

func (c *copier) exec(statement string) {
	if c.err != nil {
		return
	}
	if _, err := c.conn.Exec(c.ctx, statement); err != nil {
		c.err = fmt.Errorf("%s: %w", statement, err)
	}
}

func (c *copier) column(query string, args ...any) (values []string) {
	if c.err == nil {
		rows, _ := c.conn.Query(c.ctx, query, args...) // the rows hold the error
		values, c.err = pgx.CollectRows(rows, pgx.RowTo[string])
	}
	return values
}

// samples keeps a query's rows as a numbered table, and returns a FROM clause that has so many rows: n counts
// them from 0, and s goes round the samples.
func (c *copier) samples(name, query string, rows int) string {
	c.exec(fmt.Sprintf("CREATE TEMP TABLE %s AS SELECT row_number() OVER (ORDER BY q::text) - 1 AS k, * FROM (%s) AS q; ANALYZE %[1]s", name, query))
	count := c.column("SELECT count(*)::text FROM " + name + " HAVING count(*) > 0")
	if len(count) == 0 {
		c.err = cmp.Or(c.err, fmt.Errorf("there are no %s to copy", name))
		return ""
	}
	return fmt.Sprintf("(SELECT generate_series(0, %d::bigint) AS n) AS numbers JOIN %s s ON s.k = n %% %s", rows-1, name, count[0])
}

// set gives columns an expression in place of the sample's value.
type set map[string]string

// copy adds a row to a table for each of a FROM clause. A column that is not set has its value in s. Indexes that no constraint needs are built afterwards.
func (c *copier) copy(table, from string, changed set) {
	names := c.column("SELECT attname::text FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum", table)
	values := make([]string, len(names))
	for i, name := range names {
		names[i] = pgx.Identifier{name}.Sanitize()
		values[i] = cmp.Or(changed[name], "s."+names[i])
	}
	const loose = " FROM pg_index WHERE indrelid = $1::regclass AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)"
	indexes := c.column("SELECT pg_get_indexdef(indexrelid)"+loose, table)
	c.exec(strings.Join(c.column("SELECT 'DROP INDEX ' || indexrelid::regclass"+loose, table), ";"))
	c.exec(fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", table, strings.Join(names, ", "), strings.Join(values, ", "), from))
	c.exec(strings.Join(indexes, ";"))
}
