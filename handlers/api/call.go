package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Call is one attempt to call a provider.
type Call struct {
	ID           uuid.UUID          `json:"id"`
	ConnectorID  uuid.UUID          `json:"externalConnectorId"`
	PermissionID uuid.UUID          `json:"permissionId,omitzero" required:"false"`
	TraceID      string             `json:"traceId,omitempty"`
	Operation    string             `json:"operation"`
	Attempt      int                `json:"attempt"`
	Outcome      connection.Outcome `json:"outcome"`
	Cause        string             `json:"cause,omitempty"`
	Method       string             `json:"method"`
	URL          string             `json:"url"`
	Status       int                `json:"status,omitempty" doc:"The reply's HTTP status"`
	StartedAt    time.Time          `json:"startedAt"`
	DurationMs   int64              `json:"durationMs"`
	Request      string             `json:"request,omitempty" doc:"The body, redacted and cut short"`
	Reply        string             `json:"reply,omitempty" doc:"The body, redacted and cut short"`
	ReplySize    int64              `json:"replySize"`
	Result       *connection.Result `json:"result,omitempty"`
}

// CallFilter narrows the call log.
type CallFilter struct {
	Paging
	Outcome      connection.Outcome `query:"outcome" enum:"succeeded,retried,failed,skipped"`
	PermissionID string             `query:"permissionId"`
	TraceID      string             `query:"traceId"`
}

// Retried says how many runs and permissions were made due.
type Retried struct {
	Count int `json:"count"`
}

// Retention says how long calls or events are kept.
type Retention struct {
	Days int `json:"days"`
}

func toCall(c connection.Call) Call {
	return Call{
		ID: c.ID, ConnectorID: c.ConnectionID, PermissionID: c.Subject, Operation: c.Operation, Attempt: c.Attempt, Outcome: c.Outcome,
		Cause: c.Cause, Method: c.Method, URL: c.URL, Status: c.Status, StartedAt: c.StartedAt, DurationMs: c.Duration.Milliseconds(),
		Request: c.Request, Reply: c.Reply, ReplySize: c.ReplySize, TraceID: c.TraceID, Result: c.Result,
	}
}

// Calls registers the routes of the call log.
func (a *API) Calls(connections *connection.Service, permissions *permission.Service) {
	const tag = "Calls"
	calls := func(ctx context.Context, t tenant.ID, through uuid.UUID, in *CallFilter) (List[Call], error) {
		filter := connection.CallFilter{Connection: through, Outcome: in.Outcome, Subject: web.ID(in.PermissionID), TraceID: in.TraceID}
		page, err := connections.Calls(ctx, t, filter, postgres.Paging(in.Paging))
		return list(page, toCall), err
	}
	route(a, tag, "GET /calls", "List calls", func(ctx context.Context, t tenant.ID, in *CallFilter) (List[Call], error) {
		return calls(ctx, t, uuid.Nil, in)
	})
	route(a, tag, "GET /external-connectors/{id}/logs", "List the calls of a connection", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		CallFilter
	}) (List[Call], error) {
		c, err := connections.Get(ctx, t, in.id())
		if err != nil {
			return List[Call]{}, err
		}
		return calls(ctx, t, c.ID, &in.CallFilter)
	})

	route(a, tag, "POST /calls/{id}/retry", "Retry the work of a call", func(ctx context.Context, t tenant.ID, in *ByID) (Retried, error) {
		return Retried{1}, permissions.RetryCall(ctx, t, in.id())
	})
	route(a, tag, "POST /calls/retry", "Retry all failed work", func(ctx context.Context, t tenant.ID, _ *struct{}) (Retried, error) {
		count, err := permissions.RetryFailures(ctx, t)
		web.UnchangedIf(ctx, count == 0)
		return Retried{count}, err
	})

	route(a, tag, "GET /calls/retention", "Get the retention of calls", func(ctx context.Context, t tenant.ID, _ *struct{}) (Retention, error) {
		days, err := connections.Retention(ctx, t)
		return Retention{days}, err
	})
	route(a, tag, "PUT /calls/retention", "Set the retention of calls", func(ctx context.Context, t tenant.ID, in *struct{ Body Retention }) (Retention, error) {
		return in.Body, connections.SetRetention(ctx, t, in.Body.Days)
	})
}
