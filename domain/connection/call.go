package connection

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/trace"
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Retried   Outcome = "retried" // it failed, and another attempt followed
	Failed    Outcome = "failed"
	Skipped   Outcome = "skipped" // nothing was sent
)

// Outcomes lists them all.
var Outcomes = []Outcome{Succeeded, Retried, Failed, Skipped}

// Call is one attempt to call a provider. It holds no secret and no customer's data.
type Call struct {
	ID           uuid.UUID `bun:",pk"`
	TenantID     tenant.ID
	ConnectionID uuid.UUID
	Subject      uuid.UUID `bun:",nullzero"` // the permission that it was made for
	TraceID      string    `bun:",nullzero"`
	Operation    string
	Attempt      int // from 1
	Outcome      Outcome
	Cause        string
	Method       string
	URL          string
	Status       int // 0 without a reply
	StartedAt    time.Time
	Duration     time.Duration
	Request      string
	Reply        string
	ReplySize    int64
	Result       *Result `bun:",type:jsonb"`
}

// Result is what a successful call produced.
type Result struct {
	Summary string    `json:"summary"`
	Series  string    `json:"series,omitempty" doc:"The key of the price series that it wrote to"`
	From    time.Time `json:"from,omitzero" required:"false"`
	To      time.Time `json:"to,omitzero" required:"false"`

	Invoices []Produced `json:"invoices,omitempty"`
}

// Produced is an invoice that a call brought.
type Produced struct {
	ID     uuid.UUID `json:"id"`
	Number string    `json:"number"`
	Result string    `json:"result" enum:"created,repeat,conflict,draft"`
}

// NoteInvoices adds to the invoices that a call produced.
func NoteInvoices(ctx context.Context, tx *postgres.Tx, call uuid.UUID, invoices []Produced) error {
	if len(invoices) == 0 {
		return nil
	}
	more, err := json.Marshal(invoices)
	if err == nil {
		_, err = tx.ExecContext(ctx, `
			UPDATE calls SET result = jsonb_set(coalesce(result, jsonb_build_object('summary', ?0::text)), '{invoices}', coalesce(result->'invoices', '[]') || ?1::jsonb)
			WHERE id = ?2`, strings.TrimSpace("brought the invoice "+invoices[0].Number), string(more), call)
	}
	return err
}

// NoteResult links a call to what it produced, in the transaction that stores that.
func NoteResult(ctx context.Context, tx *postgres.Tx, call uuid.UUID, result Result) error {
	_, err := tx.NewUpdate().Model(&Call{ID: call, Result: &result}).Column("result").WherePK().Exec(ctx)
	return err
}

// Record logs an attempt, outside any transaction of the caller's, so that it outlives a rollback.
func (s *Service) Record(ctx context.Context, call *Call) error {
	if call.TraceID = trace.Of(ctx); call.Result != nil {
		call.Result.Summary = fault.Storable(call.Result.Summary)
	}
	if err := postgres.LogRow(ctx, s.db, call); err != nil {
		return fmt.Errorf("log a call: %w", err)
	}
	return nil
}

// SetHealth marks the target's connection as failing for this cause or, if the
// cause is empty, as working. Each turn from one to the other is an event.
func (s *Service) SetHealth(ctx context.Context, target *Target, cause string) error {
	return s.setHealth(ctx, target, cause, false)
}

// GiveUp is SetHealth for a connection that is tried no more, which is an event even if it was failing already.
func (s *Service) GiveUp(ctx context.Context, target *Target, cause string) error {
	return s.setHealth(ctx, target, cause, true)
}

func (s *Service) setHealth(ctx context.Context, target *Target, cause string, final bool) error {
	if cause == target.Failure && !final {
		return nil
	}
	target.Failure = cause
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		var c Connection
		err := tx.NewSelect().Model(&c).Where("id = ? AND (failure <> ? OR ?)", target.ID, cause, final).For("NO KEY UPDATE").Scan(ctx)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		c.Failure = cause
		if cause == "" {
			c.FailingSince = time.Time{}
			err = s.announce(ctx, tx, Recovered, c)
		} else if c.FailingSince.IsZero() || final {
			c.FailingSince = cmp.Or(c.FailingSince, s.now())
			err = s.announce(ctx, tx, Failing, c)
		}
		if err == nil {
			_, err = tx.NewUpdate().Model(&c).Column("failure", "failing_since").WherePK().Exec(ctx)
		}
		return err
	})
}

// CallFilter narrows the call log. Zero fields match everything.
type CallFilter struct {
	Connection uuid.UUID
	Subject    uuid.UUID
	TraceID    string
	Outcome    Outcome
}

// Calls returns the tenant's calls, newest first.
func (s *Service) Calls(ctx context.Context, t tenant.ID, f CallFilter, p postgres.Paging) (postgres.Page[Call], error) {
	q := s.db.NewSelect().Where("tenant_id = ?", t)
	postgres.WhereSet(q, "connection_id = ?", f.Connection)
	postgres.WhereSet(q, "subject = ?", f.Subject)
	postgres.WhereSet(q, "trace_id = ?", fault.Storable(f.TraceID))
	postgres.WhereSet(q, "outcome = ?", f.Outcome)
	return postgres.NewestFirst(ctx, q, p, func(c Call) uuid.UUID { return c.ID })
}

// Call returns one attempt. Another tenant's is NotFound.
func (s *Service) Call(ctx context.Context, t tenant.ID, id uuid.UUID) (c Call, err error) {
	err = s.db.NewSelect().Model(&c).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return c, postgres.Found(err, "call")
}
