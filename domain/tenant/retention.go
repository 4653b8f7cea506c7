package tenant

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
)

// DefaultRetentionDays holds for a tenant that has chosen no other.
const DefaultRetentionDays = 90

const maxRetentionDays = 3650

// Retention names a table that says for how many days each tenant keeps one kind of record.
type Retention string

// Days returns a tenant's.
func (r Retention) Days(ctx context.Context, db bun.IDB, t ID) (days int, err error) {
	err = db.NewRaw("SELECT coalesce((SELECT days FROM ? WHERE tenant_id = ?), ?)", bun.Ident(r), t, DefaultRetentionDays).Scan(ctx, &days)
	return days, err
}

// Set changes it.
func (r Retention) Set(ctx context.Context, db bun.IDB, t ID, days int) error {
	if days < 1 || days > maxRetentionDays {
		return fault.OnField(fault.Invalid, "days", "days must be a whole number from 1 to %d", maxRetentionDays)
	}
	_, err := db.ExecContext(ctx, "INSERT INTO ? VALUES (?, ?) ON CONFLICT (tenant_id) DO UPDATE SET days = excluded.days", bun.Ident(r), t, days)
	return err
}
