package connection

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Lent reports whether the connection is a loan from the operator.
func (c Connection) Lent() bool { return c.LentBy != uuid.Nil }

// Holder returns the connection that holds this one's credentials and token: its lender, or else itself.
func (c Connection) Holder() uuid.UUID { return cmp.Or(c.LentBy, c.ID) }

// borrow gives a lent connection its lender's settings. It works only while both are enabled.
func (s *Service) borrow(ctx context.Context, c *Connection) error {
	if !c.Lent() {
		return nil
	}
	lender, err := s.Get(ctx, tenant.Installation, c.LentBy)
	c.Settings, c.Enabled = lender.Settings, c.Enabled && lender.Enabled
	return err
}

// checkLoan refuses what a borrower may not change.
func (c Connection) checkLoan(edit Edit) error {
	switch {
	case c.Lent() && len(edit.Values) > 0:
		return fault.New(fault.Forbidden, "the operator has lent this connection, and only they can change its settings and credentials")
	case c.Withdrawn && c.Enabled:
		return fault.New(fault.Conflict, "the operator has withdrawn this connection")
	}
	return nil
}

// Loans returns the tenants' connections that one of the installation's is lent as, or was.
func (s *Service) Loans(ctx context.Context, id uuid.UUID) (loans []Connection, err error) {
	if _, err := s.Get(ctx, tenant.Installation, id); err != nil {
		return nil, err
	}
	err = s.db.NewSelect().Model(&loans).Where("lent_by = ?", id).Order("id").Scan(ctx)
	return loans, err
}

// Lend lets a tenant use one of the installation's grid connections, and returns the tenant's own record of it.
// Lending again changes nothing, or restores a loan that was withdrawn.
func (s *Service) Lend(ctx context.Context, id uuid.UUID, to tenant.ID) (loan Connection, err error) {
	_, err = s.change(ctx, tenant.Installation, id, func(tx *postgres.Tx, lender *Connection, p Provider) error {
		if p.Category != Grid {
			return fault.New(fault.Conflict, "only a grid connection can be lent")
		}
		if known, err := tx.NewSelect().Table("tenants").Where("id = ? AND id <> ?", to, tenant.Installation).Exists(ctx); err != nil || !known {
			return cmp.Or(err, fault.OnField(fault.Invalid, "tenant", "must name a tenant"))
		}
		err := tx.NewSelect().Model(&loan).Where("lent_by = ? AND tenant_id = ?", id, to).For("NO KEY UPDATE").Scan(ctx)
		if errors.Is(err, sql.ErrNoRows) {
			loan = Connection{ID: postgres.NewID(), TenantID: to, ProviderID: p.ID, Name: lender.Name, LentBy: id, Settings: Values{}, CreatedAt: s.now()}
		} else if err != nil || !loan.Withdrawn {
			return err
		}
		loan.Enabled, loan.Withdrawn = true, false
		if _, err := tx.NewInsert().Model(&loan).On("CONFLICT (id) DO UPDATE").Exec(ctx); postgres.IsDuplicate(err) {
			return fault.OnField(fault.Conflict, "tenant", "this tenant has a connection named %q; rename one of the two", loan.Name)
		} else if err != nil {
			return fmt.Errorf("store a loan: %w", err)
		}
		return s.announce(ctx, tx, Changed, loan)
	})
	return loan, err
}

// WithdrawLoan bars a tenant's use of one of the installation's connections. Its permissions and data stay.
func (s *Service) WithdrawLoan(ctx context.Context, id uuid.UUID, from tenant.ID) (loan Connection, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		err := tx.NewRaw("UPDATE connections SET enabled = false, withdrawn = true WHERE lent_by = ? AND tenant_id = ? RETURNING *", id, from).Scan(ctx, &loan)
		if err != nil {
			return postgres.Found(err, "loan")
		}
		return s.announce(ctx, tx, Changed, loan)
	})
	return loan, err
}

// announceLoans tells the borrowers of a change to their lender, which may be the fix that their work waits for.
func (s *Service) announceLoans(ctx context.Context, tx *postgres.Tx, lender Connection) error {
	var loans []Connection
	if err := tx.NewSelect().Model(&loans).Where("lent_by = ? AND NOT withdrawn", lender.ID).Order("id").For("NO KEY UPDATE").Scan(ctx); err != nil {
		return fmt.Errorf("find a connection's loans: %w", err)
	}
	for _, loan := range loans {
		loan.Enabled = loan.Enabled && lender.Enabled
		if err := s.announce(ctx, tx, Changed, loan); err != nil {
			return err
		}
	}
	return nil
}
