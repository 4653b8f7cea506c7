package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// DeadLetterSuffix ends the name of a topic's dead-letter topic.
const DeadLetterSuffix = ".DLT"

// settledFor is how long a dead letter is kept once it is replayed or discarded.
const settledFor = 30 * 24 * time.Hour

const erasedCause = "the event's data has been erased"

// LetterState is where a dead letter stands.
type LetterState string

// The states.
const (
	Open      LetterState = "open"
	Queued    LetterState = "queued" // for a replay
	Replayed  LetterState = "replayed"
	Discarded LetterState = "discarded"
)

// LetterStates lists them all.
var LetterStates = []LetterState{Open, Queued, Replayed, Discarded}

// DeadLetter is a message that one consumer could not deal with: an event of the log, or else a broker's record.
type DeadLetter struct {
	ID          uuid.UUID `bun:",pk"`
	TenantID    tenant.ID
	ConsumerID  uuid.UUID
	State       LetterState
	Topic       string
	EventNumber int64   `bun:",nullzero"`
	Record      *Record `bun:",type:jsonb"`
	Place       string  `bun:",nullzero"`
	Cause       string
	Attempts    int
	CreatedAt   time.Time
	UpdatedAt   time.Time

	Consumer string `bun:",scanonly"` // its name

	event *event.Event
}

// Headers returns what a dead letter's copy on a broker gets beside the message's own headers.
func (l *DeadLetter) Headers() map[string]string {
	return map[string]string{"dlt-id": l.ID.String(), "dlt-agent": l.Consumer, "dlt-original-topic": l.Topic, "dlt-cause": l.Cause}
}

// bury stores a dead letter, once. What an agent failed to take from the log also goes back into it, for the topic's dead-letter topic.
func (s *Service) bury(ctx context.Context, tx *postgres.Tx, c Consumer, l *DeadLetter, failed deadError) error {
	l.ID, l.TenantID, l.ConsumerID, l.Consumer, l.State = postgres.NewID(), c.TenantID, c.ID, c.Name, Open
	l.Cause, l.Attempts, l.CreatedAt, l.UpdatedAt = fmt.Sprintf("%.1000s", failed.cause), failed.attempts, s.Now(), s.Now()
	twin := map[bool]string{true: "(consumer_id, place)", false: "(event_number, consumer_id)"}[l.Record != nil]
	_, err := tx.NewInsert().Model(l).On("CONFLICT " + twin + " DO UPDATE").
		Set("state = excluded.state, cause = excluded.cause, updated_at = excluded.updated_at").Returning("id").Exec(ctx)
	if err != nil {
		return fmt.Errorf("store a dead letter: %w", err)
	}
	s.Log.WarnContext(ctx, "a message became a dead letter", "tenant", c.TenantID, "consumer", c.Name, "letter", l.ID)
	if l.event == nil || c.ProviderID != "" {
		return nil
	}
	e := *l.event
	e.Type, e.Topic, e.Headers = e.Type+DeadLetterSuffix, e.Topic+DeadLetterSuffix, l.Headers()
	maps.Copy(e.Headers, l.event.Headers)
	return s.Events.Put(ctx, tx, e)
}

// LetterFilter narrows the dead letters. Zero fields match everything.
type LetterFilter struct {
	State    LetterState
	Consumer uuid.UUID
	Cause    string // a part of it, in any case
	IDs      []uuid.UUID
}

func (s *Service) narrow(ctx context.Context, q bun.QueryBuilder, t tenant.ID, f LetterFilter) {
	q.Where("tenant_id = ?0 AND (?1 = '' OR state = ?1)", t, fault.Storable(string(f.State)))
	if cause := strings.TrimSuffix(strings.TrimSpace(f.Cause), "."); cause != "" {
		q.Where("?", postgres.Texts{Table: "dead_letters", ID: "id", Column: "cause"}.Containing(ctx, s.DB, t, cause))
	}
	if f.Consumer != uuid.Nil {
		q.Where("consumer_id = ?", f.Consumer)
	}
	if f.IDs != nil {
		q.Where("id = ANY(?)", pgdialect.Array(f.IDs))
	}
}

func (s *Service) selectLetters(ctx context.Context, t tenant.ID, f LetterFilter) *bun.SelectQuery {
	q := s.DB.NewSelect().ColumnExpr("(SELECT name FROM consumers WHERE id = consumer_id) AS consumer")
	s.narrow(ctx, q.QueryBuilder(), t, f)
	return q
}

// DeadLetters returns a page of the tenant's dead letters, newest first, without their records.
func (s *Service) DeadLetters(ctx context.Context, t tenant.ID, f LetterFilter, p postgres.Paging) (postgres.Page[DeadLetter], error) {
	q := s.selectLetters(ctx, t, f).ColumnExpr("id, tenant_id, consumer_id, state, topic, event_number, cause, attempts, created_at, updated_at")
	return postgres.NewestFirst(ctx, q, p, func(l DeadLetter) uuid.UUID { return l.ID })
}

// DeadLetter returns a dead letter and its message, whose value is nil once erased. Another tenant's is NotFound.
func (s *Service) DeadLetter(ctx context.Context, t tenant.ID, id uuid.UUID) (l DeadLetter, m Message, err error) {
	if err := s.selectLetters(ctx, t, LetterFilter{IDs: []uuid.UUID{id}}).Model(&l).ColumnExpr("?TableColumns").Scan(ctx); err != nil {
		return l, m, postgres.Found(err, "dead letter")
	}
	if l.Record != nil {
		return l, l.Record.message(t), nil
	}
	e, err := s.Events.Get(ctx, t, l.EventNumber)
	if fault.KindOf(err) == fault.NotFound {
		return l, m, nil
	}
	return l, messageOf(e), err
}

// Replay queues the open dead letters that match, each for the one consumer that failed on it, and returns their number.
func (s *Service) Replay(ctx context.Context, t tenant.ID, f LetterFilter) (int, error) {
	n, err := s.settle(ctx, t, f, Queued)
	return n, cmp.Or(err, s.queueDue(ctx))
}

// Discard gives up the open dead letters that match, and returns their number.
func (s *Service) Discard(ctx context.Context, t tenant.ID, f LetterFilter) (int, error) {
	return s.settle(ctx, t, f, Discarded)
}

// Settle is Replay or Discard.
type Settle func(context.Context, tenant.ID, LetterFilter) (int, error)

// SettleOne settles a dead letter and returns it. One that is not open is a Conflict.
func (s *Service) SettleOne(ctx context.Context, t tenant.ID, id uuid.UUID, settle Settle) (DeadLetter, error) {
	n, err := settle(ctx, t, LetterFilter{IDs: []uuid.UUID{id}})
	if err != nil {
		return DeadLetter{}, err
	}
	l, _, err := s.DeadLetter(ctx, t, id)
	if err == nil && n == 0 {
		err = fault.New(fault.Conflict, "this dead letter is %s already", l.State)
	}
	return l, err
}

func (s *Service) settle(ctx context.Context, t tenant.ID, f LetterFilter, state LetterState) (int, error) {
	q := s.DB.NewUpdate().Table("dead_letters").Set("state = ?, updated_at = ?", state, s.Now())
	f.State = Open
	s.narrow(ctx, q.QueryBuilder(), t, f)
	res, err := q.Exec(ctx)
	if err != nil {
		return 0, err
	}
	n, err := res.RowsAffected()
	return int(n), err
}

// replay tries each of the consumer's queued dead letters. One that fails is open again, with its new cause.
func (f *feeder) replay(ctx context.Context) error {
	var ids []uuid.UUID
	if err := f.DB.NewRaw("SELECT id FROM dead_letters WHERE consumer_id = ? AND state = ? ORDER BY id LIMIT 1000", f.ID, Queued).Scan(ctx, &ids); err != nil {
		return err
	}
	for i := 0; i < len(ids) && f.inTime(); i++ {
		l, m, err := f.DeadLetter(ctx, f.TenantID, ids[i])
		if err != nil {
			return err
		}
		failed, err := f.retry(ctx, m)
		if err != nil {
			return err
		}
		if l.State, l.UpdatedAt = Replayed, f.Now(); failed != nil {
			l.State, l.Cause, l.Attempts = Open, fmt.Sprintf("%.1000s", failed.cause), l.Attempts+failed.attempts
		}
		if _, err := f.DB.NewUpdate().Model(&l).Column("state", "cause", "attempts", "updated_at").WherePK().Exec(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (f *feeder) retry(ctx context.Context, m Message) (*deadError, error) {
	switch {
	case m.Record == nil && m.Value == nil:
		return &deadError{cause: erasedCause}, nil
	case f.agent != nil:
		return f.run(ctx, *f.agent, m)
	}
	wants, err := f.wants(ctx, m.Event)
	if wants {
		_, err = f.sink.Send(ctx, f.target, []event.Event{*m.Event})
	}
	if err == nil || ctx.Err() != nil {
		return nil, err
	}
	return &deadError{f.explain(ctx, err).Message, 1}, nil
}

// Prune removes the dead letters that were settled long ago.
func (s *Service) Prune(ctx context.Context) error {
	_, err := s.DB.ExecContext(ctx, "DELETE FROM dead_letters WHERE state IN (?, ?) AND updated_at < ?", Replayed, Discarded, s.Now().Add(-settledFor))
	return err
}

// EraseLetters forgets what the tenant's dead letters hold about these subjects. One of an event loses its cause, which may
// quote the event, and is discarded. One of a broker's record goes if it has the customer as its key or names a subject.
func EraseLetters(ctx context.Context, tx *postgres.Tx, t tenant.ID, customer string, subjects []uuid.UUID) error {
	_, err := tx.ExecContext(ctx, `
		WITH records AS (
			DELETE FROM dead_letters WHERE tenant_id = ?0 AND record IS NOT NULL AND (decode(record->>'key', 'base64') = convert_to(?2, 'UTF8') OR EXISTS (
				SELECT FROM unnest(?1::uuid[]) AS subject, (
					SELECT record->>'key' UNION ALL SELECT record->>'value' UNION ALL SELECT jsonb_path_query(record, '$.headers[*].value') #>> '{}') AS parts (part)
				WHERE position(convert_to(subject::text, 'UTF8') IN decode(part, 'base64')) > 0)))
		UPDATE dead_letters SET cause = ?3, state = CASE state WHEN ?4 THEN state ELSE ?5 END
		WHERE tenant_id = ?0 AND event_number IN (SELECT number FROM events WHERE subject = ANY(?1))`,
		t, pgdialect.Array(subjects), customer, erasedCause, Replayed, Discarded)
	return err
}
