package event

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/jsonrule"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// The limits on a published event. Together they stay under a broker's usual 1 MB.
const (
	MaxPayloadBytes = 512 << 10
	maxKey          = 255
	maxHeaders      = 20
	maxHeaderValue  = 1024
)

var (
	headerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	// reservedHeader matches what Busbar or a destination's protocol sets.
	reservedHeader = regexp.MustCompile(`(?i)^((busbar|event|dlt|webhook|content|ce)[-_].*|goog.*|id|type|host|authorization|cookie|connection|transfer-encoding|(permission|connection|data-need)-id)$`)
)

// Draft is an event that is yet to be published. Only its type and data are needed.
type Draft struct {
	Type    string
	Version int // by default the newest
	Subject uuid.UUID
	Key     string
	Headers map[string]string
	Topic   string // by default the type's
	Data    json.RawMessage

	err error
}

// New starts an event of this type, which is built in or the tenant's own.
func (kind Type[T]) New(payload T) Draft {
	var data bytes.Buffer
	err := kind.encode(&data, payload)
	return Draft{Type: string(kind), Data: data.Bytes(), err: err}
}

// About names the record that the event is about. Erasing that record's events then erases this one too.
func (d Draft) About(subject uuid.UUID) Draft {
	d.Subject = subject
	return d
}

// WithKey sets the key by which events stay in order. By default it is the subject.
func (d Draft) WithKey(key string) Draft {
	d.Key = key
	return d
}

// WithHeader adds a header.
func (d Draft) WithHeader(name, value string) Draft {
	headers := make(map[string]string, len(d.Headers)+1)
	maps.Copy(headers, d.Headers)
	headers[name], d.Headers = value, headers
	return d
}

// WithTopic sends the event to another topic alias than its type's.
func (d Draft) WithTopic(alias string) Draft {
	d.Topic = alias
	return d
}

// WithVersion has the payload checked against an earlier version than the newest.
func (d Draft) WithVersion(version int) Draft {
	d.Version = version
	return d
}

// parse checks all that needs no definition, and returns the payload.
func (d Draft) parse() (any, error) {
	if d.err != nil {
		return nil, d.err
	}
	if len(d.Data) > MaxPayloadBytes {
		return nil, fault.OnField(fault.TooLarge, "data", "data is larger than the limit of %d KiB", MaxPayloadBytes>>10)
	}
	var checks fault.Checks
	checks.Optional("key", d.Key, maxKey)
	checks.Require(len(d.Headers) <= maxHeaders, "headers", "must be at most %d", maxHeaders)
	for _, name := range slices.Sorted(maps.Keys(d.Headers))[:min(len(d.Headers), maxHeaders)] {
		field, value := fmt.Sprintf("headers.%.64s", name), d.Headers[name]
		checks.Require(headerName.MatchString(name), field, "a name must be 1 to 64 of A-Z, a-z, 0-9, dots, hyphens and underscores")
		checks.Require(!reservedHeader.MatchString(name), field, "this name is reserved")
		checks.Require(len(value) <= maxHeaderValue && fault.Storable(value) == value && !strings.ContainsFunc(value, unicode.IsControl),
			field, "must be one line of text of at most %d bytes", maxHeaderValue)
	}
	if err := checks.Err(); err != nil {
		return nil, err
	}
	payload, flaw := jsonrule.Parse(d.Data)
	if flaw != nil {
		return nil, invalid(flaw)
	}
	return payload, nil
}

// Publish checks an event against its definition and adds it to tx. After a fault, tx can go on.
func (l *Log) Publish(ctx context.Context, tx *postgres.Tx, t tenant.ID, d Draft) error {
	payload, err := d.parse()
	if err != nil {
		return err
	}
	return l.publish(ctx, tx, t, d, payload, postgres.NewID())
}

func (l *Log) publish(ctx context.Context, tx *postgres.Tx, t tenant.ID, d Draft, payload any, id uuid.UUID) error {
	definition, err := lookUp(ctx, tx, t, d.Type)
	if fault.KindOf(err) == fault.NotFound {
		return fault.OnField(fault.Invalid, "type", "no type of event is called %.100q; define it first", d.Type)
	} else if err != nil {
		return err
	}
	d.Version, d.Topic = cmp.Or(d.Version, definition.Version), cmp.Or(d.Topic, definition.Topic)
	var checks fault.Checks
	checks.Require(d.Version >= 1 && d.Version <= definition.Version, "version", "must be from 1 to %d", definition.Version)
	if d.Topic != definition.Topic {
		checkName(&checks, "topic", d.Topic)
	}
	if err := checks.Err(); err != nil {
		return err
	}
	if err := l.meets(ctx, tx, definition, d.Version, payload); err != nil {
		return err
	}
	var data bytes.Buffer // on one line, as streams need it
	if err := json.Compact(&data, d.Data); err != nil {
		return err
	}
	return l.put(ctx, tx, id, Event{
		TenantID: t, Type: d.Type, Version: d.Version, Subject: cmp.Or(d.Subject, id), Topic: d.Topic, Key: d.Key, Headers: d.Headers, Data: data.Bytes(),
	})
}

// Submit publishes an event of one of the tenant's own types in a transaction of its own, and returns it with its number.
// While that event is kept, the same draft with the same idempotency key returns it again. An empty key is none.
func (l *Log) Submit(ctx context.Context, t tenant.ID, d Draft, idempotencyKey string) (Event, error) {
	var checks fault.Checks
	_, builtIn := builtIns[d.Type]
	checks.Require(!builtIn, "type", "only Busbar publishes events of a built-in type")
	checks.Optional("Idempotency-Key", idempotencyKey, maxKey)
	payload, err := d.parse()
	if err := cmp.Or(checks.Err(), err); err != nil {
		return Event{}, err
	}
	id := postgres.NewID()
	err = l.db.InTx(ctx, func(tx *postgres.Tx) error {
		if idempotencyKey != "" {
			first, err := claim(ctx, tx, t, idempotencyKey, d, payload, id)
			if err != nil || first != id {
				id = first
				return err
			}
		}
		return l.publish(ctx, tx, t, d, payload, id)
	})
	if err == nil {
		err = l.sequenceTogether(ctx)
	}
	if err != nil {
		return Event{}, err
	}
	return l.one(ctx, l.matching(t, Filter{}).Where("payload_id = ?", id))
}

// claim returns the id of the payload that was first published with this key. It waits for a racing publisher to end.
func claim(ctx context.Context, tx *postgres.Tx, t tenant.ID, key string, d Draft, payload any, id uuid.UUID) (first uuid.UUID, err error) {
	hash := sha256.New() // of the meaning: spacing and the order of members do not count
	if err := json.NewEncoder(hash).Encode([]any{d.Type, d.Version, d.Subject, d.Key, fmt.Sprintf("%q", d.Headers), d.Topic, payload}); err != nil {
		return first, err
	}
	var same bool
	err = tx.NewRaw(`
		INSERT INTO event_idempotency VALUES ($1, $2, $3, $4) ON CONFLICT (tenant_id, key) DO UPDATE SET key = excluded.key
		RETURNING payload_id, digest = $3`).Conn(postgres.Bind(tx, t, key, hash.Sum(nil), id)).Scan(ctx, &first, &same)
	if err == nil && !same {
		err = fault.OnField(fault.Conflict, "Idempotency-Key", "this idempotency key was used for another event")
	}
	return first, err
}
