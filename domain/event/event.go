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
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// inlineBytes is the largest payload that is kept in its event's row.
const inlineBytes = 1500

// Event is a numbered entry of the log.
type Event struct {
	Number   int64
	TenantID tenant.ID
	Type     string
	Version  int       // of its type's schema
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
	schemas     schemaCache
	passes      passes
}

// NewLog returns a Log. Nothing reaches subscribers until Run is called.
func NewLog(db *postgres.DB, now func() time.Time) *Log {
	return &Log{db: db, now: now, wake: make(chan struct{}, 1), watchers: watchers{topics: map[chan struct{}][]topic{}}}
}

// Type names a kind of event and the Go type of its payload. A large payload can spell itself, with a method FastJSON.
type Type[T any] string

func (kind Type[T]) encode(payload T) ([]byte, error) {
	if fast, ok := any(payload).(interface{ FastJSON() ([]byte, error) }); ok {
		return fast.FastJSON()
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // it would double the size of raw XML
	if err := encoder.Encode(payload); err != nil {
		return nil, fmt.Errorf("encode a %s event: %w", kind, err)
	}
	return bytes.TrimSpace(data.Bytes()), nil
}

// Append adds an event of a built-in type to tx, unchecked, as T is its schema. The caller must hold a lock on the
// subject's row, which keeps its events in order.
func (kind Type[T]) Append(ctx context.Context, log *Log, tx *postgres.Tx, t tenant.ID, subject uuid.UUID, payload T) error {
	data, err := kind.encode(payload)
	if err != nil {
		return err
	}
	return log.Put(ctx, tx, Event{TenantID: t, Type: string(kind), Subject: subject, Data: data})
}

// Put adds an event to tx as it is, unchecked. The log gives it its number, time and size, and by default version 1 and TopicOf its type.
func (l *Log) Put(ctx context.Context, tx *postgres.Tx, e Event) error {
	return l.put(ctx, tx, postgres.NewID(), e)
}

func (l *Log) put(ctx context.Context, tx *postgres.Tx, payloadID uuid.UUID, e Event) error {
	_, err := postgres.Exec(ctx, tx, `
		WITH large AS (INSERT INTO event_payloads SELECT $1::uuid, $3::text WHERE $7::int > $13::int)
		INSERT INTO pending_events (tenant_id, type, subject, time, payload_id, size, topic, version, key_id, key, headers, data)
		VALUES ($2, $4, $5, $6, $1, $7, $10, $11, $12, $8, $9, CASE WHEN $7 <= $13::int THEN $3::text END)`,
		payloadID, e.TenantID, []byte(e.Data), e.Type, e.Subject, l.now(), len(e.Data), e.Key, e.Headers,
		cmp.Or(e.Topic, l.TopicOf(e.Type)), cmp.Or(e.Version, 1), keyID(e.TenantID, e.Key), inlineBytes)
	if err != nil {
		return fmt.Errorf("append a %s event: %w", e.Type, err)
	}
	tx.AfterCommit(func() { signal(l.wake) })
	return nil
}

// keyID finds the events of a key without holding the key, which is erased with the payload.
func keyID(t tenant.ID, key string) uuid.NullUUID {
	return uuid.NullUUID{UUID: uuid.NewSHA1(t, []byte(key)), Valid: key != ""}
}

// Erase deletes the payloads of all events about these subjects. The events keep their numbers.
func Erase(ctx context.Context, tx *postgres.Tx, subjects []uuid.UUID) error {
	// In this order, an event that is being numbered meanwhile is met in one table or the other.
	for _, table := range []bun.Ident{"pending_events", "events"} {
		_, err := tx.ExecContext(ctx, `
			WITH erased AS (UPDATE ? SET data = NULL, key = '', key_id = NULL, headers = NULL WHERE subject = ANY(?) RETURNING payload_id)
			DELETE FROM event_payloads WHERE id IN (SELECT * FROM erased)`, table, pgdialect.Array(subjects))
		if err != nil {
			return err
		}
	}
	return nil
}
