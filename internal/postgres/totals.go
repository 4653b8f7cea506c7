package postgres

import (
	"context"
	"fmt"
)

// FoldTotals adds up the changes behind the view "totals". That keeps the view quick, and alters nothing that it shows.
func (db *DB) FoldTotals(ctx context.Context) error {
	_, err := db.ExecContext(ctx, `
		WITH moved AS (DELETE FROM total_changes WHERE (SELECT pg_try_advisory_xact_lock(hashtext('busbar.totals'))) RETURNING *)
		INSERT INTO kept_totals AS kept SELECT name, tenant_id, key, sum(count), sum(amount) FROM moved GROUP BY 1, 2, 3
		ON CONFLICT (name, tenant_id, key) DO UPDATE SET count = kept.count + excluded.count, amount = kept.amount + excluded.amount`)
	if err != nil {
		return fmt.Errorf("fold totals: %w", err)
	}
	return nil
}
