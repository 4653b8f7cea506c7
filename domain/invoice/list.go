package invoice

import (
	"context"
	"strings"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Filter narrows a list. Zero fields match every invoice in the books.
type Filter struct {
	IDs          []uuid.UUID // if set, these records, whatever their status
	Status       Status
	Inbox        bool // all that need a person
	SupplierID   uuid.UUID
	MeterID      uuid.UUID
	ConnectionID uuid.UUID
	RepeatOf     uuid.UUID
	Number       string        // the whole number
	Search       string        // a part of the number, the supplier's name or a delivery point
	From, To     calendar.Date // of issue; To is excluded
}

// matching returns what narrows a query to a filter. A search costs a query of its own, which is made once, here.
func (s *Service) matching(ctx context.Context, t tenant.ID, f Filter) func(*bun.SelectQuery) *bun.SelectQuery {
	search := meter.Key(f.Search)
	if search == "" {
		return func(q *bun.SelectQuery) *bun.SelectQuery { return f.narrow(q, t) }
	}
	found := postgres.Texts{Table: "invoices", ID: "id", Column: "search_key"}.Containing(ctx, s.db, t, search)
	return func(q *bun.SelectQuery) *bun.SelectQuery { return f.narrow(q, t).Where("?", found) }
}

func (f Filter) narrow(q *bun.SelectQuery, t tenant.ID) *bun.SelectQuery {
	q.Where("invoice.tenant_id = ?", t)
	switch {
	case f.IDs != nil:
		q.Where("invoice.id = ANY(?)", pgdialect.Array(f.IDs))
	case f.Status != "":
		q.Where("status = ?", f.Status)
	case f.Inbox:
		q.Where("status IN (?, ?, ?)", Unmatched, Conflict, Draft)
	case f.RepeatOf == uuid.Nil:
		q.Where("status IN (?, ?)", Matched, Unmatched)
	}
	postgres.WhereSet(q, "invoice.supplier_id = ?", f.SupplierID)
	postgres.WhereSet(q, "id IN (SELECT invoice_id FROM invoice_shares WHERE meter_id = ?)", f.MeterID)
	postgres.WhereSet(q, "connection_id = ?", f.ConnectionID)
	postgres.WhereSet(q, "repeat_of = ?", f.RepeatOf)
	postgres.WhereSet(q, "invoice.number_key = ?", numberKey(f.Number))
	postgres.WhereSet(q, "issued_on >= ?", f.From)
	postgres.WhereSet(q, "issued_on < ?", f.To)
	return q
}

// searchKey joins what a search looks in. No key has a space, so no search matches across two.
func (d *Document) searchKey() string {
	keys := append([]string{d.Number, d.Supplier.Label()}, d.DeliveryPoints...)
	for i, text := range keys {
		keys[i] = meter.Key(text)
	}
	return strings.Join(keys, " ")
}

// List returns a page of invoices with their shares and files, the last to arrive first.
func (s *Service) List(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[*Invoice], error) {
	narrow := s.matching(ctx, t, f)
	q := narrow(s.db.NewSelect())
	if f.To != "" { // OFFSET keeps PostgreSQL from walking back through all later invoices, in place of using the index of days
		issued := narrow(s.db.NewSelect().TableExpr("invoices AS invoice").ColumnExpr("id"))
		q = s.db.NewSelect().Where("id = ANY(ARRAY(?))", p.IDs(s.db.NewSelect().TableExpr("(? OFFSET 0) AS issued", issued)))
	}
	page, err := postgres.NewestFirst(ctx, q, p, func(inv *Invoice) uuid.UUID { return inv.ID })
	if err == nil {
		err = complete(ctx, s.db, page.Items)
	}
	return page, err
}

// Each calls fn for every invoice that matches, without its lines, text, shares and files. It holds no connection while fn is slow.
func (s *Service) Each(ctx context.Context, t tenant.ID, f Filter, fn func(*Invoice) error) error {
	narrow := s.matching(ctx, t, f)
	for p := (postgres.Paging{Limit: 2000}); ; {
		q := narrow(s.db.NewSelect()).Column("id", "status", "supplier", "number", "kind", "credit_note", "issued_on", "due_on", "period_start", "period_end",
			"currency", "net", "vat", "gross", "advances", "rounding", "payable", "energy", "delivery_points")
		page, err := postgres.NewestFirst(ctx, q, p, func(inv *Invoice) uuid.UUID { return inv.ID })
		for _, inv := range page.Items {
			if err := fn(inv); err != nil {
				return err
			}
		}
		if p.After = page.Next; p.After == "" {
			return err
		}
	}
}

// Sum is the cost of some invoices in one currency.
type Sum struct {
	Currency string `json:"currency"`
	Count    int    `json:"count"`
	Net      Amount `json:"net,omitempty"`
	Gross    Amount `json:"gross,omitempty"`
	Unsplit  int    `json:"unsplit,omitempty" doc:"Invoices that bill this meter among others without a breakdown, and are left out"`
}

// totals names the kept totals from which the filter's sums follow. It is empty if there are none.
func (f Filter) totals() string {
	switch {
	case f.IDs != nil || f.MeterID != uuid.Nil || f.ConnectionID != uuid.Nil || f.RepeatOf != uuid.Nil || f.Number != "" || f.Search != "":
		return ""
	case f.From == "" && f.To == "":
		return "invoices by supplier"
	case f.SupplierID == uuid.Nil:
		return "invoices by day"
	}
	return ""
}

// QuickSum is the most invoices that are added up one by one unasked.
const QuickSum = 1000

// SlowToSum reports whether Sums would have to read more than QuickSum invoices.
func (s *Service) SlowToSum(ctx context.Context, t tenant.ID, f Filter) (bool, error) {
	if f.totals() != "" {
		return false, nil
	}
	return s.matching(ctx, t, f)(s.db.NewSelect().TableExpr("invoices AS invoice")).ColumnExpr("1").Offset(QuickSum).Limit(1).Exists(ctx)
}

// Sums adds up the cost of the invoices that match. For one meter, it adds up that meter's shares.
func (s *Service) Sums(ctx context.Context, t tenant.ID, f Filter) (sums []Sum, err error) {
	if name := f.totals(); name != "" {
		q := f.narrow(s.db.NewSelect(), t)
		postgres.WhereSet(q, "key >= ARRAY[?]", f.From) // which the index can use
		postgres.WhereSet(q, "key < ARRAY[?]", f.To)
		err = q.TableExpr(`(
			SELECT tenant_id, key, key[1] AS supplier_id, key[1] AS issued_on, key[2] = 'net' AS is_net, key[3] AS status, key[4] AS currency, count, amount
			FROM (TABLE kept_totals UNION ALL TABLE total_changes) AS parts WHERE name = ?) AS invoice`, name).
			ColumnExpr("currency, sum(count) FILTER (WHERE NOT is_net) AS count, sum(amount) FILTER (WHERE NOT is_net) AS gross").
			ColumnExpr("CASE WHEN sum(count) FILTER (WHERE is_net) > 0 THEN sum(amount) FILTER (WHERE is_net) END AS net").
			Group("currency").Having("sum(count) > 0").Order("currency").Scan(ctx, &sums)
		return sums, err
	}
	q := s.matching(ctx, t, f)(s.db.NewSelect().TableExpr("invoices AS invoice")).Where("cost_gross IS NOT NULL").Column("currency").Group("currency").Order("currency")
	if f.MeterID == uuid.Nil {
		q.ColumnExpr("count(*) AS count, sum(cost_net) AS net, sum(cost_gross) AS gross")
	} else {
		q.Join("JOIN invoice_shares s ON s.invoice_id = id AND s.meter_id = ?", f.MeterID).
			ColumnExpr("count(*) AS count, sum(s.net) AS net, sum(s.gross) AS gross, count(*) FILTER (WHERE s.gross IS NULL) AS unsplit")
	}
	err = q.Scan(ctx, &sums)
	return sums, err
}

// Inbox returns how many records of each status need a person.
func (s *Service) Inbox(ctx context.Context, t tenant.ID) (map[Status]int, error) {
	return postgres.Pairs[Status, int](ctx, s.db.NewRaw("SELECT key[1], count FROM totals WHERE name = 'inbox' AND tenant_id = ?", t))
}
