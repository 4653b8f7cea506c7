package push

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
)

// Sender speaks a readings service's protocol.
type Sender interface {
	// Provider is the id of its definition.
	Provider() string
	// Send makes one call with the target's token. A failure that concerns this source alone is Personal, unless its status is 429.
	Send(ctx context.Context, to *connection.Target, mac string, values []Outgoing) error
}

// destination returns the connection that a tenant forwards to, which is its oldest enabled one, or uuid.Nil.
func (s *Service) destination(ctx context.Context, db bun.IDB, t tenant.ID) (id uuid.UUID, err error) {
	err = db.NewRaw("SELECT id FROM connections WHERE tenant_id = ? AND provider_id = ? AND enabled ORDER BY id LIMIT 1", t, s.Sender.Provider()).Scan(ctx, &id)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return id, err
}

// ForwardingDue is a query for the tenants that have values to forward now.
func (s *Service) ForwardingDue() *bun.RawQuery {
	return s.DB.NewRaw(`
		SELECT tenant_id FROM (SELECT DISTINCT ON (tenant_id) tenant_id, id FROM connections WHERE provider_id = ?0 AND enabled ORDER BY tenant_id, id) c
		WHERE (SELECT min(due_at) FROM push_forwarding WHERE tenant_id = c.tenant_id) <= ?1
		AND NOT EXISTS (SELECT FROM push_paces WHERE connection_id = c.id AND resume_at > ?1)`, s.Sender.Provider(), s.Now())
}

func (s *Service) signalOutbox() { nudge(s.queued) }

// Forward empties the outboxes until ctx ends. Any number of processes may run it: one at a time serves a tenant.
func (s *Service) Forward(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map
	for {
		var due []tenant.ID
		if err := s.ForwardingDue().Scan(ctx, &due); err != nil && ctx.Err() == nil {
			s.Log.ErrorContext(ctx, "looking for readings to forward failed", "error", err)
		}
		for _, t := range due {
			if _, taken := busy.LoadOrStore(t, true); taken {
				continue
			}
			running.Go(func() {
				defer busy.Delete(t)
				err := lease.Hold(ctx, s.DB, "forwarding "+t.String(), func(ctx context.Context, _ *lease.Lease) error { return s.dispatch(ctx, t) })
				if err != nil && !errors.Is(err, lease.ErrTaken) && ctx.Err() == nil {
					s.Log.ErrorContext(ctx, "forwarding readings failed and will be tried again", "tenant", t, "error", err)
				}
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-s.queued:
		case <-time.After(time.Second):
		}
	}
}

// send makes one call with a source's oldest parcels, and records how it went. Only a failure to record it is an error.
func (s *Service) send(ctx context.Context, to *connection.Target, source uuid.UUID, parcels []parcel) (failure connection.Failure, err error) {
	var state struct {
		MAC      string `bun:"mac"`
		Unsent   map[string]int
		Failures int
	}
	err = s.DB.NewRaw("SELECT mac, unsent, failures FROM data_sources JOIN push_forwarding ON source_id = id WHERE id = ? AND mac <> ''", source).Scan(ctx, &state)
	if errors.Is(err, sql.ErrNoRows) {
		return failure, nil
	} else if err != nil {
		return failure, err
	}
	var values []Outgoing
	err = func() (err error) {
		defer fault.Recover(&err)
		if values, err = translate(parcels, to.Provider.Forwarding.Parameters, state.Unsent); err != nil || len(values) == 0 {
			return err
		}
		return s.call(ctx, to, source, state.MAC, values)
	}()
	if err != nil {
		if ctx.Err() != nil {
			return failure, ctx.Err()
		}
		failure = connection.Explain(ctx, s.Log, source, err)
		due := s.Now() // the whole connection waits instead
		if !slowsAll(failure) {
			state.Failures++
			due = due.Add(connection.Backoff(state.Failures, failure.RetryAfter))
		}
		_, err = s.DB.ExecContext(ctx, "UPDATE push_forwarding SET failures = ?, problem = ?, due_at = ? WHERE source_id = ? AND backlog > 0",
			state.Failures, failure.Message, due, source)
		return failure, err
	}
	_, err = s.DB.ExecContext(context.WithoutCancel(ctx), `
		WITH gone AS (DELETE FROM push_outbox WHERE source_id = ?0 AND id <= ?1 RETURNING total)
		UPDATE push_forwarding SET backlog = backlog - n, due_at = CASE WHEN backlog > n THEN ?2::timestamptz END, failures = 0, problem = '',
			sent = sent + ?3, sent_at = CASE WHEN ?3 > 0 THEN ?2 ELSE sent_at END, unsent = ?4
		FROM (SELECT coalesce(sum(total), 0) AS n FROM gone) AS w WHERE source_id = ?0`, source, parcels[len(parcels)-1].ID, s.Now(), len(values), state.Unsent)
	return failure, err
}

// call sends values with the source's own token, or else the connection's.
func (s *Service) call(ctx context.Context, shared *connection.Target, source uuid.UUID, mac string, values []Outgoing) error {
	token, err := connection.Tokens.Get(ctx, s.Connections.Vault, s.DB, source)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return err
	}
	if err == nil && !token.Origins.Cover(shared.Origins()) {
		return &connection.Failure{Message: "the provider's definition names a new host; enter the data source's token again"}
	}
	to, name := *shared, connection.TokenField.Name
	to.Secrets = connection.Values{}
	maps.Copy(to.Secrets, shared.Secrets)
	if to.Secrets[name] = cmp.Or(token.Access, to.Secrets[name]); to.Secrets[name] == "" {
		return &connection.Failure{Message: "the data source has no token, and the connection no default one"}
	}
	return s.Sender.Send(ctx, &to, mac, values)
}

// Step does nothing: a readings connection has no runs. With Test, it makes the Service a connection.Driver.
func (*Service) Step(context.Context, *connection.Target) (connection.Next, error) {
	return connection.Next{}, nil
}

// Test sends no values for the newest source that has a MAC.
func (s *Service) Test(ctx context.Context, to *connection.Target) (string, error) {
	var source Source
	err := s.DB.NewSelect().Model(&source).Where("tenant_id = ? AND mac <> ''", to.TenantID).Order("id DESC").Limit(1).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		err = &connection.Failure{Message: "there is nothing to test with: give a data source a MAC first"}
	}
	if err != nil {
		return "", err
	}
	return "The service accepts the token of " + source.Key + ".", s.call(ctx, to, source.ID, source.MAC, nil)
}
