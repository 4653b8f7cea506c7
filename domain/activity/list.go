package activity

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Filter narrows a list. What is zero does not.
type Filter struct {
	Actor, Action, Record string
	Span                  calendar.Span
}

// Kind is a table of records with pages. Their names are looked up when entries are read, so an erased one leaves none behind.
type Kind struct {
	Table string
	Name  string // an SQL expression
	Path  string // of a record's page, up to its id
}

// List returns a tenant's entries, newest first.
func (l *Log) List(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[Entry], error) {
	q := l.DB.NewSelect().Where("tenant_id = ?", t)
	postgres.WhereSet(q, "actor = ?", f.Actor)
	postgres.WhereSet(q, "action = ?", f.Action)
	postgres.WhereSet(q, "record = ?", strings.TrimSpace(f.Record))
	if !f.Span.From.IsZero() {
		q.Where("id >= ?", firstID(f.Span.From))
	}
	if !f.Span.To.IsZero() {
		q.Where("id < ?", firstID(f.Span.To))
	}
	page, err := postgres.NewestFirst(ctx, q, p, func(e Entry) uuid.UUID { return e.ID })
	if err != nil {
		return page, err
	}
	return page, l.name(ctx, t, page.Items)
}

func (l *Log) name(ctx context.Context, t tenant.ID, entries []Entry) error {
	var ids []uuid.UUID
	about := map[string][]*Entry{}
	for i, e := range entries {
		if id, err := uuid.Parse(e.Record); err == nil {
			ids, about[e.Record] = append(ids, id), append(about[e.Record], &entries[i])
		}
	}
	if len(ids) == 0 || len(l.Kinds) == 0 {
		return nil
	}
	queries := make([]string, len(l.Kinds))
	for i, k := range l.Kinds {
		queries[i] = fmt.Sprintf("SELECT id::text, %s AS name, '%s' AS path FROM %s WHERE tenant_id = ?0 AND id = ANY(?1)", k.Name, k.Path, k.Table)
	}
	var records []struct{ ID, Name, Path string }
	if err := l.DB.NewRaw(strings.Join(queries, " UNION ALL "), t, pgdialect.Array(ids)).Scan(ctx, &records); err != nil {
		return fmt.Errorf("name the records of the activity log: %w", err)
	}
	for _, r := range records {
		for _, e := range about[r.ID] {
			e.RecordName, e.RecordPath = r.Name, r.Path+r.ID
		}
	}
	return nil
}

const maxChoices = 1000

// Choices returns the actors and the actions that occur in a tenant's log.
func (l *Log) Choices(ctx context.Context, t tenant.ID) (actors, actions []string, err error) {
	// One step in an index for each value, however many rows have it.
	const distinct = `
		WITH RECURSIVE found AS (
			SELECT (SELECT ?1 FROM activity WHERE tenant_id = ?0 ORDER BY ?1 LIMIT 1) AS value
			UNION ALL SELECT (SELECT ?1 FROM activity WHERE tenant_id = ?0 AND ?1 > value ORDER BY ?1 LIMIT 1) FROM found WHERE value IS NOT NULL)
		SELECT value FROM found WHERE value IS NOT NULL LIMIT ?2`
	if err = l.DB.NewRaw(distinct, t, bun.Ident("actor"), maxChoices).Scan(ctx, &actors); err == nil {
		err = l.DB.NewRaw(distinct, t, bun.Ident("action"), maxChoices).Scan(ctx, &actions)
	}
	return actors, actions, err
}
