package main

import (
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

// TestKafkaGetsEveryEventInOrder writes to the log while the broker has an outage and the server is killed.
func TestKafkaGetsEveryEventInOrder(t *testing.T) {
	t.Parallel()
	const writers, keysEach, rounds = 16, 50, 125 // 100,000 events
	ctx, broker, url, keyText := t.Context(), kafkatest.Secure(t), testdb.URL(t), secret.NewKeyText()
	db, err := postgres.Open(ctx, url)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	key, err := secret.ParseKey(keyText)
	require.NoError(t, err)
	a, err := app.New(ctx, app.Options{DB: db, Key: key, Log: slog.New(slog.DiscardHandler), Now: time.Now}) // it never runs
	require.NoError(t, err)
	owner := testdb.Tenant(t, db)
	_, err = a.Connections.Create(ctx, owner, kafka.Provider, connection.Edit{Values: broker.Values("events", "count")})
	require.NoError(t, err)
	serve := []string{
		"serve", "--listen", "127.0.0.1:0", "--database-url", url, "--data-dir", t.TempDir(), "--encryption-key", keyText,
		"--allow-address", broker.Addresses[0], "--czech-prices=false",
	}
	server, _ := start(t, "Busbar is running", serve...)

	// The writers hold each third back until the trouble before it has begun, so that both strike with work under way.
	secondThird, lastThird := make(chan struct{}), make(chan struct{})
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() (err error) {
			for round := 0; round < rounds && err == nil; round++ {
				if gate := map[int]chan struct{}{rounds / 3: secondThird, 2 * rounds / 3: lastThird}[round]; gate != nil {
					select {
					case <-gate:
					case <-ctx.Done():
					}
				}
				err = db.InTx(ctx, func(tx *postgres.Tx) (err error) {
					for k := 0; k < keysEach && err == nil; k++ {
						err = a.Events.Put(ctx, tx, event.Event{TenantID: owner, Type: "count", Subject: uuid.New(), Key: fmt.Sprint(writer, "/", k), Data: []byte(strconv.Itoa(round))})
					}
					return err
				})
			}
			return err
		})
	}
	await := func(condition string, args ...any) {
		require.Eventually(t, func() bool {
			holds, err := db.NewSelect().Table("consumers").Where(condition, args...).Exists(ctx)
			return err == nil && holds
		}, 2*time.Minute, 10*time.Millisecond, condition)
	}
	await("delivered > 10000")
	broker.SetDown(true)
	close(secondThird)
	await("failures > 0")
	broker.SetDown(false)
	await("failures = 0")

	// The kill comes between the broker's taking a batch and the server's hearing of it.
	killed := make(chan struct{})
	broker.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		broker.DropControl()
		server.stop(syscall.SIGKILL)
		close(killed)
		return nil, nil, false
	})
	close(lastThird)
	<-killed
	server, _ = start(t, "Busbar is running", serve...)
	require.NoError(t, group.Wait())

	next, ids, repeats := map[string]int{}, map[string]string{}, 0
	broker.Follow("busbar.count", func(r *kgo.Record) bool {
		key, id := string(r.Key), kafkatest.Header(r, "event-id")
		if what := key + " " + string(r.Value); ids[id] == what {
			repeats++
		} else {
			require.Equal(t, strconv.Itoa(next[key]), string(r.Value), "the first deliveries of %s", key)
			next[key], ids[id] = next[key]+1, what
		}
		return len(ids) == writers*keysEach*rounds
	})
	t.Logf("%d events came twice", repeats)
	require.Zero(t, server.stop(os.Interrupt))
}
