package billing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Entry is what is kept of a listed record.
type Entry struct {
	bun.BaseModel `bun:"table:billing_records,alias:r"`

	ConnectionID uuid.UUID `bun:",pk"`
	Key          string    `bun:",pk"` // the supplier's id of it
	ID           uuid.UUID
	Number       string
	Stamp        calendar.Date
	Digest       string
	Raw          []byte    `bun:",nullzero"`
	CallID       uuid.UUID // the call that listed it
	Pending      bool
	InvoiceIDs   []uuid.UUID `bun:"invoice_ids,array,nullzero"`

	Cause     string
	Temporary bool
	Attempts  int
	TriedAt   time.Time `bun:",nullzero"`
}

// content changes when a record has something new to store. Links are left out, as signed ones differ in each reply.
func (r Record) content(target *connection.Target) string {
	parts := []string{digest(r.Document)}
	if r.Document == nil { // only the list can tell that the file is another
		parts = append(parts, r.Stamp, digest(slices.Sorted(slices.Values(target.Origins()))))
	}
	for _, f := range r.Files {
		parts = append(parts, f.Name)
	}
	return digest(parts)
}

// enqueue queues the records of a page, except those that are stored as they are.
func (s *Service) enqueue(ctx context.Context, tx *postgres.Tx, target *connection.Target, page Page, records []Record) error {
	var entries []Entry
	var skipped []string
	seen := map[string]bool{}
	for i, r := range records {
		if r.Skipped {
			skipped = append(skipped, r.Key)
		} else if !seen[r.Key] {
			seen[r.Key] = true
			entries = append(entries, Entry{
				ConnectionID: target.ID, Key: r.Key, ID: postgres.NewID(), Number: r.Label(), Stamp: r.day(), Digest: r.content(target),
				Raw: page.Records[i], CallID: page.Call, Pending: true,
			})
		}
	}
	err := s.withdraw(ctx, tx, target, skipped)
	var queued []string
	if err == nil && len(entries) > 0 {
		err = tx.NewInsert().Model(&entries).On("CONFLICT (connection_id, key) DO UPDATE").
			Set("(number, stamp, digest, raw, call_id, pending) = (excluded.number, excluded.stamp, excluded.digest, excluded.raw, excluded.call_id, true)").
			Where("r.raw IS NOT NULL OR r.digest <> excluded.digest").Returning("key").Scan(ctx, &queued)
	}
	if err != nil {
		return fmt.Errorf("queue invoices: %w", err)
	}
	summary := fmt.Sprintf("listed %s, %d to store", counted(len(records), "record"), len(queued))
	return connection.NoteResult(ctx, tx, page.Call, connection.Result{Summary: summary})
}

const withdrawn = "The supplier has cancelled this invoice, or the provider's filter now leaves it out. It counts until you delete it."

// withdraw forgets the records that the filter leaves out. One that was stored before is flagged instead, once.
func (s *Service) withdraw(ctx context.Context, tx *postgres.Tx, target *connection.Target, keys []string) error {
	var ids []uuid.UUID
	err := tx.NewRaw(`
		WITH unstored AS (DELETE FROM billing_records WHERE connection_id = ?0 AND key = ANY(?1) AND invoice_ids IS NULL),
		stored AS (
			UPDATE billing_records SET digest = '', raw = NULL, pending = false, cause = ?2, temporary = false, attempts = 0, tried_at = ?3
			WHERE connection_id = ?0 AND key = ANY(?1) AND invoice_ids IS NOT NULL AND digest <> '' RETURNING invoice_ids)
		SELECT unnest(invoice_ids) FROM stored`, target.ID, pgdialect.Array(keys), withdrawn, s.now()).Scan(ctx, &ids)
	if err != nil || len(ids) == 0 {
		return err
	}
	s.log.WarnContext(ctx, "a supplier has withdrawn invoices that are in the books", "connection", target.ID, "invoices", ids)
	return s.invoices.Flag(ctx, tx, target.TenantID, ids, withdrawn)
}

func (s *Service) queued(ctx context.Context, connectionID uuid.UUID) (entries []Entry, err error) {
	err = s.db.NewSelect().Model(&entries).Where("connection_id = ? AND pending", connectionID).Order("id").Limit(stepRecords).Scan(ctx)
	return entries, err
}

// Failed returns the records of a connection that could not be stored or were withdrawn afterwards, newest first. Another tenant's connection is NotFound.
func (s *Service) Failed(ctx context.Context, t tenant.ID, connectionID uuid.UUID, p postgres.Paging) (postgres.Page[Entry], error) {
	if _, err := s.connections.Get(ctx, t, connectionID); err != nil {
		return postgres.Page[Entry]{}, err
	}
	q := s.db.NewSelect().Where("connection_id = ? AND cause <> ''", connectionID)
	return postgres.NewestFirst(ctx, q, p, func(e Entry) uuid.UUID { return e.ID })
}

// Dismiss takes a record off the Failed list. It is tried again only if the supplier changes it. One that is not on the list changes nothing.
func (s *Service) Dismiss(ctx context.Context, t tenant.ID, connectionID uuid.UUID, key string) error {
	if _, err := s.connections.Get(ctx, t, connectionID); err != nil {
		return err
	}
	_, err := s.db.ExecContext(ctx, `
		UPDATE billing_records SET raw = NULL, pending = false, cause = '', temporary = false, attempts = 0
		WHERE connection_id = ? AND key = ? AND cause <> ''`, connectionID, fault.Storable(key))
	return err
}
