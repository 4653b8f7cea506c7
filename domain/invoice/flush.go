package invoice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// flush writes the changes, with their events.
func (l *ledger) flush(ctx context.Context) error {
	if suppliers := slices.Collect(maps.Values(l.changedSuppliers)); len(suppliers) > 0 {
		if _, err := l.tx.NewInsert().Model(&suppliers).On("CONFLICT (id) DO UPDATE").Returning("NULL").Exec(ctx); err != nil {
			return fmt.Errorf("store suppliers: %w", err)
		}
		if l.renamed != nil {
			if err := l.renamed(ctx, l.tx, l.tenant, slices.Collect(maps.Keys(l.changedSuppliers))); err != nil {
				return err
			}
		}
		clear(l.changedSuppliers)
	}
	changes := slices.DeleteFunc(l.changes, func(c *change) bool { return c.removed && c.CreatedAt.IsZero() })
	if l.changes, l.changed = nil, map[*Invoice]*change{}; len(changes) == 0 {
		return nil
	}
	var kept []*Invoice
	var shares []Share
	var stored, removed []uuid.UUID
	for _, c := range changes {
		if !c.CreatedAt.IsZero() {
			stored = append(stored, c.ID)
		}
		if c.CreatedAt, c.UpdatedAt = cmp.Or(c.CreatedAt, l.now()), l.now(); c.removed {
			removed = append(removed, c.ID)
		} else {
			c.SearchKey = c.searchKey()
			kept, shares = append(kept, c.Invoice), append(shares, c.Shares...)
		}
	}
	was := map[uuid.UUID]Status{}
	steps := []func() error{
		func() (err error) {
			if len(stored) > 0 {
				was, err = postgres.Pairs[uuid.UUID, Status](ctx, l.tx.NewRaw(`
					WITH shares AS (DELETE FROM invoice_shares WHERE invoice_id = ANY(?0)) SELECT id, status FROM invoices WHERE id = ANY(?0)`, pgdialect.Array(stored)))
			}
			return err
		},
		func() error { return insert(ctx, l.tx.NewInsert().On("CONFLICT (id) DO UPDATE"), kept) },
		func() error { return insert(ctx, l.tx.NewInsert(), shares) },
		func() error { return l.writeFiles(ctx, kept) },
		func() error { return l.delete(ctx, removed) },
		func() error { return l.announce(ctx, changes, was) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("store invoices: %w", err)
		}
	}
	return nil
}

func insert[T any](ctx context.Context, q *bun.InsertQuery, rows []T) (err error) {
	if len(rows) > 0 {
		_, err = q.Model(&rows).Returning("NULL").Exec(ctx)
	}
	return err
}

func (l *ledger) writeFiles(ctx context.Context, invoices []*Invoice) (err error) {
	for _, inv := range invoices {
		for _, a := range inv.arriving {
			if a.stored {
				_, err = l.tx.ExecContext(ctx, "UPDATE files SET owner_id = ? WHERE id = ?", inv.ID, a.ID)
			} else {
				err = file.Put(ctx, l.tx, a.File, a.data)
			}
			if err != nil {
				return err
			}
		}
		inv.arriving = nil
	}
	return nil
}

func (l *ledger) delete(ctx context.Context, ids []uuid.UUID) (err error) {
	if len(ids) > 0 {
		_, err = l.tx.ExecContext(ctx, "WITH f AS (DELETE FROM files WHERE owner_id = ANY(?0)) DELETE FROM invoices WHERE id = ANY(?0)", pgdialect.Array(ids))
	}
	return err
}

func (l *ledger) announce(ctx context.Context, changes []*change, was map[uuid.UUID]Status) error {
	for _, c := range changes {
		var kinds []event.Type[Notice]
		switch before, after := was[c.ID].Booked(), c.Status.Booked() && !c.removed; {
		case !before && after:
			kinds = append(kinds, Created)
		case before && !after:
			kinds = append(kinds, Removed)
		case after && !c.quiet:
			kinds = append(kinds, Changed)
		}
		if c.flagged || c.Status == Conflict && was[c.ID] != Conflict && !c.removed {
			kinds = append(kinds, Flagged)
		}
		for _, kind := range kinds {
			if err := kind.Append(ctx, l.events, l.tx, l.tenant, c.ID, c.notice()); err != nil {
				return err
			}
		}
	}
	return nil
}
