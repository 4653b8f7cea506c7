package audit

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Status is where a finding stands.
type Status string

// The statuses. One that a person has settled opens again only if the money at stake changes by more than a tenth.
const (
	Open      Status = "open"
	Resolved  Status = "resolved"
	Dismissed Status = "dismissed"
	Cleared   Status = "cleared" // the data has changed, and the check no longer fails
)

// Statuses lists them all.
var Statuses = []Status{Open, Resolved, Dismissed, Cleared}

// Finding is a check that failed.
type Finding struct {
	ID        uuid.UUID `bun:",pk" json:"id"`
	TenantID  tenant.ID `json:"-"`
	Key       string    `json:"-"`
	Status    Status    `json:"status"`
	Note      string    `json:"note"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	Verdict
}

// The events about a finding.
var (
	Opened  = event.Define[Finding]("finding.opened", "findings", "A check of an invoice has failed.")
	Changed = event.Define[Finding]("finding.changed", "findings", "A finding has other figures, or was resolved, dismissed or cleared.")
)

// reconcile makes the findings that meet a condition those of the verdicts.
func (s *Service) reconcile(ctx context.Context, tx *postgres.Tx, t tenant.ID, verdicts []Verdict, where string, args ...any) error {
	var stored []Finding
	if err := tx.NewSelect().Model(&stored).Where("tenant_id = ?", t).Where(where, args...).Order("id").For("UPDATE").Scan(ctx); err != nil {
		return fmt.Errorf("load findings: %w", err)
	}
	var changes []change
	known := map[string]Finding{}
	for _, f := range stored {
		known[f.Key] = f
	}
	for _, v := range verdicts {
		if v.Result != Flagged {
			continue
		}
		key := fmt.Sprint(v.Check, " ", v.InvoiceID, " ", v.MeterID)
		f, found := known[key]
		delete(known, key)
		was, kind := f.AtStake.Decimal(), Changed
		if !found {
			f = Finding{ID: postgres.NewID(), TenantID: t, Key: key, CreatedAt: s.Now()}
		}
		if !found || f.Status == Cleared || (f.Status != Open && v.AtStake.Decimal().Sub(was).Abs().GreaterThan(was.Abs().Shift(-1))) {
			f.Status, kind = Open, Opened
		} else if f.Verdict == v {
			continue
		}
		f.Verdict = v
		changes = append(changes, change{kind, &f})
	}
	for _, f := range stored {
		if _, gone := known[f.Key]; gone && f.Status == Open {
			f.Status = Cleared
			changes = append(changes, change{Changed, &f})
		}
	}
	return s.save(ctx, tx, changes)
}

// change is a finding to store, and the event that tells of it.
type change struct {
	kind    event.Type[Finding]
	finding *Finding
}

func (s *Service) save(ctx context.Context, tx *postgres.Tx, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	findings := make([]*Finding, len(changes))
	for i, c := range changes {
		findings[i], c.finding.UpdatedAt = c.finding, s.Now()
		if err := c.kind.Append(ctx, s.Events, tx, c.finding.TenantID, c.finding.ID, *c.finding); err != nil {
			return err
		}
	}
	if _, err := tx.NewInsert().Model(&findings).On("CONFLICT (id) DO UPDATE").Returning("NULL").Exec(ctx); err != nil {
		return fmt.Errorf("store findings: %w", err)
	}
	return nil
}

// MaxBulk is the most findings that one request may settle.
const MaxBulk = 1000

// Settle resolves, dismisses or reopens those of the findings that are the tenant's and have not cleared, and returns them.
func (s *Service) Settle(ctx context.Context, t tenant.ID, ids []uuid.UUID, status Status, note string) (settled []Finding, err error) {
	var checks fault.Checks
	checks.Require(status == Open || status == Resolved || status == Dismissed, "status", "must be resolved, dismissed or open")
	checks.Require(len(ids) > 0 && len(ids) <= MaxBulk, "ids", "must name from 1 to %d findings", MaxBulk)
	checks.Optional("note", note, 2000)
	if err := checks.Err(); err != nil {
		return nil, err
	}
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		err := tx.NewSelect().Model(&settled).Where("tenant_id = ? AND id = ANY(?) AND status <> ?", t, pgdialect.Array(ids), Cleared).Order("id").For("UPDATE").Scan(ctx)
		if err != nil {
			return err
		}
		changes := make([]change, len(settled))
		for i := range settled {
			settled[i].Status, settled[i].Note, changes[i] = status, strings.TrimSpace(note), change{Changed, &settled[i]}
		}
		return s.save(ctx, tx, changes)
	})
	return settled, err
}

// SettleOne is Settle for one finding. Another tenant's is NotFound, and one that has cleared a Conflict.
func (s *Service) SettleOne(ctx context.Context, t tenant.ID, id uuid.UUID, status Status, note string) (Finding, error) {
	settled, err := s.Settle(ctx, t, []uuid.UUID{id}, status, note)
	if err != nil {
		return Finding{}, err
	}
	if len(settled) > 0 {
		return settled[0], nil
	}
	_, err = s.Finding(ctx, t, id)
	return Finding{}, cmp.Or(err, errCleared)
}

var errCleared = fault.New(fault.Conflict, "this finding has cleared: its check no longer fails")

// Finding returns one finding. Another tenant's is NotFound.
func (s *Service) Finding(ctx context.Context, t tenant.ID, id uuid.UUID) (f Finding, err error) {
	err = s.DB.NewSelect().Model(&f).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return f, postgres.Found(err, "finding")
}

// Filter narrows a list of findings. Zero fields match everything.
type Filter struct {
	Status             Status
	Check              Check
	InvoiceID, MeterID uuid.UUID
}

// Findings returns a page of findings, the largest amount first, whatever its sign. A currency without a rate counts at face value.
func (s *Service) Findings(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (page postgres.Page[Finding], err error) {
	rates, err := s.rates(ctx, t)
	if err != nil {
		return page, err
	}
	const size, rate = "coalesce(abs(at_stake), 0)", "coalesce((?::jsonb->>?)::numeric, 1)"
	stake := s.DB.NewRaw(size+" * "+rate, rates, bun.Ident("currency"))
	limit := cmp.Or(p.Limit, postgres.DefaultLimit)
	q := s.DB.NewSelect().Model(&page.Items).Where("tenant_id = ?", t).OrderExpr("? DESC, id DESC", stake).Limit(int64(limit) + 1)
	postgres.WhereSet(q, "status = ?", f.Status)
	postgres.WhereSet(q, `"check" = ?`, f.Check)
	postgres.WhereSet(q, "invoice_id = ?", f.InvoiceID)
	postgres.WhereSet(q, "meter_id = ?", f.MeterID)
	// Within one status, check and currency, an index has the order. So a page lies among the largest few of each.
	largest := s.DB.NewSelect().Table("findings").Column("id").Where(`(tenant_id, status, "check", currency) = (?, kind[1], kind[2], kind[3])`, t).
		OrderExpr(size + " DESC, id DESC").Limit(int64(limit) + 1)
	if p.After != "" {
		amount, text, _ := strings.Cut(p.After, "_")
		text, currency, _ := strings.Cut(text, "_")
		id, err := uuid.Parse(text)
		if err != nil || !invoice.Amount(amount).Valid() {
			return page, postgres.ErrBadCursor
		}
		last := s.DB.NewRaw("abs(?::numeric) * "+rate, invoice.Amount(amount).Decimal(), rates, currency)
		q.Where("(?, id) < (?, ?)", stake, last, id)
		largest.Where("(?, id) < (?, ?)", stake, last, id).Where(size+" <= round(? / "+rate+", 2) + 0.01", last, rates, bun.Safe("kind[3]"))
	}
	if f.InvoiceID == uuid.Nil && f.MeterID == uuid.Nil {
		kinds := s.DB.NewSelect().Table("totals").Distinct().ColumnExpr("key[1:3] AS kind").Where("name = 'findings' AND tenant_id = ?", t)
		postgres.WhereSet(kinds, "key[1] = ?", f.Status)
		postgres.WhereSet(kinds, "key[2] = ?", f.Check)
		q.Where("id = ANY(ARRAY(SELECT id FROM (?) AS kinds, LATERAL (?) AS largest))", kinds, largest)
	}
	if err = q.Scan(ctx); len(page.Items) > limit {
		last := page.Items[limit-1]
		page.Items, page.Next = page.Items[:limit], last.AtStake.Decimal().Abs().String()+"_"+last.ID.String()+"_"+last.Currency
	}
	return page, err
}

// Stake is the open findings in one currency.
type Stake struct {
	Currency    string         `json:"currency"`
	Count       int            `json:"count"`
	Overbilled  invoice.Amount `json:"overbilled,omitempty"`
	Underbilled invoice.Amount `json:"underbilled,omitempty"`
}

// Stakes adds up the tenant's open findings.
func (s *Service) Stakes(ctx context.Context, t tenant.ID) (all []Stake, err error) {
	err = s.DB.NewRaw(`
		SELECT key[3] AS currency, sum(count) AS count, sum(amount) FILTER (WHERE amount > 0) AS overbilled, -sum(amount) FILTER (WHERE amount < 0) AS underbilled
		FROM totals WHERE name = 'findings' AND tenant_id = ? AND key[1] = ? GROUP BY 1 ORDER BY 1`, t, Open).Scan(ctx, &all)
	return all, err
}
