package postgres_test

import (
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

type tenant struct{ ID uuid.UUID }

func TestNewestFirst(t *testing.T) {
	t.Parallel()
	db := testdb.New(t)
	list := func(p postgres.Paging) (postgres.Page[tenant], error) {
		return postgres.NewestFirst(t.Context(), db.NewSelect().Where("name <> 'Installation'"), p, func(row tenant) uuid.UUID { return row.ID })
	}
	var want []tenant
	for range postgres.DefaultLimit + 2 {
		want = append(want, tenant{testdb.Tenant(t, db)})
	}
	slices.Reverse(want)

	first, err := list(postgres.Paging{})
	require.NoError(t, err)
	require.Equal(t, want[:postgres.DefaultLimit], first.Items)

	testdb.Tenant(t, db) // a newer row must not shift the next page
	last, err := list(postgres.Paging{After: first.Next, Limit: 2})
	require.NoError(t, err)
	require.Equal(t, postgres.Page[tenant]{Items: want[postgres.DefaultLimit:]}, last, "a full last page has no cursor")

	_, err = list(postgres.Paging{After: "yesterday"})
	require.ErrorIs(t, err, postgres.ErrBadCursor)
}
