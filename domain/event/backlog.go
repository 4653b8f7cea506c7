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

// Backlog is the memory for a page of events, which Next uses again.
type Backlog struct {
	tenant      tenant.ID
	after       int64
	limit, room int
	runs        [][]byte // unpacked
	events      []Event
	large       []int64 // the numbers of those whose payload is a row of its own
}

// Next returns up to limit of the tenant's numbered events behind a number, oldest first, erased ones included.
// They and their payloads hold until b is used again.
func (l *Log) Next(ctx context.Context, b *Backlog, t tenant.ID, after int64, limit int) ([]Event, error) {
	*b = Backlog{tenant: t, after: after, limit: limit, room: pageBytes, runs: b.runs, events: b.events[:0]}
	err := l.unpack(ctx, b)
	if err == nil && len(b.events) == 0 {
		var run []byte
		if run, _, _, err = readRun(ctx, l.db.Pool, t, after, limit); err == nil {
			err = b.add(run)
		}
	}
	if err == nil && len(b.large) > 0 {
		var wanted int64
		var stored []byte
		rows, _ := l.db.Pool.Query(ctx, "SELECT number, (SELECT data FROM event_payloads WHERE id = payload_id) FROM events WHERE number = ANY($1)", b.large)
		_, err = pgx.ForEachRow(rows, []any{&wanted, &stored}, func() (err error) {
			i, _ := slices.BinarySearchFunc(b.events, wanted, func(e Event, number int64) int { return cmp.Compare(e.Number, number) })
			b.events[i].Data, err = Payload(stored)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("read events: %w", err)
	}
	return b.events, nil
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

const runColumns = 10

// readRun returns a run of the tenant's events behind a number, how many they are, and the last one's number.
// A run holds their columns in PostgreSQL's binary form, each behind its length. NULL has no bytes.
func readRun(ctx context.Context, db querier, t tenant.ID, after int64, limit int) (run []byte, count int, last int64, err error) {
	rows, _ := db.Query(ctx, `
		SELECT number, version, size, time, subject, type, topic, key, headers::text, data
		FROM events WHERE tenant_id = $1 AND number > $2 ORDER BY number LIMIT $3`, pgx.QueryResultFormats{pgx.BinaryFormatCode}, t, after, limit)
	defer rows.Close()
	for ; len(run) < pageBytes && rows.Next(); count++ {
		for _, column := range rows.RawValues() {
			run = append(binary.AppendUvarint(run, uint64(len(column))), column...)
		}
		last = postgres.RawInt(rows.RawValues()[0])
	}
	return run, count, last, rows.Err()
}

func (b *Backlog) full() bool { return len(b.events) == b.limit || b.room <= 0 }

// add takes the events of a run that are behind those it has, until it is full. Their payloads stay in the run.
func (b *Backlog) add(run []byte) error {
	e := Event{TenantID: b.tenant}
	for len(run) > 0 && !b.full() {
		var row [runColumns][]byte
		for i := range row {
			length, n := binary.Uvarint(run)
			row[i], run = run[n:][:length:length], run[n:][length:]
		}
		if e.Number = postgres.RawInt(row[0]); e.Number <= b.after {
			continue
		}
		e.Version, e.Size = int(binary.BigEndian.Uint32(row[1])), int(binary.BigEndian.Uint32(row[2]))
		e.Time, e.Subject, e.Key, e.Headers, e.Data = postgres.RawTime(row[3]), uuid.UUID(row[4]), string(row[7]), nil, nil
		if e.Type != string(row[5]) || e.Topic != string(row[6]) {
			e.Type, e.Topic = string(row[5]), string(row[6])
		}
		if len(row[8]) > 0 {
			var headers map[string]string
			if err := json.Unmarshal(row[8], &headers); err != nil {
				return err
			}
			e.Headers = headers
		}
		if len(row[9]) > 0 {
			e.Data = row[9]
		} else if e.Size > inlineBytes {
			b.large = append(b.large, e.Number)
		}
		if len(b.events) == 100 {
			b.events = slices.Grow(b.events, b.limit-100)
		}
		b.events, b.after, b.room = append(b.events, e), e.Number, b.room-e.Size
	}
	return nil
}
