package event

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Next returns up to limit of the tenant's numbered events behind a number, oldest first, erased ones included.
func (l *Log) Next(ctx context.Context, t tenant.ID, after int64, limit int) ([]Event, error) {
	rows, _ := l.db.Pool.Query(ctx, `
		SELECT number, version, size, time, subject, type, topic, key, headers::text, data
		FROM events WHERE tenant_id = $1 AND number > $2 ORDER BY number LIMIT $3`, pgx.QueryResultFormats{pgx.BinaryFormatCode}, t, after, limit)
	events, large, err := scanBacklog(rows, t, limit)
	if err == nil && len(large) > 0 {
		var e Event
		rows, _ = l.db.Pool.Query(ctx, "SELECT number, (SELECT data FROM event_payloads WHERE id = payload_id) FROM events WHERE number = ANY($1)", large)
		_, err = pgx.ForEachRow(rows, []any{&e.Number, (*[]byte)(&e.Data)}, func() error {
			i, _ := slices.BinarySearchFunc(events, e.Number, func(e Event, number int64) int { return cmp.Compare(e.Number, number) })
			events[i].Data = e.Data
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("read events: %w", err)
	}
	return events, nil
}

// scanBacklog returns the events that fit a page, and the numbers of the large ones. A backlog is drained
// through it, and scanning each column would cost as much as sending the event, so it reads the binary rows itself.
func scanBacklog(rows pgx.Rows, t tenant.ID, limit int) (events []Event, large []int64, err error) {
	defer rows.Close()
	var payloads []byte
	e := Event{TenantID: t}
	for room := pageBytes; room > 0 && err == nil && rows.Next(); room -= e.Size {
		row := rows.RawValues()
		e.Number, e.Version, e.Size = postgres.RawInt(row[0]), int(binary.BigEndian.Uint32(row[1])), int(binary.BigEndian.Uint32(row[2]))
		e.Time, e.Subject, e.Key, e.Headers, e.Data = postgres.RawTime(row[3]), uuid.UUID(row[4]), string(row[7]), nil, nil
		if e.Type != string(row[5]) || e.Topic != string(row[6]) {
			e.Type, e.Topic = string(row[5]), string(row[6])
		}
		if row[8] != nil {
			err = json.Unmarshal(row[8], &e.Headers)
		}
		if data := row[9]; data != nil {
			if cap(payloads)-len(payloads) < len(data) {
				payloads = make([]byte, 0, min(len(events)+1, 100)*inlineBytes)
			}
			payloads = append(payloads, data...)
			e.Data = slices.Clip(payloads[len(payloads)-len(data):])
		} else if e.Size > inlineBytes {
			large = append(large, e.Number)
		}
		if len(events) == 100 {
			events = slices.Grow(events, limit-100)
		}
		events = append(events, e)
	}
	return events, large, cmp.Or(err, rows.Err())
}
