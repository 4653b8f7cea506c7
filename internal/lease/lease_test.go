package lease_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestOneHolderAtATime(t *testing.T) {
	t.Parallel()
	db := testdb.New(t)
	try := func(name string) error {
		return lease.Hold(t.Context(), db, name, func(context.Context, *lease.Lease) error { return nil })
	}
	require.NoError(t, lease.Hold(t.Context(), db, "a", func(ctx context.Context, held *lease.Lease) error {
		require.ErrorIs(t, try("a"), lease.ErrTaken)
		require.NoError(t, try("b"))

		_, err := db.ExecContext(ctx, "UPDATE leases SET expires_at = now() - interval '1 second'")
		require.NoError(t, err)
		require.NoError(t, try("a"), "an expired lease is free")
		<-ctx.Done() // the first holder learns of it
		require.ErrorIs(t, db.InTx(t.Context(), func(tx *postgres.Tx) error { return held.EndWith(t.Context(), tx) }), lease.ErrTaken)
		return nil
	}))
}
