// Package push takes readings that gateways push. A request is checked, committed to an inbox in a compact form, and only then
// acknowledged. Each tenant's inbox is drained in order, by one worker at a time, in the transaction that stores the readings.
package push

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	// A batch closes at so many values or requests.
	batchValues, batchRequests = 100_000, 1000
	// backlogAge is how old the figure may be that back pressure goes by.
	backlogAge = 500 * time.Millisecond
	// maxBatches bounds a backlog of small batches, and so the cost of measuring it.
	maxBatches = 200_000
	// outboxFactor times MaxBacklog values may wait to be forwarded, as an outage lasts longer than a burst.
	outboxFactor = 10
)

// Service is the way to pushed readings and their sources.
type Service struct {
	Deps
	lanes  sync.Map // of *lane, by the id of an API key
	wake   chan struct{}
	queued chan struct{} // wakes Forward
}

// Deps is what a Service works with.
type Deps struct {
	DB          *postgres.DB
	Meters      *meter.Service
	Connections *connection.Service
	Sender      Sender
	// MaxBacklog is how many of a tenant's values may wait to be stored. As many again may be parked.
	MaxBacklog int
	Log        *slog.Logger
	Now        func() time.Time
}

// NewService returns a Service. Nothing is stored until Run is called.
func NewService(deps Deps) *Service {
	return &Service{Deps: deps, wake: make(chan struct{}, 1), queued: make(chan struct{}, 1)}
}

// lane commits the requests of one API key. Those that arrive during one commit share the next.
type lane struct {
	mu   sync.Mutex
	open *batch // it takes requests while it waits for its turn

	turn sync.Mutex // held during a commit

	backlog backlog // under mu
}

type batch struct {
	data   []byte
	counts []int // the values of each request
	values int

	done chan struct{}
	id   int64
	err  error
}

// backlog is what a tenant has waiting.
type backlog struct {
	values, batches int
	registered      map[string]bool // once too much is parked: the only sources that are taken
	jammed          map[string]bool // once too much waits to be forwarded: the sources that have a part in it
	at              time.Time
}

// ErrKeyGone says that the API key was revoked before the request was committed.
var ErrKeyGone = fault.New(fault.Unauthenticated, "this API key has been revoked")

// Accept commits a request, and returns the id of its receipt. Past the tenant's backlog, it is a Throttled fault.
func (s *Service) Accept(ctx context.Context, key tenant.Key, r Request) (string, error) {
	found, ok := s.lanes.Load(key.ID)
	if !ok {
		found, _ = s.lanes.LoadOrStore(key.ID, &lane{})
	}
	l := found.(*lane)
	l.mu.Lock()
	if err := s.admit(ctx, key.TenantID, l, r); err != nil {
		l.mu.Unlock()
		return "", err
	}
	b, leads := l.open, l.open == nil || l.open.values >= batchValues || len(l.open.counts) >= batchRequests
	if leads {
		b = &batch{done: make(chan struct{})}
		l.open = b
	}
	position := len(b.counts)
	b.data, b.counts, b.values = appendBytes(b.data, r.data), append(b.counts, r.Values), b.values+r.Values
	l.backlog.values += r.Values
	l.mu.Unlock()

	if leads {
		l.turn.Lock()
		l.mu.Lock()
		if l.open == b {
			l.open = nil
		}
		l.mu.Unlock()
		b.id, b.err = s.commit(ctx, key, b)
		l.turn.Unlock()
		close(b.done)
	}
	<-b.done
	return receiptID(b.id, position), b.err
}

func (s *Service) commit(ctx context.Context, key tenant.Key, b *batch) (id int64, err error) {
	// The other requests of the batch depend on it, so the leader's leaving does not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	err = s.DB.Pool.QueryRow(ctx, `
		INSERT INTO push_inbox (tenant_id, received_at, total, counts, data)
		SELECT tenant_id, $2, $3, $4, $5 FROM api_keys WHERE id = $1 RETURNING id`, [16]byte(key.ID), s.Now(), b.values, b.counts, b.data).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		s.lanes.Delete(key.ID)
		return 0, ErrKeyGone
	} else if err != nil {
		return 0, fmt.Errorf("commit pushed readings: %w", err)
	}
	s.signal()
	return id, nil
}

func (s *Service) signal() { nudge(s.wake) }

func nudge(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// admit applies back pressure. The caller holds l.mu.
func (s *Service) admit(ctx context.Context, t tenant.ID, l *lane, r Request) error {
	if time.Since(l.backlog.at) > backlogAge {
		measured, err := s.measure(ctx, t)
		if err != nil {
			return err
		}
		l.backlog = measured
	}
	if l.backlog.values >= s.MaxBacklog || l.backlog.batches >= maxBatches {
		return fault.New(fault.Throttled, "more than %d of your values are waiting to be stored; send this request again later", s.MaxBacklog)
	}
	for source := range r.sources {
		if l.backlog.jammed != nil && l.backlog.jammed[meter.Key(source)] {
			return fault.New(fault.Throttled, "more than %d values are waiting to be forwarded; mend the forwarding of the source %q, or clear its mac", outboxFactor*s.MaxBacklog, source)
		}
		if l.backlog.registered != nil && !l.backlog.registered[meter.Key(source)] {
			return fault.New(fault.Throttled, "more than %d values of unknown sources are parked; register the source %q, or discard some", s.MaxBacklog, source)
		}
	}
	return nil
}

func (s *Service) measure(ctx context.Context, t tenant.ID) (backlog, error) {
	b, parked, unsent := backlog{at: time.Now()}, 0, 0
	err := s.DB.Pool.QueryRow(ctx, `
		SELECT coalesce(sum(total), 0), count(*), (SELECT coalesce(sum(total), 0) FROM push_parked_totals WHERE tenant_id = $1),
			(SELECT coalesce(sum(backlog), 0) FROM push_forwarding WHERE tenant_id = $1 AND due_at IS NOT NULL)
		FROM push_inbox WHERE tenant_id = $1`, t).Scan(&b.values, &b.batches, &parked, &unsent)
	if err == nil && unsent >= outboxFactor*s.MaxBacklog {
		b.jammed, err = s.jammed(ctx, t)
	}
	if err == nil && parked >= s.MaxBacklog {
		b.registered, err = postgres.Pairs[string, bool](ctx, s.DB.NewRaw("SELECT match_key, true FROM data_sources WHERE tenant_id = ?", t))
	}
	if err != nil {
		return b, fmt.Errorf("measure the backlog: %w", err)
	}
	return b, nil
}
