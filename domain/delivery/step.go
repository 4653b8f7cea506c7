package delivery

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	leasePrefix = "consumer "
	// stint is how long one job goes on before it makes room for others, and sees its connection's edits.
	stint = 5 * time.Second
	// leastRead is how many events are looked at in one go, however few are sent at once.
	leastRead = 200
	// firstRead bounds a step's first read, as nothing is being sent meanwhile.
	firstRead = 4000
)

// feeder is one job's hold on one consumer.
type feeder struct {
	*Service
	Consumer
	sink   Sink
	agent  *Agent             // nil for a destination
	target *connection.Target // nil for an agent
	selection
	until time.Time
	// reached says that the destination has taken or refused an event in this step.
	reached bool
	// onNotice says that the event that it failed on tells of a connection's health.
	onNotice bool
}

// Step replays a consumer's queued dead letters, and gives it the events that it has yet to get. Two at once make one.
func (s *Service) Step(ctx context.Context, id uuid.UUID) error {
	err := lease.Hold(ctx, s.DB, leasePrefix+id.String(), func(ctx context.Context, _ *lease.Lease) error {
		f := &feeder{Service: s, until: time.Now().Add(stint)}
		err := s.DB.NewRaw("UPDATE consumers SET turn = turn + 1 WHERE id = ? AND "+Due+" RETURNING *", id, s.Now()).Scan(ctx, &f.Consumer)
		if err != nil {
			return err
		}
		if err = f.open(ctx); err == nil {
			err = guarded(func() error { return f.feed(ctx) })
		}
		if err == nil || errors.Is(err, sql.ErrNoRows) || errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		return f.fail(context.WithoutCancel(ctx), err)
	})
	if errors.Is(err, lease.ErrTaken) {
		return nil
	}
	if errors.Is(err, sql.ErrNoRows) { // nothing was due, or a person has moved the consumer
		err = nil
	}
	return cmp.Or(err, s.queueDue(ctx))
}

func (f *feeder) open(ctx context.Context) (err error) {
	if f.ProviderID == "" {
		agent, known := f.Service.agent(f.Name)
		if !known {
			return fmt.Errorf("this process has no agent %s", f.Name)
		}
		f.agent, f.sink, f.selection = &agent, agentSink{f.Service, agent}, selection{types: []string{agent.Type}}
		return nil
	}
	f.sink = f.Sinks[f.ProviderID]
	if f.target, err = f.Connections.Open(ctx, f.TenantID, f.ID); err != nil {
		return err
	}
	f.target.InRun, f.selection = true, selectionOf(f.target.Settings)
	f.buried = f.sink.Policy().HasTopics
	if why := f.target.Barred(); why != "" {
		return &connection.Failure{Message: why}
	}
	return nil
}

func (f *feeder) inTime() bool { return time.Now().Before(f.until) }

// backlogs keeps the memory of pages from one step for the next. Fresh memory takes longer to touch than a page takes to read.
var backlogs = sync.Pool{New: func() any { return &[2]event.Backlog{} }}

// feed reads each batch while the one before it is being sent.
func (f *feeder) feed(ctx context.Context) error {
	if err := f.replay(ctx); err != nil || !f.Follows {
		return err
	}
	memory, limit := backlogs.Get().(*[2]event.Backlog), max(f.sink.Policy().Batch, leastRead)
	events, err := f.Events.Next(ctx, &memory[0], f.TenantID, f.Position, min(limit, firstRead))
	for page := 1; err == nil && len(events) > 0 && f.inTime(); page++ {
		sending := events
		var reading sync.WaitGroup
		reading.Go(func() {
			events, err = f.Events.Next(ctx, &memory[page%2], f.TenantID, sending[len(sending)-1].Number, limit)
		})
		if err := f.sendAll(ctx, sending); err != nil {
			return err // without the memory, which the sink may still hold
		}
		reading.Wait()
	}
	backlogs.Put(memory)
	return err
}

// sendAll deals with all events, or with as many as the stint has time for.
func (f *feeder) sendAll(ctx context.Context, events []event.Event) error {
	for len(events) > 0 && f.inTime() {
		done, err := f.send(ctx, events)
		if err != nil {
			return err
		}
		events = events[done:]
	}
	return nil
}

// send delivers the first batch of wanted events, commits the position, and returns how many events are dealt with.
func (f *feeder) send(ctx context.Context, events []event.Event) (int, error) {
	var cause error
	done, batch := 0, f.sink.Policy().Batch
	var wanted []event.Event
	places := make([]int, 0, min(batch, len(events)))
	for ; done < len(events) && len(places) < batch; done++ {
		var wants bool
		if wants, cause = f.wants(ctx, &events[done]); cause != nil {
			break
		} else if !wants {
			continue
		}
		if places = append(places, done); len(wanted) == done { // none is left out so far, so nothing is copied
			wanted = slices.Clip(events[:done+1])
		} else {
			wanted = append(wanted, events[done])
		}
	}
	sent := 0
	if len(wanted) > 0 {
		var err error
		if sent, err = f.sink.Send(ctx, f.target, wanted); err != nil {
			done, cause = places[sent], err
		}
	}
	if sent > 0 {
		f.reached = true
		f.Delivered, f.DeliveredAt, f.Failures, f.FailingSince, f.Problem = f.Delivered+int64(sent), f.Now(), 0, time.Time{}, ""
	}
	if done > 0 {
		f.Position = events[done-1].Number
	}
	var letter *DeadLetter
	var failed *deadError
	if cause != nil && ctx.Err() == nil {
		var passed int
		f.onNotice = events[done].Type == string(connection.Failing) || events[done].Type == string(connection.Recovered)
		if failed, passed = f.blame(ctx, cause, events[done:]); failed != nil {
			// It is read again, as its copy and its cause would undo an erasure that came during the retries.
			e, err := f.Events.Get(ctx, f.TenantID, events[done].Number)
			if err != nil {
				return 0, err
			}
			if e.Data != nil {
				letter = &DeadLetter{Topic: e.Topic, EventNumber: e.Number, event: &e}
			}
			done += 1 + passed
			f.Position, f.Failures, f.FailingSince, f.Problem, cause = events[done-1].Number, 0, time.Time{}, "", nil
		}
	}
	return done, cmp.Or(f.commit(context.WithoutCancel(ctx), letter, failed), cause)
}

// blame decides whether the first of the events is to become a dead letter. An endpoint may crash on one event as if it were
// down, so after the retries the next wanted one is tried: blame then also returns how many events behind the first that dealt with.
func (f *feeder) blame(ctx context.Context, cause error, events []event.Event) (*deadError, int) {
	if failed, ok := errors.AsType[*deadError](cause); ok {
		return failed, 0
	}
	failed := &deadError{fault.Storable(cause.Error()), f.Failures + 1}
	if refusal, ok := errors.AsType[*RefusalError](cause); ok {
		if !f.FailingSince.IsZero() { // the outage is over, and its failures were not this event's
			f.Failures, f.FailingSince, f.reached, failed.attempts = 0, time.Time{}, true, 1
		}
		if refusal.Final || f.Failures >= retries {
			return failed, 0
		}
		return nil, 0
	}
	if failure := connection.FailureOf(cause); f.Failures < retries || failure.Status != http.StatusInternalServerError || failure.RetryAfter > 0 {
		return nil, 0
	}
	for i, e := range events[1:] {
		if wants, err := f.wants(ctx, &e); err != nil {
			break
		} else if wants {
			if _, err := f.sink.Send(ctx, f.target, []event.Event{e}); err != nil {
				break
			}
			f.Delivered, f.DeliveredAt, f.reached = f.Delivered+1, f.Now(), true
			return failed, i + 1
		}
	}
	return nil, 0
}

// commit stores the consumer's state, with a dead letter if there is one. It returns sql.ErrNoRows if the step has been overtaken.
func (f *feeder) commit(ctx context.Context, letter *DeadLetter, failed *deadError) error {
	err := f.DB.InTx(ctx, func(tx *postgres.Tx) error {
		err := postgres.Touched(tx.NewUpdate().Model(&f.Consumer).ExcludeColumn("name", "enabled", "reading").WherePK().Where("turn = ?", f.Turn).Exec(ctx))
		if err != nil || letter == nil {
			return err
		}
		return f.bury(ctx, tx, f.Consumer, letter, *failed)
	})
	// A refusal leaves the connection healthy. Else each would cause two more events, which could be refused in turn.
	switch {
	case err != nil || f.target == nil:
		return err
	case f.Stopped:
		return f.Connections.GiveUp(ctx, f.target, f.Problem)
	case f.onNotice && f.Failures == 1: // likewise, or an endpoint that limits its rate would be fed its own failures for ever
		return nil
	case !f.FailingSince.IsZero():
		return f.Connections.SetHealth(ctx, f.target, f.Problem)
	case f.reached:
		return f.Connections.SetHealth(ctx, f.target, f.readingProblem(f.Consumer))
	}
	return nil
}

// fail notes why the consumer got no further, and when it is tried again.
func (f *feeder) fail(ctx context.Context, cause error) error {
	explained := f.explain(ctx, cause)
	policy := agentSink{}.Policy()
	if f.sink != nil {
		policy = f.sink.Policy()
	}
	if explained.Waiting() {
		f.DueAt = explained.ResumeAt
		return f.commit(ctx, nil, nil)
	}
	now := f.Now()
	if postgres.Unreachable(cause) { // our own outage must not move the destination on to its long waits
		f.DueAt = now.Add(time.Second)
		return f.commit(ctx, nil, nil)
	}
	if _, refused := errors.AsType[*RefusalError](cause); refused { // soon, as the events behind it are waiting
		f.Failures, f.Problem = f.Failures+1, explained.Message
		f.DueAt = now.Add(min(policy.Pause(f.Failures), time.Second<<f.Failures))
		return f.commit(ctx, nil, nil)
	}
	if f.FailingSince.IsZero() {
		f.Failures = 0 // they were refusals
	}
	f.Failures, f.FailingSince, f.Problem = f.Failures+1, cmp.Or(f.FailingSince, now), explained.Message
	f.DueAt = now.Add(max(policy.Pause(f.Failures), min(explained.RetryAfter, 24*time.Hour)))
	if f.Stopped = errors.Is(cause, ErrGone) || (policy.Patience > 0 && now.Sub(f.FailingSince) >= policy.Patience); f.Stopped {
		f.Problem = "delivery has stopped until you resume it: " + f.Problem
	}
	return f.commit(ctx, nil, nil)
}

func (f *feeder) explain(ctx context.Context, cause error) connection.Failure {
	if refusal, ok := errors.AsType[*RefusalError](cause); ok {
		return connection.Failure{Message: fault.Storable(refusal.Cause)}
	}
	return connection.Explain(ctx, f.Log, f.ID, cause)
}
