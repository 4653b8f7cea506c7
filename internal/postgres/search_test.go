package postgres_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestContainingFindsWhatGoFinds(t *testing.T) {
	t.Parallel()
	db, ctx, own, r := testdb.New(t), t.Context(), uuid.New(), rand.New(rand.NewPCG(1, 2))
	letters := []rune(`aAb01 '"\%_&|!:*()?$ž`)
	texts := make([]string, 700)
	for i := range texts[:400] { // the newest have nothing that is looked for, so the index is used
		for range r.IntN(30) + i/398*2500 {
			texts[i] += string(letters[r.IntN(len(letters))])
		}
	}
	texts[698], texts[699] = "a0", "A0"
	_, err := db.ExecContext(ctx, `
		CREATE TABLE notes AS SELECT ?::uuid AS tenant_id, id - 1 AS id, note FROM unnest(?::text[]) WITH ORDINALITY AS given (note, id);
		CREATE INDEX ON notes USING gin (suffixes(note))`, own, pgdialect.Array(texts))
	require.NoError(t, err)

	parts := []string{"", "a0", "unindexed", "zq", texts[399][:strings.LastIndexByte(texts[399], 'a')]}
	for range 200 {
		text := []rune(texts[r.IntN(400)] + "b")
		from := r.IntN(len(text))
		parts = append(parts, string(text[from:from+1+r.IntN(min(len(text)-from, 20))]))
	}
	indexed := 0
	for _, part := range parts {
		var want, got []int
		for id, text := range texts {
			if strings.Contains(strings.ToLower(text), strings.ToLower(part)) {
				want = append(want, id)
			}
		}
		q := db.NewSelect().Table("notes").Column("id").Order("id").Where("?", postgres.Texts{Table: "notes", ID: "id", Column: "note"}.Containing(ctx, db, own, part))
		require.NoError(t, q.Scan(ctx, &got))
		require.Equal(t, want, got, "%q", part)
		indexed += strings.Count(q.String(), "suffixes_of(")
	}
	require.Greater(t, indexed, 150)
	require.Less(t, indexed, len(parts))
}
