package invoice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// ledger is one transaction's hold on a tenant's invoices. It loads what a batch needs in a few
// queries, lets the rules work in memory, and writes what they changed in a few more.
type ledger struct {
	*Service
	tx     *postgres.Tx
	tenant tenant.ID

	suppliers map[string][]*Supplier // by key
	meters    map[string]uuid.UUID   // by key
	books     map[bookKey][]*Invoice

	changedSuppliers map[uuid.UUID]*Supplier
	changes          []*change
	changed          map[*Invoice]*change
}

type bookKey struct {
	supplier uuid.UUID
	number   string
}

func (inv *Invoice) key() bookKey { return bookKey{inv.SupplierID, inv.NumberKey} }

type change struct {
	*Invoice
	removed, quiet, flagged bool
}

func (s *Service) inLedger(ctx context.Context, t tenant.ID, fn func(*ledger) error) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error { return s.withLedger(ctx, tx, t, fn) })
}

// withLedger takes the tenant's one lock, so that no two paths can both find an invoice or a supplier missing.
func (s *Service) withLedger(ctx context.Context, tx *postgres.Tx, t tenant.ID, fn func(*ledger) error) error {
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended('busbar.invoices ' || ?, 0))", t); err != nil {
		return err
	}
	l := &ledger{Service: s, tx: tx, tenant: t, changedSuppliers: map[uuid.UUID]*Supplier{}, changed: map[*Invoice]*change{}, books: map[bookKey][]*Invoice{}}
	if err := fn(l); err != nil {
		return err
	}
	return l.flush(ctx)
}

func (l *ledger) load(ctx context.Context, where string, args ...any) (invoices []*Invoice, err error) {
	if err := l.tx.NewSelect().Model(&invoices).Where("tenant_id = ?", l.tenant).Where(where, args...).Order("id").Scan(ctx); err != nil {
		return nil, fmt.Errorf("load invoices: %w", err)
	}
	return invoices, complete(ctx, l.tx, invoices)
}

func (l *ledger) get(ctx context.Context, id uuid.UUID) (*Invoice, error) {
	found, err := l.load(ctx, "id = ?", id)
	if len(found) == 0 {
		return nil, cmp.Or(err, fault.New(fault.NotFound, "invoice not found"))
	}
	return found[0], err
}

func (l *ledger) loadSuppliers(ctx context.Context, keys []string) error {
	var all []*Supplier
	err := l.tx.NewSelect().Model(&all).Where("tenant_id = ? AND keys && ?", l.tenant, pgdialect.Array(keys)).Order("id").Scan(ctx)
	l.suppliers = map[string][]*Supplier{}
	for _, s := range all {
		l.index(s)
	}
	return err
}

func (l *ledger) index(s *Supplier) {
	for _, key := range s.Keys {
		if !slices.Contains(l.suppliers[key], s) {
			l.suppliers[key] = append(l.suppliers[key], s)
		}
	}
}

// supplierOf returns the supplier that a party names, which may be a new one.
func (l *ledger) supplierOf(p Party) (found *Supplier) {
	for _, key := range p.keys() {
		if i := slices.IndexFunc(l.suppliers[key], func(s *Supplier) bool { return s.is(p, key) }); i >= 0 {
			found = l.suppliers[key][i]
			break
		}
	}
	if found == nil {
		found = &Supplier{ID: postgres.NewID(), TenantID: l.tenant}
	}
	if found.learn(p) {
		l.changedSuppliers[found.ID] = found
		l.index(found)
	}
	return found
}

// prepare loads all that enter needs for these invoices. Those without a supplier get one, and are read by its patterns.
func (l *ledger) prepare(ctx context.Context, invoices []*Invoice) error {
	var supplierKeys, meterKeys, numbers []string
	var supplierIDs, chosen []uuid.UUID
	own := map[uuid.UUID]bool{}
	for _, inv := range invoices {
		supplierKeys = append(supplierKeys, inv.Supplier.keys()...)
	}
	if err := l.loadSuppliers(ctx, distinct(supplierKeys)); err != nil {
		return fmt.Errorf("load suppliers: %w", err)
	}
	for _, inv := range invoices {
		if inv.SupplierID == uuid.Nil {
			supplier := l.supplierOf(inv.Supplier)
			inv.SupplierID = supplier.ID
			inv.read(supplier.Patterns)
		}
		named, mentioned := inv.candidates()
		meterKeys, chosen, own[inv.ID] = append(append(meterKeys, named...), mentioned...), append(chosen, inv.MeterIDs...), true
		supplierIDs, numbers = append(supplierIDs, inv.SupplierID), append(numbers, inv.NumberKey)
	}
	booked, err := l.load(ctx, `id IN (
		SELECT i.id FROM unnest(?::uuid[], ?::text[]) AS k (supplier, number),
		LATERAL (SELECT id FROM invoices WHERE supplier_id = k.supplier AND number_key = k.number OFFSET 0) AS i)`, pgdialect.Array(supplierIDs), pgdialect.Array(numbers))
	if err != nil {
		return err
	}
	clear(l.books)
	for _, inv := range booked {
		if !own[inv.ID] {
			l.books[inv.key()], meterKeys = append(l.books[inv.key()], inv), append(meterKeys, inv.Waiting...)
		}
	}
	if l.meters, err = meter.Match(ctx, l.tx, l.tenant, distinct(meterKeys)); err != nil {
		return err
	}
	return l.checkChosen(ctx, invoices, chosen)
}

// checkChosen refuses a meter that is not the tenant's. One that was erased after it was chosen is dropped.
func (l *ledger) checkChosen(ctx context.Context, invoices []*Invoice, chosen []uuid.UUID) error {
	if len(chosen) == 0 {
		return nil
	}
	exists, err := postgres.Pairs[uuid.UUID, bool](ctx, l.tx.NewRaw("SELECT id, true FROM meters WHERE tenant_id = ? AND id = ANY(?)", l.tenant, pgdialect.Array(chosen)))
	for _, inv := range invoices {
		before := len(inv.MeterIDs)
		inv.MeterIDs = slices.DeleteFunc(slices.Clone(inv.MeterIDs), func(id uuid.UUID) bool { return !exists[id] })
		if len(inv.MeterIDs) < before && inv.justChosen {
			return cmp.Or(err, errNoMeter)
		}
	}
	return err
}

func distinct(keys []string) []string {
	slices.Sort(keys)
	return slices.Compact(keys)
}

// revisit changes the invoices in the books that meet a condition, and enters them anew.
func (l *ledger) revisit(ctx context.Context, edit func(*Invoice), where string, args ...any) error {
	var ids []uuid.UUID
	err := l.tx.NewSelect().Table("invoices").Column("id").Where("tenant_id = ? AND status IN (?, ?)", l.tenant, Matched, Unmatched).Where(where, args...).Order("id").Scan(ctx, &ids)
	if err != nil {
		return fmt.Errorf("find invoices: %w", err)
	}
	for some := range slices.Chunk(ids, batch) {
		invoices, err := l.load(ctx, "id = ANY(?)", pgdialect.Array(some))
		for _, inv := range invoices {
			edit(inv)
		}
		if err = cmp.Or(err, l.prepare(ctx, invoices)); err != nil {
			return err
		}
		for _, inv := range invoices {
			l.enter(inv)
		}
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// touch notes a change that no event tells of.
func (l *ledger) touch(inv *Invoice) *change {
	if l.changed[inv] == nil {
		l.changed[inv] = &change{Invoice: inv, quiet: true}
		l.changes = append(l.changes, l.changed[inv])
	}
	return l.changed[inv]
}

func (l *ledger) save(inv *Invoice) {
	l.touch(inv).quiet = false
	l.passFiles(inv, inv)
}

func (l *ledger) remove(inv *Invoice) {
	l.touch(inv).removed = true
	l.books[inv.key()] = slices.DeleteFunc(l.books[inv.key()], func(other *Invoice) bool { return other == inv })
}

// passFiles gives an invoice those of another's files, stored or not, that it lacks.
func (l *ledger) passFiles(from, to *Invoice) {
	arriving := slices.Clone(from.arriving)
	if from.Original != nil {
		from.Attachments = append([]Attachment{*from.Original}, from.Attachments...)
	}
	for _, a := range from.Attachments {
		arriving = append(arriving, arrivingFile{file.Describe(a.Name, a.Data), a.Data, false})
	}
	for _, f := range from.Files {
		if !slices.ContainsFunc(arriving, func(a arrivingFile) bool { return a.ID == f.ID }) {
			arriving = append(arriving, arrivingFile{f, nil, true})
		}
	}
	from.Original, from.Attachments = nil, nil
	for _, a := range arriving {
		if a.Size > 0 && len(to.Files) <= MaxAttachments && !slices.ContainsFunc(to.Files, func(f file.File) bool { return f.SHA256 == a.SHA256 }) {
			a.TenantID, a.OwnerID, a.CreatedAt = l.tenant, to.ID, l.now()
			to.Files, to.arriving = append(to.Files, a.File), append(to.arriving, a)
			l.touch(to)
		}
	}
}

// arrivingFile is a file that has yet to be stored, or to change its owner.
type arrivingFile struct {
	file.File
	data   []byte
	stored bool
}
