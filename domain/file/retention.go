package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	retention  = tenant.Retention("file_retention")
	pruneBatch = 200
	// condemn ends a statement whose "gone" has deleted entries. Their content goes with a purge, as a bucket joins no transaction.
	condemn = " UPDATE files SET discard_at = 'epoch' WHERE id IN (SELECT id FROM gone)"
)

// Retention returns for how many days the tenant's files are kept.
func (s *Store) Retention(ctx context.Context, t tenant.ID) (int, error) {
	return retention.Days(ctx, s.DB, t)
}

// SetRetention changes it. Older files go with the next Prune.
func (s *Store) SetRetention(ctx context.Context, t tenant.ID, days int) error {
	return retention.Set(ctx, s.DB, t, days)
}

// Delete removes a file. What was ingested from it stays.
func (s *Store) Delete(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	err := postgres.Touched(s.DB.ExecContext(ctx, "WITH gone AS (DELETE FROM file_entries WHERE tenant_id = ? AND id = ? RETURNING id)"+condemn, t, id))
	if err == nil {
		s.Discard(ctx, Content{ID: id})
	}
	return postgres.Found(err, "file")
}

// Prune removes, a batch at a time, the files that are past their tenant's retention and wait for no ingestion, and all content without an entry.
func (s *Store) Prune(ctx context.Context) error {
	days, err := postgres.Pairs[tenant.ID, int](ctx, s.DB.NewRaw("SELECT id, coalesce(days, ?) FROM tenants LEFT JOIN file_retention ON tenant_id = id", tenant.DefaultRetentionDays))
	if err != nil {
		return fmt.Errorf("load the retention of files: %w", err)
	}
	for t, keep := range days {
		for n := pruneBatch; n == pruneBatch; {
			var gone []uuid.UUID
			err := s.DB.NewRaw(`
				WITH gone AS (DELETE FROM file_entries WHERE id = ANY(ARRAY(
					SELECT id FROM file_entries WHERE tenant_id = ? AND created_at < ? AND due_at IS NULL ORDER BY created_at LIMIT ?)) RETURNING id)`+
				condemn+" RETURNING id", t, s.Now().Add(-time.Duration(keep)*24*time.Hour), pruneBatch).Scan(ctx, &gone)
			if err != nil {
				return fmt.Errorf("prune files: %w", err)
			}
			n = len(gone)
		}
	}
	var failure error
	for n := pruneBatch; n == pruneBatch; {
		n, err = s.purge(ctx, "discard_at <= ?", s.Now())
		failure = cmp.Or(failure, err)
	}
	return failure
}

// purge removes a batch of content that has no entry and meets a condition, and returns how much it took on.
// An object that cannot be deleted keeps its row and is put off, so that it holds up no other.
func (s *Store) purge(ctx context.Context, condition string, value any) (int, error) {
	var batch []Record
	// Add takes only content that is still its own owner.
	err := s.DB.NewRaw(`
		UPDATE files SET owner_id = ?, discard_at = ? WHERE discard_at IS NOT NULL AND id = ANY(ARRAY(SELECT id FROM files WHERE ? LIMIT ?))
		RETURNING id, tenant_id, bucket`, uuid.Nil, s.Now().Add(30*time.Minute), s.DB.NewRaw(condition, value), pruneBatch).Scan(ctx, &batch)
	if err != nil {
		return 0, fmt.Errorf("purge files: %w", err)
	}
	var failure error
	cleared := make([]uuid.UUID, 0, len(batch))
	for _, r := range batch {
		if err := s.deleteObject(ctx, r); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			cleared = append(cleared, r.ID)
		}
	}
	_, err = s.DB.ExecContext(ctx, "DELETE FROM files WHERE id = ANY(?)", pgdialect.Array(cleared))
	return len(batch), errors.Join(failure, err)
}

func (s *Store) deleteObject(ctx context.Context, r Record) error {
	if r.Bucket == "" {
		return nil
	}
	if err := s.reach(r.Bucket); err != nil {
		return err
	}
	return s.Buckets.Delete(ctx, r.Bucket, objectKey(r.TenantID, r.ID))
}
