package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
)

// DefaultLimit is the length of a page for which no limit was asked.
const DefaultLimit = 50

// Paging asks for one page of a list.
type Paging struct {
	After string // the Next of the page before; empty for the first page
	Limit int
}

// Page is one page of a list.
type Page[T any] struct {
	Items []T
	Next  string // empty on the last page
}

// ErrBadCursor refuses an After that no page has handed out.
var ErrBadCursor = fault.OnField(fault.Invalid, "after", "after is not a cursor of this list")

// NewID returns a version 7 UUID. Those sort by time, so a primary key also serves as a cursor.
func NewID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// NewestFirst reads one page of q, whose model must be a table of T with ids from NewID.
func NewestFirst[T any](ctx context.Context, q *bun.SelectQuery, p Paging, id func(T) uuid.UUID) (Page[T], error) {
	if p.Limit <= 0 {
		p.Limit = DefaultLimit
	}
	if p.After != "" {
		after, err := uuid.Parse(p.After)
		if err != nil {
			return Page[T]{}, ErrBadCursor
		}
		q = q.Where("?TableAlias.id < ?", after)
	}
	var page Page[T]
	if err := q.Model(&page.Items).OrderExpr("?TableAlias.id DESC").Limit(int64(p.Limit) + 1).Scan(ctx); err != nil {
		return Page[T]{}, fmt.Errorf("list %s: %w", q.GetTableName(), err)
	}
	if len(page.Items) > p.Limit {
		page.Items = page.Items[:p.Limit]
		page.Next = id(page.Items[p.Limit-1]).String()
	}
	return page, nil
}

// IDs makes q select the ids that NewestFirst would read from it. It is for a subquery: a bad cursor is left to NewestFirst.
func (p Paging) IDs(q *bun.SelectQuery) *bun.SelectQuery {
	if after, err := uuid.Parse(p.After); err == nil {
		q.Where("id < ?", after)
	}
	return q.ColumnExpr("id").OrderExpr("id DESC").Limit(int64(cmp.Or(max(p.Limit, 0), DefaultLimit)) + 1)
}

// WhereSet adds a condition on one value to q, unless that value is zero.
func WhereSet[T comparable](q *bun.SelectQuery, condition string, value T) {
	var zero T
	if value != zero {
		q.Where(condition, value)
	}
}
