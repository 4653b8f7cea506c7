package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// MaxMessageBytes is the size of the largest message from a broker that an agent gets.
const MaxMessageBytes = 1 << 20

// Message is what an agent gets beside its payload.
type Message struct {
	// Tenant is the log's or the binding's. Nothing in a record can change it.
	Tenant  tenant.ID
	Key     string
	Headers map[string]string
	Time    time.Time
	Value   []byte
	// Event is set for a message from the log, and Record for one from a broker.
	Event  *event.Event
	Record *Record
}

// Record is a broker's record as it came.
type Record struct {
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Time      time.Time `json:"time"`
	Key       []byte    `json:"key"`
	Value     []byte    `json:"value"`
	Headers   []Header  `json:"headers"`
}

// Header is one of a record's headers. A name can repeat.
type Header struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

func (r *Record) message(t tenant.ID) Message {
	m := Message{Tenant: t, Key: string(r.Key), Headers: map[string]string{}, Time: r.Time, Value: r.Value, Record: r}
	for _, h := range r.Headers {
		m.Headers[h.Name] = string(h.Value)
	}
	return m
}

func messageOf(e event.Event) Message {
	e.Data = slices.Clone(e.Data) // an agent may keep it
	return Message{Tenant: e.TenantID, Key: KeyOf(e), Headers: e.Headers, Time: e.Time, Value: e.Data, Event: &e}
}

// KeyOf returns the key by which an event stays in order: its own, or else its subject.
func KeyOf(e event.Event) string { return string(AppendKey(nil, &e)) }

// AppendKey appends KeyOf an event to b.
func AppendKey(b []byte, e *event.Event) []byte {
	if e.Key != "" {
		return append(b, e.Key...)
	}
	subject, _ := e.Subject.MarshalText() // it cannot fail
	return append(b, subject...)
}

// Agent is Go code that runs for each message of a topic, in every tenant. It can get a message twice.
type Agent struct {
	// Name keys its positions and dead letters.
	Name string
	// Type is the type of event that it takes from the log, and whose schema a broker's records must meet.
	// Without one, it takes only a broker's records, whatever they hold.
	Type string
	// Topic is the alias of its topic; by default the type's.
	Topic string
	// Handle is tried again after an error or a panic, unless the error is an Invalid fault.
	Handle func(context.Context, Message) error
	// Unfit, if set, is told of a broker's record that Handle does not get: an empty, oversized or invalid one.
	Unfit func(ctx context.Context, m Message, flaw error) error
}

// On returns an agent that gets the payloads of one type of event.
func On[T any](kind event.Type[T], name string, onMessage func(context.Context, T, Message) error) Agent {
	return Agent{Name: name, Type: string(kind), Handle: func(ctx context.Context, m Message) error {
		var payload T
		if err := json.Unmarshal(m.Value, &payload); err != nil {
			return fault.New(fault.Invalid, "the payload cannot be read: %v", err)
		}
		return onMessage(ctx, payload, m)
	}}
}

// ErrorHandler decides what becomes of the messages that a topic's agents fail on.
type ErrorHandler struct {
	Retries int
	// Pause is the wait before the first retry. It doubles with each.
	Pause time.Duration
	// Timeout ends the context of an attempt, which then counts as failed. By default it is 30 seconds.
	Timeout time.Duration
	// Recover, if set, is called when the retries are used up. Unless it fails too, there is no dead letter.
	Recover func(ctx context.Context, m Message, cause error) error
}

var defaultHandler = ErrorHandler{Retries: retries, Pause: 50 * time.Millisecond}

// deadError is why a message is to become a dead letter.
type deadError struct {
	cause    string
	attempts int
}

// run gives a message to an agent, with the retries of its topic. Its error says only that the work was cut off.
func (s *Service) run(ctx context.Context, a Agent, m Message) (*deadError, error) {
	handler, own := s.ErrorHandlers[a.Topic]
	if !own {
		handler = defaultHandler
	}
	for attempt := 1; ; attempt++ {
		err := guarded(func() error { return s.attempt(ctx, a, m, cmp.Or(handler.Timeout, 30*time.Second)) })
		switch {
		case err == nil || ctx.Err() != nil:
			return nil, err
		case attempt <= handler.Retries && fault.KindOf(err) != fault.Invalid:
			select {
			case <-ctx.Done():
			case <-time.After(handler.Pause << min(attempt-1, 10)):
			}
			continue
		case handler.Recover != nil && guarded(func() error { return handler.Recover(ctx, m, err) }) == nil:
			return nil, nil
		}
		return &deadError{connection.Explain(ctx, s.Log.With("agent", a.Name), m.Tenant, err).Message, attempt}, nil
	}
}

func guarded(fn func() error) (err error) {
	defer fault.Recover(&err)
	return fn()
}

func (s *Service) attempt(ctx context.Context, a Agent, m Message, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.check(ctx, a, m); a.Unfit != nil && fault.KindOf(err) == fault.Invalid {
		return cmp.Or(a.Unfit(ctx, m, err), err)
	} else if err != nil {
		return err
	}
	err := a.Handle(ctx, m)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Unavailable, "the agent took longer than %s", timeout)
	}
	return err
}

func (s *Service) check(ctx context.Context, a Agent, m Message) error {
	switch {
	case m.Record == nil:
	case len(m.Value) == 0:
		return fault.New(fault.Invalid, "the record is empty")
	case len(m.Value) > MaxMessageBytes:
		return fault.New(fault.Invalid, "the record is larger than the limit of %d MiB", MaxMessageBytes>>20)
	case a.Type != "":
		return s.Events.Check(ctx, m.Tenant, a.Type, m.Value)
	}
	return nil
}

// Consume gives an agent a record that came through one of a tenant's bindings. If the agent fails, the dead letter is stored
// and returned, for the caller to put on the broker too. Only after an error may the record's offset not be committed.
func (s *Service) Consume(ctx context.Context, binding *connection.Target, a Agent, r Record) (*DeadLetter, error) {
	failed, err := s.run(ctx, a, r.message(binding.TenantID))
	if err != nil {
		return nil, err
	}
	consumer := s.agentConsumer(binding.TenantID, a)
	var letter *DeadLetter
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if consumer.DeliveredAt = s.Now(); failed == nil {
			consumer.Delivered = 1
		}
		_, err := tx.NewInsert().Model(&consumer).On("CONFLICT (id) DO UPDATE").
			Set("delivered = consumer.delivered + excluded.delivered, delivered_at = excluded.delivered_at").Exec(ctx)
		if err != nil || failed == nil {
			return err
		}
		for i, h := range r.Headers {
			r.Headers[i].Name = fault.Storable(h.Name)
		}
		if _, err := r.Time.MarshalJSON(); err != nil { // past the year 9999, as when a producer stamps microseconds
			r.Time = time.Time{}
		}
		letter = &DeadLetter{Topic: r.Topic, Record: &r, Place: fmt.Sprint(binding.ID, " ", r.Topic, " ", r.Partition, " ", r.Offset, " ", r.Time.UnixMilli())}
		return s.bury(ctx, tx, consumer, letter, *failed)
	})
	return letter, err
}

// agentSink feeds an agent from the log.
type agentSink struct {
	*Service
	Agent
}

func (agentSink) Policy() Policy {
	return Policy{Batch: 100, Pause: func(failures int) time.Duration { return connection.Backoff(failures, 0) }}
}

func (a agentSink) Send(ctx context.Context, _ *connection.Target, events []event.Event) (int, error) {
	for i, e := range events {
		if failed, err := a.run(ctx, a.Agent, messageOf(e)); err != nil {
			return i, err
		} else if failed != nil {
			return i, failed
		}
	}
	return len(events), nil
}

func (f *deadError) Error() string { return f.cause }
