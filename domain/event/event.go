// Package event owns the event log. An event commits with the change that it
// tells of. It then gets a number, and a reader who follows the numbers misses
// none and sees the events of one subject in the order in which they happened.
package event

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Event is a numbered entry of the log.
type Event struct {
	Number   int64
	TenantID tenant.ID
	Type     string
	Subject  uuid.UUID // the record that it is about
	Time     time.Time
	Size     int
	Data     json.RawMessage // nil once erased
}

// Log is the event log.
type Log struct {
	db   *postgres.DB
	now  func() time.Time
	wake chan struct{}

	subscribers []subscriber
	watchers    watchers
}

// NewLog returns a Log. Nothing reaches subscribers until Run is called.
func NewLog(db *postgres.DB, now func() time.Time) *Log {
	return &Log{db: db, now: now, wake: make(chan struct{}, 1), watchers: watchers{topics: map[chan struct{}][]topic{}}}
}

// Type names a kind of event and the Go type of its payload.
type Type[T any] string

// Append adds an event to tx. The caller must hold a lock on the subject's row, which keeps its events in order.
func (kind Type[T]) Append(ctx context.Context, log *Log, tx *postgres.Tx, t tenant.ID, subject uuid.UUID, payload T) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // it would double the size of raw XML
	if err := encoder.Encode(payload); err != nil {
		return fmt.Errorf("encode a %s event: %w", kind, err)
	}
	// Bound parameters, as bun would copy and escape a large payload into the statement.
	_, err := tx.Tx.Tx.ExecContext(ctx, `
		WITH payload AS (INSERT INTO event_payloads VALUES ($1, $2, $3))
		INSERT INTO pending_events (tenant_id, type, subject, time, payload_id, size) VALUES ($2, $4, $5, $6, $1, $7)`,
		postgres.NewID(), t, bytes.TrimSpace(data.Bytes()), string(kind), subject, log.now(), data.Len())
	if err != nil {
		return fmt.Errorf("append a %s event: %w", kind, err)
	}
	tx.AfterCommit(func() { signal(log.wake) })
	return nil
}

// Erase deletes the payloads of all events about these subjects. The events keep their numbers.
func Erase(ctx context.Context, tx *postgres.Tx, subjects []uuid.UUID) error {
	_, err := tx.ExecContext(ctx, `
		DELETE FROM event_payloads WHERE id IN (
			SELECT payload_id FROM events WHERE subject = ANY(?0) UNION ALL SELECT payload_id FROM pending_events WHERE subject = ANY(?0))`, pgdialect.Array(subjects))
	return err
}
