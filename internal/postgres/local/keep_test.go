package local

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestAServerThatDiesIsStartedAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := mustStart(t, scratch(dir), thisMachine())
	ask(t, server.URL, write)
	ctx, stop := context.WithCancel(t.Context())
	var keeper sync.WaitGroup
	keeper.Go(func() { server.Keep(ctx) })
	defer keeper.Wait()
	defer stop()

	first, ours := clusterIn(dir).postmaster()
	require.True(t, ours)
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	require.Eventually(t, func() bool {
		conn, err := pgconn.Connect(ctx, server.URL)
		return err == nil && conn.Close(ctx) == nil
	}, 2*time.Minute, 100*time.Millisecond)
	second, _ := clusterIn(dir).postmaster()
	require.NotEqual(t, first, second)
	require.Equal(t, "kept", ask(t, server.URL, read))
}
