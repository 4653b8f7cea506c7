// Package event owns the event log. An event commits with the change that it
// tells of. It then gets a number, and a reader who follows the numbers misses
// none and sees the events of one subject in the order in which they happened.
package event

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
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
	Topic    string // the alias of the topic that it goes to
	// Data is nil once erased, and Key and Headers go with it. An empty Key stands for the subject.
	Data    json.RawMessage
	Key     string
	Headers map[string]string `bun:",type:jsonb"`
}

// Log is the event log.
type Log struct {
	// OnNews, if set before Run, is called after events have been numbered.
	OnNews func(context.Context) error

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
	return log.Put(ctx, tx, Event{TenantID: t, Type: string(kind), Subject: subject, Data: bytes.TrimSpace(data.Bytes())})
}

// Put adds an event to tx as it is, unchecked. The log gives it its number, time and size, and by default its type as topic.
func (l *Log) Put(ctx context.Context, tx *postgres.Tx, e Event) error {
	// Bound parameters, as bun would copy and escape a large payload into the statement.
	_, err := tx.Tx.Tx.ExecContext(ctx, `
		WITH payload AS (INSERT INTO event_payloads VALUES ($1, $2, $3, $8, $9))
		INSERT INTO pending_events (tenant_id, type, subject, time, payload_id, size, topic) VALUES ($2, $4, $5, $6, $1, $7, $10)`,
		postgres.NewID(), e.TenantID, []byte(e.Data), e.Type, e.Subject, l.now(), len(e.Data), e.Key, e.Headers, cmp.Or(e.Topic, e.Type))
	if err != nil {
		return fmt.Errorf("append a %s event: %w", e.Type, err)
	}
	tx.AfterCommit(func() { signal(l.wake) })
	return nil
}

// Erase deletes the payloads of all events about these subjects. The events keep their numbers.
func Erase(ctx context.Context, tx *postgres.Tx, subjects []uuid.UUID) error {
	_, err := tx.ExecContext(ctx, `
		DELETE FROM event_payloads WHERE id IN (
			SELECT payload_id FROM events WHERE subject = ANY(?0) UNION ALL SELECT payload_id FROM pending_events WHERE subject = ANY(?0))`, pgdialect.Array(subjects))
	return err
}

// Check returns an Invalid fault unless data is a valid payload for an event of this type.
func (*Log) Check(_ context.Context, _ tenant.ID, kind string, data []byte) error {
	if !json.Valid(data) {
		return fault.New(fault.Invalid, "the payload of a %s event must be JSON", kind)
	}
	return nil
}

// TopicOf returns the alias of the topic to which events of a built-in type go.
func (*Log) TopicOf(kind string) string { return kind }
