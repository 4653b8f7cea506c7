package invoice

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// change lets fn alter an invoice, and enters it anew. It may then turn out to be a repeat, which the outcome says.
func (s *Service) change(ctx context.Context, t tenant.ID, id uuid.UUID, fn func(*ledger, *Invoice) error) (o Outcome, err error) {
	err = s.inLedger(ctx, t, func(l *ledger) error {
		inv, err := l.get(ctx, id)
		if err == nil {
			err = fn(l, inv)
		}
		if err == nil {
			o, err = l.reenter(ctx, inv)
		}
		return err
	})
	return o, err
}

// reenter refuses a change that would take an invoice out of the books: a person who mistypes a number must not lose one.
func (l *ledger) reenter(ctx context.Context, inv *Invoice) (Outcome, error) {
	was := inv.Status
	if err := l.prepare(ctx, []*Invoice{inv}); err != nil {
		return Outcome{}, err
	}
	o := l.enter(inv)
	if (was == Matched && o.Result != Added) || (was != Unmatched && o.Result == Differs) {
		return o, fault.OnField(fault.Conflict, "number", "%s already has an invoice with this number for this meter", inv.Supplier.Label())
	}
	return o, nil
}

// Correct replaces an invoice's content, completes a draft, or makes a conflict an invoice of its own. Its files stay, and the
// document's attachments are added. The earlier amounts are remembered, so that their source sending them again is a plain repeat.
func (s *Service) Correct(ctx context.Context, t tenant.ID, id uuid.UUID, d Document) (Outcome, error) {
	return s.change(ctx, t, id, func(_ *ledger, inv *Invoice) error { return inv.correct(d) })
}

func (inv *Invoice) correct(d Document) error {
	if err := inv.checkRoom(len(d.Attachments)); err != nil {
		return err
	}
	before, checked := inv.Supplier, inv.Document
	// Warnings about the old figures go, and come back if they still hold.
	checked.Warnings = nil
	checked, _ = checked.Normalized()
	d.Warnings = slices.DeleteFunc(slices.Clone(d.Warnings), func(w string) bool { return slices.Contains(checked.Warnings, w) })
	if err := inv.state(d); err != nil {
		return err
	}
	if inv.Supplier != before {
		inv.SupplierID = uuid.Nil
	}
	return nil
}

// Assign links an invoice to meters that a person chose. With none, its delivery points decide again.
func (s *Service) Assign(ctx context.Context, t tenant.ID, id uuid.UUID, meters []uuid.UUID) (Outcome, error) {
	return s.change(ctx, t, id, func(_ *ledger, inv *Invoice) error {
		if !inv.Status.Booked() {
			return fault.New(fault.Conflict, "a %s cannot be assigned to a meter yet", inv.Status)
		}
		inv.MeterIDs, inv.justChosen = meters[:min(len(meters), MaxPoints)], true
		return nil
	})
}

// UnknownPoint returns the delivery point of an unmatched invoice that names exactly one, or "".
func (inv *Invoice) UnknownPoint() string {
	if inv.Status == Unmatched && len(inv.DeliveryPoints) == 1 {
		return inv.DeliveryPoints[0]
	}
	return ""
}

// AssignAndRemember is Assign. If one meter is chosen, it also gets the invoice's UnknownPoint as an identifier, so that others match by themselves.
func (s *Service) AssignAndRemember(ctx context.Context, t tenant.ID, id uuid.UUID, chosen []uuid.UUID, meters *meter.Service) (Outcome, error) {
	inv, err := s.Get(ctx, t, id)
	if err != nil {
		return Outcome{}, err
	}
	o, err := s.Assign(ctx, t, id, chosen)
	if point := inv.UnknownPoint(); err == nil && point != "" && len(chosen) == 1 {
		err = meters.AddIdentifier(ctx, t, chosen[0], point)
	}
	return o, err
}

// Accept settles a conflict in its favour: its content replaces that of the invoice that it repeats, whose id is returned.
func (s *Service) Accept(ctx context.Context, t tenant.ID, id uuid.UUID) (o Outcome, err error) {
	err = s.inLedger(ctx, t, func(l *ledger) error {
		repeat, err := l.get(ctx, id)
		if err != nil {
			return err
		}
		if repeat.Status != Conflict {
			return fault.New(fault.Conflict, "this invoice repeats no other")
		}
		first := repeat
		if repeat.RepeatOf != uuid.Nil { // otherwise that one was deleted
			if first, err = l.get(ctx, repeat.RepeatOf); err != nil {
				return err
			}
			if len(repeat.MeterIDs) == 0 {
				repeat.MeterIDs = first.MeterIDs
			}
			repeat.DeliveryPoints = append(repeat.DeliveryPoints, first.DeliveryPoints...)
			repeat.gatherPoints()
			first.Document, first.Seen = repeat.Document, append([]statement{repeat.Seen[0]}, first.Seen...)
			l.passFiles(repeat, first)
			l.remove(repeat)
		}
		o, err = l.reenter(ctx, first)
		return err
	})
	return o, err
}

// Delete removes an invoice with its files. For a conflict, that settles it in favour of the invoice that it repeats.
func (s *Service) Delete(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	return s.inLedger(ctx, t, func(l *ledger) error {
		inv, err := l.get(ctx, id)
		if err == nil {
			l.touch(inv).removed = true
		}
		return err
	})
}

// matchWaiting matches the invoices that were waiting for these identifiers.
func (s *Service) matchWaiting(ctx context.Context, tx *postgres.Tx, t tenant.ID, added []meter.NewIdentifiers) error {
	keys, err := meter.KeysOf(ctx, tx, added)
	if err != nil {
		return err
	}
	return s.withLedger(ctx, tx, t, func(l *ledger) error {
		return l.revisit(ctx, func(*Invoice) {}, "waiting IS NOT NULL AND waiting && ?", pgdialect.Array(keys))
	})
}

// MoveMeter moves a meter's invoices to the one that it is being merged into, which must have its identifiers by now.
func (s *Service) MoveMeter(ctx context.Context, tx *postgres.Tx, t tenant.ID, from, into uuid.UUID) error {
	return s.withLedger(ctx, tx, t, func(l *ledger) error {
		_, err := tx.ExecContext(ctx, "UPDATE invoices SET meter_ids = array_replace(meter_ids, ?2, ?3) WHERE tenant_id = ?0 AND status = ?1 AND ?2 = ANY(meter_ids)", t, Conflict, from, into)
		if err != nil {
			return err
		}
		return l.revisit(ctx, func(inv *Invoice) {
			for i, id := range inv.MeterIDs {
				if id == from {
					inv.MeterIDs[i] = into
				}
			}
		}, "id IN (SELECT invoice_id FROM invoice_shares WHERE meter_id = ?)", from)
	})
}

// ReleaseMeter has a meter's invoices wait for another. It is about to be deleted, and must have lost its identifiers by now.
func (s *Service) ReleaseMeter(ctx context.Context, tx *postgres.Tx, t tenant.ID, id uuid.UUID) error {
	return s.MoveMeter(ctx, tx, t, id, uuid.Nil) // a chosen meter that does not exist is dropped
}

// Flag puts a warning on those of the invoices that are in the books, and announces it. They stay there.
func (s *Service) Flag(ctx context.Context, tx *postgres.Tx, t tenant.ID, ids []uuid.UUID, warning string) error {
	return s.withLedger(ctx, tx, t, func(l *ledger) error {
		invoices, err := l.load(ctx, "id = ANY(?) AND status IN (?, ?)", pgdialect.Array(ids), Matched, Unmatched)
		for _, inv := range invoices {
			inv.warn("%s", warning)
			l.touch(inv).flagged = true
		}
		return err
	})
}
