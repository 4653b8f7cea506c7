// Package throttle counts attempts in fixed windows. The counts are in
// PostgreSQL, so a limit holds across restarts and replicas.
package throttle

import (
	"context"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Limit allows Max attempts per Window under one key. Keys are stored hashed.
type Limit struct {
	Key    string
	Max    int
	Window time.Duration
}

// Take counts one attempt. Past the limit it returns how long to wait, else 0.
func (l Limit) Take(ctx context.Context, db bun.IDB, now time.Time) (time.Duration, error) {
	var count int
	var resets time.Time
	err := db.NewRaw(`
		INSERT INTO throttles AS t VALUES ($1, 1, $3)
		ON CONFLICT (key_hash) DO UPDATE SET
			count = CASE WHEN t.resets_at > $2 THEN t.count + 1 ELSE 1 END,
			resets_at = CASE WHEN t.resets_at > $2 THEN t.resets_at ELSE $3 END
		RETURNING count, resets_at`).Conn(postgres.Bind(db, secret.Hash(l.Key), now, now.Add(l.Window))).Scan(ctx, &count, &resets)
	if err != nil {
		return 0, fmt.Errorf("count an attempt: %w", err)
	}
	if count > l.Max {
		return resets.Sub(now), nil
	}
	return 0, nil
}

// Refund takes back one attempt.
func (l Limit) Refund(ctx context.Context, db bun.IDB) error {
	_, err := db.ExecContext(ctx, "UPDATE throttles SET count = count - 1 WHERE key_hash = ? AND count > 0", secret.Hash(l.Key))
	return err
}

// Prune removes the windows that have ended.
func Prune(ctx context.Context, db bun.IDB, now time.Time) error {
	_, err := db.ExecContext(ctx, "DELETE FROM throttles WHERE resets_at <= ?", now)
	return err
}
