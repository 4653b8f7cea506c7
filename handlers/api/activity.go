package api

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// unrecorded are the routes besides GET that the activity log leaves out: those that carry data, and those that change nothing.
var unrecorded = map[string]bool{
	"/v1/events": true, "/v1/invocations": true,
	"/v1/data-needs/preview": true, "/v1/providers/preview": true, "/v1/external-connectors/:id/test": true,
}

// noteKeyUse begins the activity log's note of a request.
func noteKeyUse(c echo.Context, key tenant.Key) {
	if req := c.Request(); req.Method != http.MethodGet && !unrecorded[c.Path()] {
		note := web.NoteOf(req.Context())
		note.Tenants, note.ActorKind, note.ActorID, note.Actor = []tenant.ID{key.TenantID}, activity.ByKey, key.ID, key.Label()
		note.WatchBody(req)
	}
}

// noteReply names the action, and takes the id in the reply's body, if it has one, for the record.
func noteReply[Out any](ctx context.Context, action string, out *Out) {
	note := web.NoteOf(ctx)
	if note.Action = action; note.Tenants == nil || note.Record != "" {
		return
	}
	value := reflect.ValueOf(out)
	for _, name := range []string{"Body", "ID"} {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return
		}
		value = value.FieldByName(name)
	}
	if value.IsValid() && !value.IsZero() {
		note.Record = fmt.Sprint(reflect.Indirect(value))
	}
}

// ActivityEntry is one thing that was done.
type ActivityEntry struct {
	ID         uuid.UUID          `json:"id"`
	At         time.Time          `json:"at"`
	ActorKind  activity.ActorKind `json:"actorKind" enum:"user,key,command,visitor"`
	ActorID    uuid.UUID          `json:"actorId,omitzero" required:"false" doc:"Of the user or key"`
	Actor      string             `json:"actor"`
	Address    string             `json:"address,omitempty" doc:"Where the request came from"`
	Action     string             `json:"action"`
	Route      string             `json:"route,omitempty"`
	Record     string             `json:"record,omitempty" doc:"The id of what was changed"`
	RecordName string             `json:"recordName,omitempty" doc:"Its present name, while it exists"`
	Detail     string             `json:"detail,omitempty"`
	Fields     []string           `json:"fields" doc:"The names of the fields that were sent; with the value only for a switch, a role or the like"`
}

// Activity registers the route of the activity log.
func (a *API) Activity(log *activity.Log) {
	route(a.managing(), accessTag, "GET /activity", "List who changed what", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Actor  string `query:"actor"`
		Action string `query:"action"`
		Record string `query:"record"`
		From   string `query:"from"`
		To     string `query:"to"`
	}) (List[ActivityEntry], error) {
		span, err := web.Range(in.From, in.To, time.UTC)
		if err != nil {
			return List[ActivityEntry]{}, err
		}
		page, err := log.List(ctx, t, activity.Filter{Actor: in.Actor, Action: in.Action, Record: in.Record, Span: span}, postgres.Paging(in.Paging))
		return list(page, func(e activity.Entry) ActivityEntry {
			return ActivityEntry{e.ID, e.At.UTC(), e.ActorKind, e.ActorID, e.Actor, e.Address, e.Action, e.Route, e.Record, e.RecordName, e.Detail, each(e.Fields, same)}
		}), err
	})
}
