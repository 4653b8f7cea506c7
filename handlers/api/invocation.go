package api

import (
	"context"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// InvocationRequest says what to call.
type InvocationRequest struct {
	SystemID     string            `json:"systemId" doc:"A provider's id, or a connection's where you have several to one provider"`
	ResourcePath string            `json:"resourcePath" doc:"Below the system's address"`
	Params       map[string]string `json:"params,omitempty" doc:"The query. Give a resource's range as ISO dates"`
	Headers      map[string]string `json:"headers,omitempty" doc:"None that authenticate"`
	Data         string            `json:"data,omitempty" doc:"The body; none by default"`
	ContentType  string            `json:"contentType,omitempty" doc:"Of data; application/json by default"`
	Accept       string            `json:"accept,omitempty" doc:"application/json (the default), application/xml or text/csv"`
	PayloadType  string            `json:"payloadType,omitempty" doc:"The decoder. With none, or a MIME type, the resource's own runs"`
	Tags         []string          `json:"tags,omitempty"`
	Topic        string            `json:"topic,omitempty" doc:"Of the events that announce its files; files by default"`
	TraceID      string            `json:"traceId,omitempty" doc:"Random by default"`
}

func (r InvocationRequest) request() invocation.Request {
	return invocation.Request{
		SystemID: r.SystemID, ResourcePath: r.ResourcePath, Params: r.Params, Headers: r.Headers, Data: []byte(r.Data), ContentType: r.ContentType,
		Accept: r.Accept, PayloadType: r.PayloadType, Tags: r.Tags, Topic: r.Topic, TraceID: r.TraceID,
	}
}

func toInvocationRequest(r invocation.Request) InvocationRequest {
	return InvocationRequest{r.SystemID, r.ResourcePath, r.Params, r.Headers, string(r.Data), r.ContentType, r.Accept, r.PayloadType, r.Tags, r.Topic, r.TraceID}
}

// Invocation is a request that was started.
type Invocation struct {
	InvocationRequest

	ID          uuid.UUID         `json:"id"`
	ConnectorID uuid.UUID         `json:"externalConnectorId"`
	ScheduleID  uuid.UUID         `json:"scheduleId,omitzero" required:"false"`
	Status      invocation.Status `json:"status" enum:"queued,running,succeeded,failed,cancelled"`
	Cause       string            `json:"cause,omitempty" doc:"Why it failed, or waits"`
	Calls       int               `json:"calls" doc:"How many it takes"`
	CallsDone   int               `json:"callsDone"`
	ResumesAt   time.Time         `json:"resumesAt,omitzero" required:"false" doc:"When it goes on, while it waits"`
	FinishesAt  time.Time         `json:"finishesAt,omitzero" required:"false" doc:"When quotas should allow its last call, if nothing else uses them"`
	CreatedAt   time.Time         `json:"createdAt"`
	EndedAt     time.Time         `json:"endedAt,omitzero" required:"false"`
}

// InvocationWithFiles is an Invocation and its replies.
type InvocationWithFiles struct {
	Invocation

	Files []InvocationFile `json:"files"`
}

// InvocationFile is a stored reply. /v1/files has the rest.
type InvocationFile struct {
	ID      uuid.UUID  `json:"id"`
	Name    string     `json:"name"`
	Size    int64      `json:"size"`
	Tags    []string   `json:"tags"`
	State   file.State `json:"state"`
	Outcome string     `json:"outcome,omitempty"`
}

func toInvocation(v invocation.Invocation) Invocation {
	out := Invocation{
		InvocationRequest: toInvocationRequest(v.Request), ID: v.ID, ConnectorID: v.ConnectionID, ScheduleID: v.ScheduleID, Status: v.Status, Cause: v.Cause,
		Calls: v.Pieces, CallsDone: v.Done, FinishesAt: v.FinishAt, CreatedAt: v.CreatedAt, EndedAt: v.EndedAt,
	}
	if v.Waiting() {
		out.ResumesAt = v.DueAt
	}
	return out
}

// Invocations registers the routes of invocations.
func (a *API) Invocations(invocations *invocation.Service) {
	const tag = "Invocations"
	start, again := operation(tag, "POST /invocations", "Start an invocation"), operation(tag, "POST /invocations/{id}/again", "Run an invocation again")
	start.DefaultStatus, again.DefaultStatus = http.StatusAccepted, http.StatusAccepted
	register(a, start, func(ctx context.Context, t tenant.ID, in *struct{ Body InvocationRequest }) (*reply[Invocation], error) {
		v, err := invocations.Start(ctx, t, in.Body.request())
		return &reply[Invocation]{toInvocation(v)}, err
	})
	register(a, again, func(ctx context.Context, t tenant.ID, in *ByID) (*reply[Invocation], error) {
		v, err := invocations.Again(ctx, t, in.id())
		return &reply[Invocation]{toInvocation(v)}, err
	})
	route(a, tag, "POST /invocations/{id}/cancel", "Cancel an invocation", func(ctx context.Context, t tenant.ID, in *ByID) (Invocation, error) {
		v, err := invocations.Cancel(ctx, t, in.id())
		return toInvocation(v), err
	})
	route(a, tag, "GET /invocations", "List invocations", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		TraceID    string            `query:"traceId"`
		SystemID   string            `query:"systemId"`
		ScheduleID string            `query:"scheduleId"`
		Status     invocation.Status `query:"status" enum:"queued,running,succeeded,failed,cancelled"`
	}) (List[Invocation], error) {
		filter := invocation.Filter{TraceID: in.TraceID, SystemID: in.SystemID, Status: in.Status, Schedule: web.ID(in.ScheduleID)}
		page, err := invocations.List(ctx, t, filter, postgres.Paging(in.Paging))
		return list(page, toInvocation), err
	})
	route(a, tag, "GET /invocations/{id}", "Get an invocation", func(ctx context.Context, t tenant.ID, in *ByID) (InvocationWithFiles, error) {
		v, err := invocations.Get(ctx, t, in.id())
		if err != nil {
			return InvocationWithFiles{}, err
		}
		files, err := invocations.Files(ctx, v)
		return InvocationWithFiles{toInvocation(v), each(files, func(f file.Record) InvocationFile {
			return InvocationFile{f.ID, f.Name, f.Size, f.Tags, f.State, f.Outcome}
		})}, err
	})
}
