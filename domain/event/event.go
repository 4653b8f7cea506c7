// Package event owns the event log. An event commits with the change that it
// tells of. It then gets a number, and a reader who follows the numbers misses
// none and sees the events of one subject in the order in which they happened.
package event

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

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

// Type names a kind of event and the Go type of its payload.
type Type[T any] string

// Append adds an event of a built-in type to tx, unchecked, as T is its schema. The caller must hold a lock on the
// subject's row, which keeps its events in order.
func (kind Type[T]) Append(ctx context.Context, log *Log, tx *postgres.Tx, t tenant.ID, subject uuid.UUID, payload T) error {
	data := borrowBuffer()
	defer buffers.Put(data)
	if err := kind.encode(data, payload); err != nil {
		return err
	}
	return log.Put(ctx, tx, Event{TenantID: t, Type: string(kind), Subject: subject, Data: data.Bytes()})
}

// Put adds an event to tx as it is, unchecked. The log gives it its number, time and size, and by default version 1 and TopicOf its type.
func (l *Log) Put(ctx context.Context, tx *postgres.Tx, e Event) error {
	return l.put(ctx, tx, postgres.NewID(), e)
}

func (l *Log) put(ctx context.Context, tx *postgres.Tx, payloadID uuid.UUID, e Event) error {
	inline, err := storePayload(ctx, tx, payloadID, e.Data)
	if err == nil {
		err = postgres.Later(ctx, tx, `
			INSERT INTO pending_events (tenant_id, type, subject, time, payload_id, size, topic, version, key_id, key, headers, data)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
			e.TenantID, e.Type, e.Subject, l.now(), payloadID, len(e.Data), cmp.Or(e.Topic, l.TopicOf(e.Type)), cmp.Or(e.Version, 1),
			keyID(e.TenantID, e.Key), e.Key, maps.Clone(e.Headers), inline)
	}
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
