package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invocation"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// ScheduleRequest is a saved invocation and its times.
type ScheduleRequest struct {
	InvocationRequest

	Name     string           `json:"name"`
	Cron     string           `json:"cron" doc:"Minute, hour, day, month and weekday"`
	TimeZone string           `json:"timeZone,omitempty" doc:"UTC by default"`
	Range    invocation.Range `json:"range,omitempty" doc:"Relative to each run, such as yesterday, last-hour, last-7-days or last-month"`
	Enabled  *bool            `json:"enabled,omitempty" doc:"True by default"`
}

// Schedule starts an invocation at the times of a cron expression.
type Schedule struct {
	ScheduleRequest

	ID       uuid.UUID      `json:"id"`
	Problem  string         `json:"problem,omitempty" doc:"Why its last runs were not all started"`
	NextRuns []ScheduledRun `json:"nextRuns"`
}

// ScheduledRun is a time at which a schedule fires, and the range that it then asks for.
type ScheduledRun struct {
	At   time.Time `json:"at"`
	From time.Time `json:"from,omitzero" required:"false"`
	To   time.Time `json:"to,omitzero" required:"false"`
}

func toSchedule(c invocation.Schedule) Schedule {
	return Schedule{
		ScheduleRequest{toInvocationRequest(c.Request), c.Name, c.Cron, c.TimeZone, c.Range, &c.Enabled}, c.ID, c.Problem,
		each(c.Upcoming(), func(run invocation.Run) ScheduledRun { return ScheduledRun{run.At.UTC(), run.Span.From, run.Span.To} }),
	}
}

// Schedules registers the routes of schedules.
func (a *API) Schedules(invocations *invocation.Service) {
	const tag = "Schedules"
	save := func(ctx context.Context, t tenant.ID, id uuid.UUID, in ScheduleRequest) (Schedule, error) {
		c, err := invocations.SaveSchedule(ctx, t, invocation.Schedule{
			ID: id, Name: in.Name, Cron: in.Cron, TimeZone: in.TimeZone, Range: in.Range, Enabled: in.Enabled == nil || *in.Enabled, Request: in.request(),
		})
		return toSchedule(c), err
	}
	route(a, tag, "POST /schedules", "Add a schedule", func(ctx context.Context, t tenant.ID, in *struct{ Body ScheduleRequest }) (Schedule, error) {
		return save(ctx, t, uuid.Nil, in.Body)
	})
	route(a, tag, "PUT /schedules/{id}", "Replace a schedule", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body ScheduleRequest
	}) (Schedule, error) {
		return save(ctx, t, in.id(), in.Body)
	})
	route(a, tag, "GET /schedules", "List schedules", func(ctx context.Context, t tenant.ID, in *Paging) (List[Schedule], error) {
		page, err := invocations.Schedules(ctx, t, postgres.Paging(*in))
		return list(page, toSchedule), err
	})
	route(a, tag, "GET /schedules/{id}", "Get a schedule", func(ctx context.Context, t tenant.ID, in *ByID) (Schedule, error) {
		c, err := invocations.Schedule(ctx, t, in.id())
		return toSchedule(c), err
	})
	route(a, tag, "DELETE /schedules/{id}", "Delete a schedule", func(ctx context.Context, t tenant.ID, in *ByID) (Schedule, error) {
		c, err := invocations.Schedule(ctx, t, in.id())
		if err == nil {
			err = invocations.DeleteSchedule(ctx, t, c.ID)
		}
		c.DueAt = time.Time{}
		return toSchedule(c), err
	})
}
