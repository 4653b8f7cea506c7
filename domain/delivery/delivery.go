// Package delivery hands a tenant's events on: to destinations, which are connections, and to agents, which are Go code.
// Each consumer has its own position in the log, which moves only once the work or the dead letter is safe. So delivery
// is at least once and in order, and a consumer that fails holds up no other.
package delivery

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Sink speaks the protocol of one kind of destination.
type Sink interface {
	// Send delivers events in order, and returns how many of the first are safely there. An error is about
	// the one that follows: a *RefusalError blames that event, and any other error the destination. The events' memory is used again after it.
	Send(ctx context.Context, to *connection.Target, events []event.Event) (int, error)
	Policy() Policy
}

// Policy is how a kind of destination is fed.
type Policy struct {
	// Batch is the most events that one Send gets.
	Batch int
	// Pause returns how long to wait after so many failures in a row.
	Pause func(failures int) time.Duration
	// Patience is how long a destination may fail before it is stopped; zero for ever.
	Patience time.Duration
	// HasTopics says that it also gets the copies that go to dead-letter topics.
	HasTopics bool
}

// RefusalError says that a destination works, but does not take one event. After the retries, the event becomes a dead letter.
type RefusalError struct {
	Cause string
	Final bool // no retry can help
}

func (r *RefusalError) Error() string { return r.Cause }

// ErrGone says that a destination has asked to get nothing more. It is stopped at once.
var ErrGone = &connection.Failure{Message: "the destination says that it is gone for good"}

// retries is how often a message is tried again before it becomes a dead letter.
const retries = 5

// Service is the way to consumers and dead letters.
type Service struct{ Deps }

// Deps is what a Service works with.
type Deps struct {
	DB          *postgres.DB
	Queue       *queue.Queue
	Events      *event.Log
	Connections *connection.Service
	// Sinks are by the id of their provider.
	Sinks  map[string]Sink
	Agents []Agent
	// ErrorHandlers replace the default for the agents of a topic, by its alias.
	ErrorHandlers map[string]ErrorHandler
	Log           *slog.Logger
	Now           func() time.Time
}

// NewService returns a Service that the log wakes.
func NewService(deps Deps) *Service {
	s := &Service{deps}
	for i, a := range s.Agents {
		if a.Topic == "" {
			s.Agents[i].Topic = deps.Events.TopicOf(a.Type)
		}
	}
	connection.Changed.Subscribe(deps.Events, "delivery.destinations", s.track)
	deps.Events.OnNews = s.queueDue
	return s
}

// track keeps a consumer for each destination. A new one gets the events that follow its creation, and an edit ends a wait or a stop.
func (s *Service) track(ctx context.Context, tx *postgres.Tx, e event.Event, c connection.Notice) error {
	if s.Sinks[c.Provider] == nil {
		return nil
	}
	consumer := Consumer{ID: c.ID, TenantID: e.TenantID, ProviderID: c.Provider, Name: c.Name, Enabled: c.Enabled, Follows: true, Position: e.Number, DueAt: s.Now()}
	_, err := tx.NewInsert().Model(&consumer).On("CONFLICT (id) DO UPDATE").
		Set("turn = consumer.turn + 1, name = excluded.name, enabled = excluded.enabled, due_at = excluded.due_at, failures = 0, failing_since = NULL, problem = '', stopped = false").Exec(ctx)
	return err
}

// agentID is the id of an agent's consumer in one tenant.
func agentID(t uuid.UUID, name string) uuid.UUID { return uuid.NewMD5(t, []byte(name)) }
