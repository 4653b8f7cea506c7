package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// entry is an invoice, and how it stands to its neighbours.
type entry struct {
	*invoice.Invoice
	twin        *entry // the earlier one that it repeats
	cancelledBy *entry
	kinds       []cost.Kind          // once mainKinds has found them
	cancels     bool                 // of a credit note
	follows     map[uuid.UUID]sequel // by meter
	touched     map[uuid.UUID]bool   // by meter: the next invoice begins on its last day
	credits     []uuid.UUID          // the credit notes that could bear on it
}

// billed is an entry's share of one meter.
type billed struct {
	*entry
	share invoice.Share
}

// sequel is how a share follows the one before it.
type sequel struct {
	before billed
	twice  int    // the days that both bill; negative for a gap
	credit *entry // the credit note for those days
}

// account is what one supplier bills for one meter.
type account struct{ supplier, meter uuid.UUID }

func dated(share invoice.Share) bool {
	return share.PeriodStart != "" && share.PeriodEnd >= share.PeriodStart
}

// worth values some days at a share's daily mean.
func worth(share invoice.Share, days int) decimal.Decimal {
	return share.Gross.Decimal().Mul(decimal.NewFromInt(int64(days))).Div(decimal.NewFromInt(int64(daysFrom(share.PeriodStart, share.PeriodEnd))))
}

// book returns the entries of some invoices, set against all others for the same meters, or of their suppliers for the same delivery points.
func (s *Service) book(ctx context.Context, t tenant.ID, invoices []*invoice.Invoice) (map[uuid.UUID]*entry, error) {
	var ids, suppliers, meters []uuid.UUID
	var totals, points []string // of those without a meter
	entries := map[uuid.UUID]*entry{}
	for _, inv := range invoices {
		if !inv.Status.Booked() {
			continue
		}
		entries[inv.ID], ids, suppliers = &entry{Invoice: inv}, append(ids, inv.ID), append(suppliers, inv.SupplierID)
		for _, share := range inv.Shares {
			meters = append(meters, share.MeterID)
		}
		if len(inv.Shares) == 0 {
			totals, points = append(totals, inv.Gross.Decimal().Abs().String()), append(points, cmp.Or(inv.DeliveryPoints...))
		}
	}
	var others []*invoice.Invoice
	err := s.DB.NewRaw(`
		SELECT id, supplier_id, status, number, number_key, kind, credit_note, issued_on, period_start, period_end, currency, gross, delivery_points, lines
		FROM invoices WHERE status IN (?1, ?2) AND id <> ALL(?3) AND id = ANY(ARRAY(
			SELECT invoice_id FROM invoice_shares WHERE meter_id = ANY(?5) UNION
			SELECT id FROM invoices WHERE tenant_id = ?0 AND supplier_id = ANY(?4) AND abs(gross) = ANY(?6::numeric[]) AND coalesce(delivery_points[1], '') = ANY(?7)))`,
		t, invoice.Matched, invoice.Unmatched, pgdialect.Array(ids), pgdialect.Array(suppliers), pgdialect.Array(meters), pgdialect.Array(totals), pgdialect.Array(points)).Scan(ctx, &others)
	otherIDs := make([]uuid.UUID, len(others))
	for i, inv := range others {
		entries[inv.ID], otherIDs[i] = &entry{Invoice: inv}, inv.ID
	}
	var shares []invoice.Share
	if err = cmp.Or(err, s.DB.NewSelect().Model(&shares).Where("invoice_id = ANY(?)", pgdialect.Array(otherIDs)).Order("meter_id").Scan(ctx)); err != nil {
		return nil, fmt.Errorf("load invoices' neighbours: %w", err)
	}
	for _, share := range shares {
		entries[share.InvoiceID].Shares = append(entries[share.InvoiceID].Shares, share)
	}
	relate(slices.SortedFunc(maps.Values(entries), func(a, b *entry) int { return slices.Compare(a.ID[:], b.ID[:]) }))
	return entries, nil
}

// relate takes entries in the order of their arrival.
func relate(entries []*entry) {
	alike, accounts := map[string][]*entry{}, map[account][]billed{}
	for _, e := range entries {
		if key := e.subject(); !e.Gross.Decimal().IsZero() {
			alike[key] = append(alike[key], e)
		}
		for _, share := range e.Shares {
			key := account{e.SupplierID, share.MeterID}
			accounts[key] = append(accounts[key], billed{e, share})
		}
	}
	for _, group := range alike {
		cancel(group)
	}
	byMeter := map[uuid.UUID][]billed{}
	for key, shares := range accounts {
		chain(shares)
		byMeter[key.meter] = append(byMeter[key.meter], slices.DeleteFunc(shares, func(b billed) bool { return !b.billsDays() })...)
	}
	for _, shares := range byMeter {
		handOver(shares)
	}
}

// subject is equal for invoices and credit notes of one supplier, kind, total and currency, about the same meters.
func (e *entry) subject() string {
	key := []string{e.SupplierID.String(), string(e.Kind), e.Gross.Decimal().Abs().String(), e.Currency}
	for _, share := range e.Shares {
		key = append(key, share.MeterID.String())
	}
	if e.Status != invoice.Matched {
		key = append(key, e.DeliveryPoints...)
	}
	return fmt.Sprintf("%q", key)
}

// period spells all the periods that it states, and is empty if there is none.
func (e *entry) period() string {
	text := string(e.PeriodStart + e.PeriodEnd)
	for _, share := range e.Shares {
		text += string(share.PeriodStart + share.PeriodEnd)
	}
	return text
}

// cancel lets each credit note among entries of one subject cancel one invoice, a duplicate for choice, and finds the duplicates that are left.
func cancel(group []*entry) {
	notes := slices.DeleteFunc(slices.Clone(group), func(e *entry) bool { return !e.CreditNote })
	slices.SortStableFunc(notes, func(a, b *entry) int { return cmp.Compare(b.period(), a.period()) }) // those without a period take what is left
	findTwins(group)
	var ids []uuid.UUID
	for _, note := range notes {
		var chosen *entry
		period := note.period()
		claim := func(e *entry) int { // one of the note's own date may well be the correction that came with it
			return map[bool]int{true: 2}[e.twin != nil] + map[bool]int{true: 1}[e.IssuedOn < note.IssuedOn]
		}
		for _, e := range group {
			matches := !e.CreditNote && e.cancelledBy == nil && e.IssuedOn <= note.IssuedOn && (period == "" || period == e.period())
			if matches && (chosen == nil || claim(e) >= claim(chosen)) {
				chosen = e
			}
		}
		if ids = append(ids, note.ID); chosen != nil {
			chosen.cancelledBy, note.cancels = note, true
		}
	}
	for _, e := range group {
		e.credits = slices.Clip(ids)
	}
	findTwins(group)
}

// findTwins goes by the period, or without one by the date. A credit note that cancels an invoice repeats none.
func findTwins(group []*entry) {
	type key struct {
		when   string
		credit bool
	}
	first := map[key]*entry{}
	for _, e := range group {
		k := key{cmp.Or(e.period(), string(e.IssuedOn)), e.CreditNote}
		switch e.twin = nil; {
		case e.cancelledBy != nil:
		case first[k] == nil:
			first[k] = e
		case !e.cancels && first[k].NumberKey != e.NumberKey:
			e.twin = first[k]
		}
	}
}

// chain finds what each share of one account follows. Cancelled invoices and duplicates bill no days.
func chain(shares []billed) {
	var ids []uuid.UUID
	spare := map[[2]calendar.Date][]billed{} // the credit notes that cancel no whole invoice, by their period
	for _, b := range shares {
		if !b.CreditNote {
			continue
		}
		if ids = append(ids, b.ID); !b.cancels && b.twin == nil && b.Kind == invoice.Regular {
			days := [2]calendar.Date{b.share.PeriodStart, b.share.PeriodEnd}
			spare[days] = append(spare[days], b)
		}
	}
	slices.SortStableFunc(shares, func(a, b billed) int { return cmp.Compare(a.share.PeriodStart, b.share.PeriodStart) })
	latest := map[cost.Kind]billed{} // a supplier may bill energy and the grid apart
	for _, b := range shares {
		if b.credits = append(b.credits, ids...); !b.billsDays() {
			continue
		}
		kinds := b.mainKinds()
		if len(kinds) == 0 {
			kinds = cost.Kinds
		}
		var before billed
		for _, k := range kinds {
			if latest[k].share.PeriodEnd > before.share.PeriodEnd {
				before = latest[k]
			}
			if b.share.PeriodEnd > latest[k].share.PeriodEnd {
				latest[k] = b
			}
		}
		if before.entry == nil {
			continue
		}
		days := [2]calendar.Date{b.share.PeriodStart, min(before.share.PeriodEnd, b.share.PeriodEnd)}
		next := sequel{before: before, twice: daysFrom(days[0], days[1])}
		half := worth(b.share, next.twice).Div(decimal.NewFromInt(2)) // the daily mean is only an estimate
		if i := slices.IndexFunc(spare[days], func(c billed) bool {
			return c.Currency == b.Currency && c.share.Gross.Decimal().Abs().GreaterThanOrEqual(half)
		}); i >= 0 {
			next.credit = spare[days][i].entry
			spare[days] = slices.Delete(spare[days], i, i+1)
		}
		b.follow(next)
	}
}

func (b billed) billsDays() bool {
	return b.Kind == invoice.Regular && !b.CreditNote && b.twin == nil && b.cancelledBy == nil && dated(b.share)
}

// mainKinds returns, in order, the kinds that its lines name. Tax counts only alone, as any invoice may bill some.
func (e *entry) mainKinds() []cost.Kind {
	if e.kinds == nil {
		if e.kinds = inOrder(kindsOf(e.Lines)); len(e.kinds) > 1 {
			e.kinds = slices.DeleteFunc(e.kinds, func(k cost.Kind) bool { return k == cost.Tax })
		}
	}
	return e.kinds
}

func (b billed) follow(next sequel) {
	if b.follows == nil {
		b.follows = map[uuid.UUID]sequel{}
	}
	if next.before.touched == nil {
		next.before.touched = map[uuid.UUID]bool{}
	}
	b.follows[b.share.MeterID], next.before.touched[b.share.MeterID] = next, next.before.touched[b.share.MeterID] || next.twice == 1
}

// handOver lets a supplier's first share of a meter, or its first after a gap, follow the last one of another
// supplier whose lines name the same kinds and who then stops.
func handOver(shares []billed) {
	slices.SortFunc(shares, func(a, b billed) int {
		return cmp.Or(cmp.Compare(a.share.PeriodStart, b.share.PeriodStart), slices.Compare(a.ID[:], b.ID[:]))
	})
	for _, b := range shares {
		own, found := b.follows[b.share.MeterID]
		if (found && own.twice >= 0) || len(b.mainKinds()) == 0 {
			continue
		}
		var last billed
		for _, other := range shares {
			if other.SupplierID != b.SupplierID && other.share.PeriodStart <= b.share.PeriodEnd && slices.Equal(other.mainKinds(), b.mainKinds()) {
				last = other
			}
		}
		if last.entry != nil && last.share.PeriodStart < b.share.PeriodStart && last.share.PeriodEnd > own.before.share.PeriodEnd {
			b.follow(sequel{before: last, twice: daysFrom(b.share.PeriodStart, min(last.share.PeriodEnd, b.share.PeriodEnd))})
		}
	}
}
