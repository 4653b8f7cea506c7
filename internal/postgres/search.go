package postgres

import (
	"context"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
)

// A text is common if more than one of the newest sampled rows has it. A page is then full after at most some thousand rows.
const sampled = 300

// Texts is a column of a tenant's rows with a GIN index on its suffixes. ID is the column by which the rows sort in time.
type Texts struct{ Table, ID, Column bun.Ident }

// Containing returns a condition on the table: the column has this text in it, in any letter case. The index finds a rare text
// at once, but takes as long as a common one has rows. PostgreSQL's statistics cannot tell the two apart, so the newest rows decide.
func (in Texts) Containing(ctx context.Context, db *DB, t uuid.UUID, text string) *bun.RawQuery {
	text = fault.Storable(text)
	has := db.NewRaw("strpos(lower(?), lower(?)) > 0", in.Column, text)
	var rare bool
	// Both conditions find the same rows, and a database that fails here also fails the query that has one.
	_ = db.NewRaw("SELECT count(*) = ?0 AND count(*) FILTER (WHERE ?1) <= 1 FROM (SELECT ?2 FROM ?3 WHERE tenant_id = ?4 ORDER BY ?5 DESC LIMIT ?0) AS newest",
		sampled, has, in.Column, in.Table, t, in.ID).Scan(ctx, &rare)
	if !rare {
		return has
	}
	return db.NewRaw("?0 = ANY(ARRAY(SELECT ?0 FROM ?1 WHERE suffixes(?2) @@ suffixes_of(?3) AND tenant_id = ?4 AND ?5))", in.ID, in.Table, in.Column, text, t, has)
}
