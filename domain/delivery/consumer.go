package delivery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Consumer is a destination or an agent, with its position in one tenant's events.
type Consumer struct {
	ID         uuid.UUID `bun:",pk"` // a destination's is its connection's
	TenantID   tenant.ID
	ProviderID string // empty for an agent
	Name       string
	Enabled    bool
	Follows    bool  // false for an agent that only a broker feeds
	Position   int64 // the last event that it has dealt with

	Delivered   int64
	DeliveredAt time.Time `bun:",nullzero"`

	Turn         int
	DueAt        time.Time // nothing is sent before this
	Failures     int       // in a row
	FailingSince time.Time `bun:",nullzero"`
	Problem      string
	Stopped      bool // it stayed dead, and waits for a person

	Reading map[string]string `bun:",type:jsonb,nullzero"` // of a binding: why an agent cannot read through it, by the agent's name
}

// MaxLag is where the count of a consumer's backlog ends.
const MaxLag = 100_000

// State is a consumer with its backlog.
type State struct {
	Consumer
	Lag         int       // the events that it has yet to look at, up to MaxLag
	OldestAt    time.Time `bun:",nullzero"` // the time of the first of them
	DeadLetters int       // that are open
}

// Condition is how a consumer is doing.
type Condition string

// The conditions.
const (
	UpToDate   Condition = "up_to_date"
	CatchingUp Condition = "catching_up"
	Retrying   Condition = "retrying"
	Stopped    Condition = "stopped"
	Disabled   Condition = "disabled"
)

// Condition sums the state up.
func (s State) Condition() Condition {
	switch {
	case !s.Enabled:
		return Disabled
	case s.Stopped:
		return Stopped
	case s.Problem != "":
		return Retrying
	case s.Lag > 0:
		return CatchingUp
	}
	return UpToDate
}

// NextTry returns when a consumer that is retrying is tried again, or else zero.
func (s State) NextTry() time.Time {
	if s.Condition() != Retrying {
		return time.Time{}
	}
	return s.DueAt
}

// States returns the tenant's consumers by name, or only those with these ids.
func (s *Service) States(ctx context.Context, t tenant.ID, ids ...uuid.UUID) (states []State, err error) {
	if err := s.Events.Deliver(ctx); err != nil { // a destination that was just made has no consumer before that
		return nil, err
	}
	err = s.DB.NewRaw(`
		SELECT c.*, backlog.*,
			(SELECT coalesce(sum(count), 0) FROM totals WHERE name = 'dead letters' AND tenant_id = ?0 AND key = ARRAY[c.id::text]) AS dead_letters
		FROM consumers c, LATERAL (SELECT count(*) AS lag, min(time) AS oldest_at FROM (
			SELECT time FROM events WHERE c.follows AND tenant_id = ?0 AND number > c.position ORDER BY number LIMIT ?2) AS e) AS backlog
		WHERE tenant_id = ?0 AND (id = ANY(?1) OR ?3) ORDER BY lower(name), id`, t, pgdialect.Array(ids), MaxLag, len(ids) == 0).Scan(ctx, &states)
	return states, err
}

// State returns one consumer. Another tenant's is NotFound.
func (s *Service) State(ctx context.Context, t tenant.ID, id uuid.UUID) (State, error) {
	states, err := s.States(ctx, t, id)
	if len(states) == 0 {
		return State{}, cmp.Or(err, fault.New(fault.NotFound, "destination not found"))
	}
	return states[0], nil
}

// Resume ends a consumer's wait or stop. It goes on where it was.
func (s *Service) Resume(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	if _, err := s.consumer(ctx, t, id); err != nil {
		return err
	}
	return s.restart(ctx, id, s.DB.NewRaw("position"))
}

// Rewind has a consumer get the tenant's events again, or skip ahead, from a time on.
func (s *Service) Rewind(ctx context.Context, t tenant.ID, id uuid.UUID, from time.Time) error {
	switch c, err := s.consumer(ctx, t, id); {
	case err != nil:
		return err
	case !c.Follows:
		return fault.New(fault.Conflict, "this agent reads only a broker's topics, and has no position in the event log")
	case from.After(s.Now()):
		return fault.OnField(fault.Invalid, "from", "must not be in the future")
	}
	position, err := s.Events.Before(ctx, t, "", from)
	if err != nil {
		return err
	}
	return s.restart(ctx, id, s.DB.NewRaw("?", position))
}

// consumer is State without the count of the backlog.
func (s *Service) consumer(ctx context.Context, t tenant.ID, id uuid.UUID) (c Consumer, err error) {
	if err = s.Events.Deliver(ctx); err == nil {
		err = s.DB.NewSelect().Model(&c).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	}
	return c, postgres.Found(err, "destination")
}

func (s *Service) restart(ctx context.Context, id uuid.UUID, position *bun.RawQuery) error {
	// The new turn tells a step that is under way to stop.
	_, err := s.DB.ExecContext(ctx, `
		UPDATE consumers SET position = ?, turn = turn + 1, due_at = ?, failures = 0, failing_since = NULL, problem = '', stopped = false
		WHERE id = ?`, position, s.Now(), id)
	return cmp.Or(err, s.queueDue(ctx))
}

// Queue is the queue of deliveries.
const Queue = "delivery"

// StepArgs is the job that brings a consumer up to date.
type StepArgs struct {
	queue.Step
}

// Kind names the job.
func (StepArgs) Kind() string { return "delivery.step" }

// Due is an SQL condition on consumers: there is work for it at the time that is its argument.
const Due = `enabled AND NOT stopped AND due_at <= ? AND (
	follows AND position < (SELECT max(number) FROM events WHERE tenant_id = consumers.tenant_id)
	OR EXISTS (SELECT FROM dead_letters WHERE consumer_id = consumers.id AND state = 'queued'))`

// Awaited is an SQL condition on events: an enabled consumer has yet to get it, or a dead letter needs it.
const Awaited = `(EXISTS (SELECT FROM consumers c WHERE c.tenant_id = events.tenant_id AND c.enabled AND c.follows AND c.position < events.number)
	OR EXISTS (SELECT FROM dead_letters WHERE event_number = events.number AND state IN ('open', 'queued')))`

func (s *Service) agentConsumer(t tenant.ID, a Agent) Consumer {
	return Consumer{ID: agentID(t, a.Name), TenantID: t, Name: a.Name, Enabled: true, Follows: a.Type != "", DueAt: s.Now()}
}

// Sweep gives each tenant a consumer for each agent that follows the log, from its start, and queues the work that is due.
func (s *Service) Sweep(ctx context.Context) error {
	names := make([]string, len(s.Agents))
	for i, a := range s.Agents {
		if names[i] = a.Name; a.Type == "" {
			continue
		}
		var lacking []tenant.ID
		err := s.DB.NewRaw("SELECT id FROM tenants EXCEPT SELECT tenant_id FROM consumers WHERE provider_id = '' AND name = ?", a.Name).Scan(ctx, &lacking)
		for i := 0; i < len(lacking) && err == nil; i++ {
			_, err = s.DB.NewInsert().Model(new(s.agentConsumer(lacking[i], a))).On("CONFLICT DO NOTHING").Exec(ctx)
		}
		if err != nil {
			return fmt.Errorf("add agent %s: %w", a.Name, err)
		}
	}
	// An agent that is no longer in the program must not hold events back from retention.
	_, err := s.DB.ExecContext(ctx, "UPDATE consumers SET enabled = NOT enabled WHERE provider_id = '' AND enabled <> (name = ANY(?))", pgdialect.Array(names))
	return cmp.Or(err, s.queueDue(ctx))
}

func (s *Service) queueDue(ctx context.Context) error {
	var due []Consumer
	if err := s.DB.NewSelect().Model(&due).ModelTableExpr("consumers").ColumnExpr("*").Where(Due, s.Now()).Where(lease.Free, leasePrefix).Order("id").Scan(ctx); err != nil || len(due) == 0 {
		return err
	}
	jobs := make([]river.JobArgs, len(due))
	for i, c := range due {
		// Each destination is a party of its own: that two are webhooks says nothing of their hosts.
		jobs[i] = StepArgs{queue.Step{ID: c.ID, Turn: c.Turn, Tenant: c.TenantID, Provider: c.ID.String(), Queue: Queue}}
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.Queue.Add(ctx, tx, jobs...) })
}

func (s *Service) agent(name string) (Agent, bool) {
	i := slices.IndexFunc(s.Agents, func(a Agent) bool { return a.Name == name })
	if i < 0 {
		return Agent{}, false
	}
	return s.Agents[i], true
}
