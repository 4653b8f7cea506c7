package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// PreviewBytes is how much of a file Preview reads.
const PreviewBytes = 64 << 10

// Filter narrows a search. Zero fields match everything.
type Filter struct {
	Tag, Provider, TraceID string
	Owner                  uuid.UUID
	Span                   calendar.Span
}

// Get returns a file. Another tenant's is NotFound, and so is an attachment.
func (s *Store) Get(ctx context.Context, t tenant.ID, id uuid.UUID) (r Record, err error) {
	err = s.DB.NewSelect().Model(&r).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return r, postgres.Found(err, "file")
}

// Owned returns the files that a record brought, oldest first.
func (s *Store) Owned(ctx context.Context, t tenant.ID, owner uuid.UUID) (files []Record, err error) {
	err = s.DB.NewSelect().Model(&files).Where("tenant_id = ? AND owner_id = ?", t, owner).Order("id").Scan(ctx)
	return files, err
}

// Search returns a page of the tenant's files, newest first.
func (s *Store) Search(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (page postgres.Page[Record], err error) {
	if p.Limit <= 0 {
		p.Limit = postgres.DefaultLimit
	}
	typed := func(text string) string { return fault.Storable(strings.TrimSpace(text)) }
	q := s.DB.NewSelect().Model(&page.Items).Where("record.tenant_id = ?", t)
	at, id, provider := "record.created_at", "record.id", "record.provider" // of the table whose index gives the order
	if tag := typed(f.Tag); tag != "" {
		at, id, provider = "t.created_at", "t.file_id", "t.provider"
		q.Join("JOIN file_tags t ON t.file_id = record.id").Where("t.tenant_id = ? AND tag = ?", t, tag)
	}
	postgres.WhereSet(q, provider+" = ?", typed(f.Provider))
	postgres.WhereSet(q, "trace_id = ?", typed(f.TraceID))
	postgres.WhereSet(q, "owner_id = ?", f.Owner)
	postgres.WhereSet(q, at+" >= ?", f.Span.From)
	postgres.WhereSet(q, at+" < ?", f.Span.To)
	if p.After != "" {
		head, tail, _ := strings.Cut(p.After, "_")
		micros, badTime := strconv.ParseInt(head, 10, 56)
		last, badID := uuid.Parse(tail)
		if badTime != nil || badID != nil || micros < 0 {
			return page, postgres.ErrBadCursor
		}
		q.Where("("+at+", "+id+") < (?, ?)", time.UnixMicro(micros), last)
	}
	if err := q.OrderExpr(at + " DESC, " + id + " DESC").Limit(int64(p.Limit) + 1).Scan(ctx); err != nil {
		return page, fmt.Errorf("search files: %w", err)
	}
	if len(page.Items) > p.Limit {
		page.Items = page.Items[:p.Limit]
		last := page.Items[p.Limit-1]
		page.Next = fmt.Sprintf("%d_%s", last.CreatedAt.UnixMicro(), last.ID)
	}
	return page, nil
}

// Preview returns the beginning of a file as text, or nothing if it is binary.
func (s *Store) Preview(ctx context.Context, r Record) (string, error) {
	var h head
	if err := s.Copy(ctx, &h, r); err != nil && !errors.Is(err, errFull) {
		return "", err
	}
	if bytes.IndexByte(h, 0) >= 0 {
		return "", nil
	}
	return fault.Storable(string(h)), nil
}

var errFull = errors.New("the preview is full")

// head keeps the first PreviewBytes, and then stops the copy.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), PreviewBytes-len(*h))
	if *h = append(*h, p[:n]...); n < len(p) {
		return n, errFull
	}
	return n, nil
}
