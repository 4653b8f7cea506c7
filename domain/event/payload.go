package event

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"github.com/minio/minlz"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// inlineBytes is the largest payload that is kept in its event's row.
const inlineBytes = 1500

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrowBuffer() *bytes.Buffer {
	b := buffers.Get().(*bytes.Buffer)
	b.Reset()
	return b
}

// Speller is a large payload that writes its own JSON, faster than WriteJSON and with the same meaning.
type Speller interface {
	SpellJSON(to *bytes.Buffer) error
}

// Reader is a large payload that reads its own JSON.
type Reader interface {
	ReadJSON(data []byte) error
}

// Read returns the payload of an event of this type.
func (Type[T]) Read(e Event) (payload T, err error) {
	if reader, ok := any(&payload).(Reader); ok {
		err = reader.ReadJSON(e.Data)
	} else {
		err = json.Unmarshal(e.Data, &payload)
	}
	if err != nil {
		return payload, fmt.Errorf("read event %d: %w", e.Number, err)
	}
	return payload, nil
}

// WriteJSON writes a value as the log does: on one line, and without the escapes for HTML, which would double the size of raw XML.
func WriteJSON[T any](to *bytes.Buffer, value T) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	if err == nil {
		to.Truncate(to.Len() - len("\n"))
	}
	return err
}

func (kind Type[T]) encode(to *bytes.Buffer, payload T) (err error) {
	if speller, ok := any(payload).(Speller); ok {
		err = speller.SpellJSON(to)
	} else {
		err = WriteJSON(to, payload)
	}
	if err != nil {
		return fmt.Errorf("encode a %s event: %w", kind, err)
	}
	return nil
}

// storePayload gives a large payload a row of its own, and returns a copy of a small one. It is compressed here and not by
// PostgreSQL, as its way there and back would cost more than that.
func storePayload(ctx context.Context, tx *postgres.Tx, id uuid.UUID, data []byte) (inline []byte, err error) {
	if len(data) <= inlineBytes {
		return bytes.Clone(data), nil
	}
	stored, err := compress(data, minlz.LevelFastest)
	if err != nil {
		return nil, err
	}
	return nil, postgres.Later(ctx, tx, "INSERT INTO event_payloads VALUES ($1, $2)", id, stored)
}

// Payload returns what a row of event_payloads says. One that was erased is nil.
func Payload(stored []byte) (json.RawMessage, error) { return decompress(nil, stored) }
